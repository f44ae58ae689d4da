// Fisher's axes, in whitened coordinates.
#pragma once

#include "core/model/model.hpp"
#include "core/train/spec.hpp"

namespace fisherlda {

// From the whitened class means, centred under the priors. There are spec.count axes, and the
// positions are about that centre.
Axes whitened_axes(const Matrix& means, const Vector& priors, const AxisSpec& spec);

}  // namespace fisherlda
