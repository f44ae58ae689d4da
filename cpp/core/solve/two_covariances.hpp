// Maximum likelihood for the two-covariance model: a class's centre is N(mean, B), and its rows are
// N(centre, W).
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

// All that the likelihood depends on, in q coordinates where the scatter within the K classes is
// freedom() times the identity. The weighted covariance of the means is diagonal there.
struct WhitenedClasses {
  Matrix means;    // K x q, about their weighted mean
  Vector sizes;    // K: how many rows each mean is worth, at least 1
  Vector weights;  // K: 1, or less for a class that counts only in part

  double rows() const { return weights.dot(sizes); }
  double freedom() const { return rows() - weights.sum(); }
};

struct Convergence {
  Index max_iterations = 100;
  double tol = 1e-6;  // the gain in log-likelihood per row at which iteration stops
};

struct TwoCovariances {
  Vector mean;     // q
  Matrix axes;     // q x q, one to a row: axes W axes' = I
  Vector between;  // q, descending: axes B axes' = diag(between)
  Index iterations;
  bool converged;
};

// No iteration lowers the likelihood. With classes of one size the start is already the maximum.
TwoCovariances fit_two_covariances(const WhitenedClasses& classes, Convergence convergence);

}  // namespace fisherlda
