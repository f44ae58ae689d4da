// Fisher's linear discriminant.
#pragma once

#include "core/covariance/whitener.hpp"

namespace fisherlda {

struct LinearOptions {
  Index width = 1;  // the number of axes: min(K - 1, d)
  double tol = 1e-4;
  Index components = -1;  // axes to keep; negative for all
  double share = 0;       // if positive, keep the fewest axes that reach it instead
  bool reduced_rank = false;
  bool uncentred = false;  // also work out `common`
};

// The score of class k is (x - centre) . weights[k] + bias[k].
struct LinearModel {
  Vector mean;    // of the class means, under the priors
  Vector centre;  // the same, unless a class lies very far from the others
  Matrix weights;
  Vector bias;
  Vector common;  // inv(covariance) centre, which uncentred conventions add to every class
  Matrix axes;    // one to a row
  Vector eigenvalues;
  Matrix positions;  // of the class means, from `mean`: one row to an axis
  Vector origin;     // the position of `centre`
  Index kept = 0;
  Index rank = 0;  // of the covariance, as the rank rule sees it
};

LinearModel solve_linear(const Statistics& s, const Covariance& c, const Vector& priors,
                         const LinearOptions& options);

// Squared Mahalanobis distances from each row to each class mean.
Matrix linear_distances(const Statistics& s, const Whitener& whitener, const Rows& rows);

}  // namespace fisherlda
