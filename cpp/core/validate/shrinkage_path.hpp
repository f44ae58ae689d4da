// LDA's held-out predictions for many shrinkages, from one decomposition for each fold.
#pragma once

#include "core/covariance/covariance.hpp"

namespace fisherlda {

struct Fold {
  const Statistics* train;
  const Covariance* covariance;  // not yet shrunk
  Vector priors;
  Sample test;
};

// Test rows by shrinkages.
struct PathOutcome {
  Matrix log_likelihoods;  // of each row's own class
  Matrix hits;             // 1 where that class is the one predicted
};

std::vector<PathOutcome> shrinkage_path(const std::vector<Fold>& folds, const Vector& shrinkages,
                                        double ridge, double tol);

}  // namespace fisherlda
