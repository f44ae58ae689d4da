// Flexible discriminant analysis. Optimal scoring with a penalised regression is the linear
// discriminant of the basis with the penalty added to its covariance (Hastie, Buja and
// Tibshirani, 1995).
#pragma once

#include "core/covariance/covariance.hpp"

namespace fisherlda {

// Sw / n + smoothing * roughness
Covariance penalised_covariance(const Statistics& s, const Matrix& roughness, double smoothing);

// With few rows, by leaving each out of the classifier. With many, by generalised
// cross-validation of that regression, which needs only their statistics.
double choose_smoothing(const Sample& sample, const Statistics& s, const Matrix& roughness);

}  // namespace fisherlda
