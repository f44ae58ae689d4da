// Fisher's linear discriminant.
#pragma once

#include "core/solve/axes.hpp"
#include "core/solve/solution.hpp"

namespace fisherlda {

// With `reduced_rank` it classifies along the kept axes alone.
Solution linear_discriminant(const Statistics& s, Covariance c, double tol, Vector priors,
                             AxisSpec axes, bool reduced_rank);

}  // namespace fisherlda
