// Where the training rows had no spread at all: constant columns, and exact relations between
// columns. Predictions ignore those, but a new row that departs from them is a stranger, so its
// distance to every class gains
//
//     sum(weights u^2) + |axes u|^2,    for u = x - centre.
//
// Each is given the variance that it would have if one of the n rows had strayed by one standard
// deviation. For a constant column that is of the widest column, or 1 if that is less.
#pragma once

#include "core/covariance/covariance_model.hpp"

namespace fisherlda {

struct NullSpace {
  Vector weights;  // one over the variance of each constant column, and zero for the others
  Matrix axes;     // one to a row

  explicit operator bool() const { return weights.size() > 0 || axes.size() > 0; }
};

// Of a fit to `s`: LDA's one covariance, or QDA's of each class.
NullSpace null_space(const Statistics& s,
                     const std::vector<std::shared_ptr<const CovarianceModel>>& covariances,
                     double tol);

}  // namespace fisherlda
