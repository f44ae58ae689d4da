// The quadratic discriminant: a Gaussian for each class.
#pragma once

#include "core/covariance/covariance.hpp"

namespace fisherlda {

// The score of class k is bias[k] - q / 2, where q is the squared Mahalanobis distance of
// u = x - means[k]. With P the class's rows of `factors`, q is |P u|^2, or for wide data, where
// there are `precisions`, sum(precisions[k] u^2) - |P u|^2.
struct QuadraticModel {
  Vector centre;
  Matrix means, factors, precisions;
  Vector bias;
};

struct SingularClass {
  Index index;  // -1 if all are singular in one direction
};

// Throws SingularClass if a class's covariance is singular beyond the redundant columns.
QuadraticModel solve_quadratic(const Statistics& s, const std::vector<Covariance>& covariances,
                               const Vector& priors, double tol);

}  // namespace fisherlda
