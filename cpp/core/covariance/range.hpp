// Ways to whiten the range of a correlation matrix, one for each form of covariance.
#pragma once

#include "core/covariance/rank_rule.hpp"

namespace fisherlda {

// An inverse covariance as a sum of squares: u'inv(C)u is |factors u|^2, or where there is a
// `diagonal`, sum(diagonal u^2) - |factors u|^2.
struct Precision {
  Matrix factors;
  Vector diagonal;
};

// A map W of standardised rows such that W W' is the pseudo-inverse of their correlation.
class Range {
 public:
  virtual ~Range() = default;
  virtual Index rank() const = 0;
  virtual Matrix whiten(Matrix x) const = 0;      // x W
  virtual Matrix directions(Matrix z) const = 0;  // z W'
  virtual Matrix outside(Matrix x) const = 0;     // the part of x orthogonal to the range
  virtual Precision precision() const;

  // Of the correlation, on the columns that count. Only a range of full rank on those has one.
  virtual double log_determinant() const { return kNaN; }
};

using SharedRange = std::shared_ptr<const Range>;

// `units` standardise the columns; a variance of at most `threshold` counts as none.

// For a dense covariance: its pivoted Cholesky factor.
SharedRange cholesky_range(Cholesky factor, const Vector& units);

// For one that must be regular on `columns`: a Cholesky factor in their own order, which makes the
// precision triangular and so halves the work of prediction. Null if it is not regular.
SharedRange triangular_range(const Covariance& c, const Vector& units, const Indices& columns,
                             double threshold);

// For a covariance that is solved by iteration: only the span of `solved`, the solutions for the
// class means, which is all that classifying needs.
SharedRange span_range(const Covariance& c, const Vector& units, const Matrix& solved);

// For a factor Z with no ridge: its thin SVD, through Z Z'.
SharedRange gram_range(Factor z, const Vector& units, double threshold);

// For a factor and a ridge: a square root of Woodbury's identity.
SharedRange woodbury_range(const Covariance& c, Factor z, const Vector& units, double threshold);

}  // namespace fisherlda
