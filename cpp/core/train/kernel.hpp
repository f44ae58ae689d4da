// Kernel discriminant analysis: the linear model in the span of the landmarks' images. It is exact
// if the landmarks are all the rows. Otherwise the rows are streamed through the map, which is
// Nystrom's approximation.
#pragma once

#include "core/train/train.hpp"

namespace fisherlda {

Trained train_kernel(const Sample& sample, const Spec& spec, const KernelSpec& kernel,
                     const Callbacks& callbacks);

}  // namespace fisherlda
