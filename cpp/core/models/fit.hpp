// The one way from statistics to a model. Any number of threads may call these at once.
#pragma once

#include "core/models/model.hpp"
#include "core/models/spec.hpp"

namespace fisherlda {

Model fit(const Statistics& s, const Spec& spec);

// Its two halves, for covariances that take more than the statistics: the rows, for Ledoit and
// Wolf's shrinkage, or a user's own estimator. LDA has one, and QDA one for each class.
std::vector<Covariance> estimate_covariances(const Statistics& s, const Spec& spec,
                                             const Sample* rows = nullptr);
Model fit(const Statistics& s, const Spec& spec, std::vector<Covariance> covariances);

// `m` with the fields that give distances, from a fresh fit to the same statistics.
Model with_distances(Model m, const Model& fresh, const Statistics& s, double tol);

// The same distances of LDA, by a solve for each row. A sparse scatter has no compact precision.
Matrix solved_distances(const Model& fresh, const Statistics& s, const Rows& rows);

// One Gaussian for all the rows, regularised as `fresh` was, and its statistics.
std::pair<Model, Statistics> background(const Statistics& s, const Spec& spec, const Model& fresh);

}  // namespace fisherlda
