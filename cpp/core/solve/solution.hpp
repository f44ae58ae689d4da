// A model that has just been solved, and still has the covariances that it was solved from.
#pragma once

#include "core/covariance/covariance_model.hpp"
#include "core/model/model.hpp"

namespace fisherlda {

// Distances, calibration and the classical analysis need those. A stored model lacks them.
struct Solution : Model {
  // LDA's pooled one; or QDA's of each class, null for a class with no rows.
  std::vector<std::shared_ptr<const CovarianceModel>> covariances;
};

}  // namespace fisherlda
