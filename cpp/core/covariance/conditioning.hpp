// A Gaussian's missing columns, given the others.
//
// With the precision P and the missing columns m, take v = x - mean with zeros in those. Their
// covariance is then inv(P_mm), and their mean is -v P_:m inv(P_mm). So the work follows the number
// of columns that are missing, and one dead sensor costs next to nothing.
#pragma once

#include "core/algebra/cholesky.hpp"
#include "core/covariance/covariance.hpp"

namespace fisherlda {

// A precision is formed as a matrix up to this many features.
constexpr Index kWidestPrecision = 4096;

struct DensePrecision {
  // Of the columns that have an `inverse_std`, with `ridge` added to their correlations. Nothing if
  // a pivot of those is at most `threshold`.
  static std::optional<DensePrecision> of(const Covariance& c, const Vector& inverse_std,
                                          double ridge, double threshold);

  Matrix matrix;  // zero in the other columns
  Index rank;
  double log_determinant;  // of the covariance
};

struct Conditional {
  Conditional(const DensePrecision& precision, const Indices& all_missing);

  // v P_:m, from n x d to n x missing.size(), where P_:m is the columns m of the precision.
  Matrix pulls(const Matrix& v) const;

  const DensePrecision& precision;
  const Indices missing;  // but for those that never vary
  const Cholesky factor;  // of P_mm
};

}  // namespace fisherlda
