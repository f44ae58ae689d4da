// A regularised covariance, and the settings that regularise one.
#pragma once

#include "core/statistics/statistics.hpp"

namespace fisherlda {

// scatter + diag(ridge)
struct Covariance {
  explicit Covariance(const Scatter& s)
      : scatter(s.gathered()), ridge(Vector::Zero(s.features())) {}

  Scatter scatter;
  Vector ridge;

  // How it came about: the weight of each class's scatter in it (one number if they are alike), and
  // for QDA what its own class has beyond that; the shrinkage, in all or by class; and the divisor
  // of the scores that makes them honest.
  Vector weights = Vector::Zero(1);
  double own_weight = 0;
  Vector shrinkage = Vector::Zero(1);
  double temperature = 1;

  // Z diag(1 / ridge) Z' for the scatter's factor Z, if choosing the shrinkage left it at hand.
  SharedMatrix ridge_products;

  Index features() const { return scatter.features(); }
  double weight(Index k) const { return weights[weights.size() == 1 ? 0 : k]; }
  Vector variances() const { return scatter.diagonal() + ridge; }

  // C, or diag(inverse_std) C diag(inverse_std).
  Matrix dense() const;
  Matrix dense(const Vector& inverse_std) const;

  // Becomes (1 - amount) C + amount diag(target).
  void blend(double amount, const Vector& target);
};

enum class Shrinkage {
  fixed,     // by `intensity`, towards the mean variance
  diagonal,  // by `intensity`, towards the diagonal
  oas,
  ledoit_wolf,
  tuned,
  automatic,  // tuned where rows are few, and otherwise none
};

constexpr double kDefaultTol = 1e-4;

// From a scatter to a covariance, in this order: the divisor, any pooling, the penalty, shrinkage,
// the ridge and the rank rule.
struct CovarianceRule {
  bool unbiased = false;  // the divisor is less by the number of means
  Shrinkage shrinkage = Shrinkage::fixed;
  double intensity = 0;
  double ridge = 0;          // C becomes (1 - ridge) C + ridge I
  double tol = kDefaultTol;  // a standardised direction with less spread has none
  bool estimated = false;    // the caller's own estimator gives each class's scatter

  // Kernel and flexible models set these for the linear model of their features.
  std::optional<Scatter> penalty = {};
  Index dimension = 0;  // over which the mean variance is taken, if not the features

  bool ridged() const { return intensity > 0 || ridge > 0; }

  // What `automatic` stands for with a sample of this size.
  Shrinkage shrinkage_for(double size, Index classes, Index features) const;

  // The divisor of a scatter of total weight `count` and sample size `size` about `means` means.
  double divisor(double count, double size, Index means) const;
};

}  // namespace fisherlda
