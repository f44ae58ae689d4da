// Fisher's axes, in whitened coordinates.
#pragma once

#include "core/model/model.hpp"

namespace fisherlda {

// Which axes to keep, and how to report them.
struct AxisSpec {
  Index count = 0;         // of axes in all; 0 for min(K - 1, d)
  Index components = 0;    // to keep; 0 for all
  double share = 0;        // if positive, keep the fewest axes that reach it instead
  bool uncentred = false;  // scikit-learn's "eigen" and "lsqr" report about the origin
};

// From the whitened class means, centred under the priors. There are spec.count axes, and the
// positions are about that centre.
Axes whitened_axes(const Matrix& means, const Vector& priors, const AxisSpec& spec);

}  // namespace fisherlda
