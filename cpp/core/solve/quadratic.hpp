// The quadratic discriminant: a Gaussian for each class.
#pragma once

#include "core/model/model.hpp"
#include "core/train/spec.hpp"

namespace fisherlda {

Model quadratic_discriminant(const Statistics& s, const Spec& spec,
                             const std::vector<Covariance>& covariances);

}  // namespace fisherlda
