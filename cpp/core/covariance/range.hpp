// Three ways to whiten the range of a correlation matrix, one for each form of covariance.
#pragma once

#include "core/covariance/covariance.hpp"

namespace fisherlda {

// A map W of standardised rows such that W W' is the pseudo-inverse of their correlation.
class Range {
 public:
  virtual ~Range() = default;
  virtual Index rank() const = 0;
  virtual Matrix whiten(Matrix x) const = 0;      // x W
  virtual Matrix directions(Matrix z) const = 0;  // z W'
  virtual Matrix outside(Matrix x) const = 0;     // the part of x orthogonal to the range
  // A bound, from the factorisation, on how near the correlation is to losing rank; 0 if none.
  virtual double smallest_pivot() const { return 0; }
};

// `units` standardise the columns; a variance of at most `threshold` counts as none.

// For a dense covariance: a pivoted Cholesky factor.
std::unique_ptr<Range> cholesky_range(const Covariance& c, const Vector& units, double threshold);

// For a factor Z with no ridge: its thin SVD, through Z Z'.
std::unique_ptr<Range> gram_range(const Covariance& c, const Vector& units, double threshold);

// For a factor and a ridge: a square root of Woodbury's identity.
std::unique_ptr<Range> woodbury_range(const Covariance& c, const Vector& units, double threshold);

}  // namespace fisherlda
