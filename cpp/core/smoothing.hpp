// Flexible discriminant analysis. Optimal scoring with a penalised regression is the linear
// discriminant of the basis with the penalty added to its covariance (Hastie, Buja and
// Tibshirani, 1995).
#pragma once

#include "covariance.hpp"

namespace fisherlda {

// Sw / n + smoothing * roughness
Covariance penalised_covariance(const Statistics& s, const Matrix& roughness, double smoothing);

// The smoothing that minimises the generalised cross-validation error of that regression.
double choose_smoothing(const Statistics& s, const Matrix& roughness);

}  // namespace fisherlda
