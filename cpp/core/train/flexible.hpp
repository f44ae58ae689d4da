// Flexible discriminant analysis. Optimal scoring with a penalised regression is the linear
// discriminant of the basis with the penalty added to its covariance (Hastie, Buja and
// Tibshirani, 1995).
#pragma once

#include "core/train/train.hpp"

namespace fisherlda {

// The covariance is Sw / n + smoothing * roughness. Unless it is given, the smoothing is chosen:
// with few rows by leaving each out of the classifier, and with many by generalised
// cross-validation of that regression, which needs only their statistics.
Trained train_flexible(const Sample& sample, const Spec& spec, const FlexibleSpec& flexible);

}  // namespace fisherlda
