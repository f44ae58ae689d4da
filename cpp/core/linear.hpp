// Fisher's linear discriminant.
#pragma once

#include "whitener.hpp"

namespace fisherlda {

struct LinearOptions {
  double tol = 1e-4;
  Index components = -1;  // axes to keep; negative for all
  double share = 0;       // if positive, keep the fewest axes that reach it instead
  bool reduced_rank = false;
  bool uncentred = false;  // also work out `common`
};

// The score of class k is (x - centre) . weights[k] + bias[k].
struct LinearModel {
  Vector centre;
  Matrix weights;
  Vector bias;
  Vector common;  // inv(covariance) centre, which uncentred conventions add to every class
  Matrix axes;    // min(K - 1, d) rows
  Vector eigenvalues;
  Matrix positions;  // of the class means: one row to an axis
  Index kept = 0;
  Index rank = 0;  // of the covariance, as the rank rule sees it
};

LinearModel solve_linear(const Statistics& s, const Covariance& c, const Vector& priors,
                         const LinearOptions& options);

// Squared Mahalanobis distances from each row to each class mean.
Matrix linear_distances(const Statistics& s, const Whitener& whitener, const Rows& rows);

}  // namespace fisherlda
