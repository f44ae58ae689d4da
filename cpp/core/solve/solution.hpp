// A model that has just been solved, and still has the covariances that it was solved from.
#pragma once

#include "core/covariance/covariance_model.hpp"
#include "core/model/model.hpp"

namespace fisherlda {

// Distances, calibration and the classical analysis need those. A stored model lacks them.
struct Solution : Model {
  // LDA's pooled one; or QDA's of each class, null for a class with no rows.
  std::vector<std::shared_ptr<const CovarianceModel>> covariances;

  // Those as plain values, with zero for a class with no rows.
  std::vector<Covariance> estimates() const {
    std::vector<Covariance> all;
    for (const auto& c : covariances)
      all.push_back(c ? c->covariance() : Covariance(Scatter(width())));
    return all;
  }
};

}  // namespace fisherlda
