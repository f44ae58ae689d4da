// What Mahalanobis distances need beyond the scores.
#pragma once

#include "core/train/fit.hpp"

namespace fisherlda {

// `m` with the fields that give distances, from a fresh fit to the same statistics.
Model with_distances(Model m, const Model& solution, const Statistics& s, double tol,
                     NullSpace null);

// The same distances of LDA, by a solve for each row. A sparse scatter has no compact precision.
Matrix solved_distances(const Model& solution, const Statistics& s, const NullSpace& null,
                        const Rows& rows);

// One Gaussian for all the rows, regularised as `solution` was, and its statistics.
std::pair<Model, Statistics> background(const Statistics& s, const Spec& spec,
                                        const Model& solution);

}  // namespace fisherlda
