// The rank rule: which columns vary, and which directions of a covariance have a spread of their
// own. Every threshold behind those two questions is here, but for that of rounding itself.
#pragma once

#include "core/algebra/cholesky.hpp"
#include "core/covariance/covariance.hpp"

namespace fisherlda {

// A float32 column is redundant but for rounding only if others explain all but this share of it.
constexpr double kMostUnexplained = 1e-2;

// One over each standard deviation, or zero where that is within the rounding of the means: of all
// the classes, of class k, or as given.
Vector column_inverse_std(const Vector& variances, const Statistics& s);
Vector class_inverse_std(const Vector& variances, const Statistics& s, Index k);
Vector inverse_std_about(const Vector& variances, const Vector& means, const Vector& from_float32);

// Throws if a column varies but has lost its variance to underflow.
void require_representable(const Statistics& s, const Vector& variances);

// Limits on variances of standardised columns.
struct RankRule {
  RankRule(const Covariance& c, const Vector& inverse_std, double tol);

  // Every column that varies has a ridge. That is the caller's own answer to small variances, so
  // the covariance is taken as given, down to rounding.
  bool regularised;
  double floor;      // tol^2, or rounding if that is more
  double threshold;  // a direction at or below it is weak

  // Whether a weak direction may yet prove itself. A tol above the default asks for none to.
  bool lenient;
};

struct RankedFactor {
  Cholesky factor;
  double dropped_spread = 0;  // the largest standard deviation that was judged to be noise
  double headroom = 0;        // the least ratio of a kept variance to the limit for it
};

// Factorises the standardised covariance as far as its directions are real. One that is weak, or no
// larger than the rounding of float32 input, is real if the class means differ along it by more
// than its own spread explains.
RankedFactor ranked_factor(const Covariance& c, const Statistics& s, const Vector& inverse_std,
                           const RankRule& rule);

}  // namespace fisherlda
