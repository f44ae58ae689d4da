// scikit-learn's StandardScaler, as it stands in front of a model.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

// (x - centre) / spread, in float32 if `single`. Both are empty if it neither centres nor scales.
struct Scaler {
  Scaler() = default;
  Scaler(const Matrix& x, bool centres, bool scales, bool single);
  Matrix operator()(Matrix x) const;

  Vector centre, spread;
  bool single = false;
};

}  // namespace fisherlda
