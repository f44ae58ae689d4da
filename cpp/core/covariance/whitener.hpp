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
class Whitener {
 public:
  virtual ~Whitener() = default;
  virtual Index rank() const = 0;
  virtual Matrix whiten(Matrix x) const = 0;      // x W
  virtual Matrix directions(Matrix z) const = 0;  // z W'
  virtual Matrix outside(Matrix x) const = 0;     // the part of x orthogonal to the range
  virtual Precision precision() const;

  // Of the correlation, on the columns that count. Only a range of full rank on those has one.
  virtual double log_determinant() const { return kNaN; }
};

using SharedWhitener = std::shared_ptr<const Whitener>;

// `inverse_std` standardise the columns; a variance of at most `threshold` counts as none.

// For a dense covariance: its pivoted Cholesky factor.
SharedWhitener cholesky_whitener(Cholesky factor, const Vector& inverse_std);

// For one that must be regular on `columns`, which ascend: a Cholesky factor in their own order,
// which makes the precision triangular and so halves the work of prediction. Null if it is not
// regular.
SharedWhitener triangular_whitener(const Covariance& c, const Vector& inverse_std,
                                   const Indices& columns, double threshold);

// For a covariance that is solved by iteration: only the span of `solved`, the solutions for the
// class means, which is all that classifying needs.
SharedWhitener span_whitener(const Covariance& c, const Vector& inverse_std, const Matrix& solved);

// For a factor Z with no ridge: its thin SVD, through Z Z'.
SharedWhitener gram_whitener(Factor z, const Vector& inverse_std, double threshold);

// For a factor and a ridge: a square root of Woodbury's identity.
SharedWhitener woodbury_whitener(const Covariance& c, Factor z, const Vector& inverse_std,
                                 double threshold);

}  // namespace fisherlda
