// The model of some columns alone. A Gaussian's marginal has those columns of its mean, and that
// block of its covariance, so nothing is estimated again.
#pragma once

#include "core/solve/axes.hpp"
#include "core/solve/solution.hpp"

namespace fisherlda {

Gaussians gaussians_of(const Solution& m, Statistics s, double tol, bool reduced_rank);

// Of these columns, in this order.
Gaussians restricted(const Gaussians& g, const Indices& columns);

// The model of `some`, which are restricted from the Gaussians of `whole`. It has that one's
// priors, costs and temperature.
Solution marginal_model(const Model& whole, const Gaussians& some, AxisSpec axes = {},
                        bool reduced_rank = false);

// What a model adds to the tempered scores of so many columns. The offsets make up for the noise in
// a small class's mean, of which each column has its share.
Vector marginal_offsets(const Model& whole, Index columns);

}  // namespace fisherlda
