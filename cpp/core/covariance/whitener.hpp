// The rank rule: which directions of a covariance a discriminant uses, and at what scale.
#pragma once

#include "core/covariance/covariance.hpp"
#include "core/covariance/range.hpp"

namespace fisherlda {

// A d x rank() map W with W' C W = I.
//
// Columns are scaled to unit variance. Directions with a variance above tol^2 are whitened, and
// the others dropped, but for those that separate the class means: given enough rows, these are
// kept with their variance floored at tol^2.
class Whitener {
 public:
  Whitener(const Statistics& s, const Covariance& c, double tol);

  Index rank() const { return range_->rank() + floored_.rows(); }
  const Range& range() const { return *range_; }
  const Vector& units() const { return units_; }
  // Whether a direction without spread separates the means, whether or not it is kept.
  bool has_flat_separation() const { return flat_separation_; }

  Matrix whiten(MatrixIn x) const;      // x W
  Matrix directions(MatrixIn z) const;  // z W'

 private:
  Vector units_;  // one over each column's spread, or zero where it has none
  std::unique_ptr<const Range> range_;
  Matrix floored_;  // more rows of W'
  bool flat_separation_ = false;
};

// The variance, among d standardised columns, below which rounding decides.
inline double rounding_variance(Index d) {
  return 16 * kEpsilon * double(std::min<Index>(d, 4096));
}

// One over each standard deviation, or zero where that is within the rounding of the means.
Vector column_units(const Vector& variances, const Statistics& s);

}  // namespace fisherlda
