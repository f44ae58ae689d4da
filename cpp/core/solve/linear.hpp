// Fisher's linear discriminant.
#pragma once

#include "core/model/model.hpp"
#include "core/train/spec.hpp"

namespace fisherlda {

Model linear_discriminant(const Statistics& s, const Spec& spec, Covariance c);

// The term that uncentred conventions add to every class is left out of results of this type where
// it is larger than this: its rounding would swamp the differences between the classes.
template <class T>
constexpr double kLargestCommon = sizeof(T) == sizeof(float) ? 1e4 : 1e10;

}  // namespace fisherlda
