// Kernel discriminant analysis: the linear model in the span of the landmarks' images.
#pragma once

#include "core/maps/feature_map.hpp"
#include "core/models/linear.hpp"

namespace fisherlda {

// `map` gives kernel values at `landmarks`, and the model's weights apply to those. If the
// landmarks are all the distinct rows, `landmark_of` says which each row is and the fit is exact.
// Otherwise it is null, and the rows are streamed through the map (Nystrom's approximation).
LinearModel solve_kernel(const Sample& sample, const FeatureMap& map, const Matrix& landmarks,
                         const Index* landmark_of, double shrinkage, const Vector& priors,
                         const LinearOptions& options);

}  // namespace fisherlda
