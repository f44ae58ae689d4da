// The quadratic discriminant: a Gaussian for each class.
#pragma once

#include "core/solve/solution.hpp"

namespace fisherlda {

Solution quadratic_discriminant(const Statistics& s, const std::vector<Covariance>& covariances,
                                double tol, Vector priors);

}  // namespace fisherlda
