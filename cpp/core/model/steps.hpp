// An affine step in front of LDA or QDA, such as a scaler or PCA, folded into the model itself.
#pragma once

#include "core/model/model.hpp"

namespace fisherlda {

// z = (rotation (x - offset)) * scale + shift
struct AffineStep {
  Scaling scaling;
  std::optional<Matrix> rotation;  // outputs x inputs, with orthonormal rows
};

// The model of x that does the step and then `m`, which must have no map. It has no report, and
// its decisions have no common term.
Model after_step(const AffineStep& step, Model m);

}  // namespace fisherlda
