// The one way from statistics to a model. Any number of threads may call these at once.
#pragma once

#include "core/solve/solution.hpp"
#include "core/train/spec.hpp"

namespace fisherlda {

Solution fit(const Statistics& s, const Spec& spec);

// Its two halves, for covariances that take more than the statistics: the rows, for Ledoit and
// Wolf's shrinkage, or a user's own estimator. LDA has one, and QDA one for each class.
std::vector<Covariance> estimate_covariances(const Statistics& s, const Spec& spec,
                                             const Sample* rows = nullptr);
Solution fit(const Statistics& s, const Spec& spec, std::vector<Covariance> covariances);

}  // namespace fisherlda
