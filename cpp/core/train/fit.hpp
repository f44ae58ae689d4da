// From statistics to LDA or QDA, in the textbook's two steps: estimate the covariances, and solve.
#pragma once

#include "core/solve/solution.hpp"
#include "core/train/spec.hpp"

namespace fisherlda {

// The rows are needed only where `estimate_covariances` says so.
Solution fit(const Statistics& s, const Spec& spec, const Sample* rows = nullptr);

// LDA has one covariance, and QDA one for each class. Ledoit and Wolf's shrinkage takes the rows,
// and so does pooling by priors if the statistics lack the scatter of each class.
std::vector<Covariance> estimate_covariances(const Statistics& s, const Spec& spec,
                                             const Sample* rows = nullptr);
Solution fit(const Statistics& s, const Spec& spec, std::vector<Covariance> covariances);

// The exact model of these columns alone, in this order, from one that was fitted to `s`.
Model model_of_columns(const Solution& whole, const Statistics& s, const Spec& spec,
                       const Indices& columns, bool distances);

// The covariances to show a user: those of the model, unless `report_by_priors` is set.
std::vector<Covariance> reported_covariances(const Statistics& s, const Spec& spec,
                                             const Sample* rows = nullptr);

}  // namespace fisherlda
