// Flexible discriminant analysis. Optimal scoring with a penalised regression is the linear
// discriminant of the basis with the penalty added to its covariance (Hastie, Buja and
// Tibshirani, 1995).
#pragma once

#include "core/maps/feature_map.hpp"
#include "core/train/gaussian.hpp"

namespace fisherlda {

// The covariance is Sw / n + smoothing * roughness. A smoothing of NaN is replaced by a chosen one:
// with few rows by leaving each out of the classifier, and with many by generalised
// cross-validation of that regression, which needs only their statistics. The rows must be
// distinct.
Trained train_flexible(const Sample& distinct, const MapDefinition& definition, Spec spec,
                       double& smoothing);

}  // namespace fisherlda
