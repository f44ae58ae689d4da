// What default LDA would make of some rows, for the models that start from it.
#pragma once

#include "core/covariance/covariance.hpp"

namespace fisherlda {

struct DefaultTuning {
  Covariance covariance;
  Vector diagonal;  // the diagonal target, whether or not that was chosen
  double size;      // the sample size that it went by
};

// Nothing if that model is not tuned. `distinct` has no copies; the shrinkage of `rule` is ignored.
std::optional<DefaultTuning> default_tuning(const Sample& distinct, CovarianceRule rule);

}  // namespace fisherlda
