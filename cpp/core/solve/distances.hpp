// What Mahalanobis distances need beyond the scores.
#pragma once

#include "core/solve/solution.hpp"

namespace fisherlda {

// `m` with a metric, from a solution of the same statistics.
Model with_metric(Model m, const Solution& solution, const Statistics& s, double tol,
                  NullSpace null);
// The solution itself with a metric, for which its null space is found.
Model with_metric(const Solution& solution, const Statistics& s, double tol);

// The same distances of LDA, rows x classes, by a solve for each row. It serves a sparse scatter,
// whose inverse has no compact form.
Matrix solved_distances(const Solution& solution, const Statistics& s, const NullSpace& null,
                        const Rows& rows);

}  // namespace fisherlda
