// A regularised covariance, and the settings that regularise one.
#pragma once

#include "core/statistics/statistics.hpp"

namespace fisherlda {

// What shrinkage moves a covariance towards: the identity times the mean variance, or its diagonal.
enum class Target { identity, diagonal };

// scatter + diag(ridge)
struct Covariance {
  explicit Covariance(const Scatter& s)
      : scatter(s.gathered()), ridge(Vector::Zero(s.features())) {}

  Scatter scatter;
  Vector ridge;

  // How it came about, which held-out scores and reports need. With S_k the scatter of class k, and
  // apart from any penalty,
  //
  //     scatter = sum over k of weight(k) S_k, plus for QDA own_weight times its own class's S_k.
  //
  // `weights` and `shrinkage` have one number, or one for each class. The log-likelihoods are to be
  // divided by `temperature`.
  Vector weights = Vector::Zero(1);
  double own_weight = 0;
  Vector shrinkage = Vector::Zero(1);
  double temperature = 1;
  Vector offsets;  // that go with the temperature: see FitReport
  Target target = Target::identity;
  double pooling = 0;  // QDA's weight on the pooled covariance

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
  fixed,  // by `intensity`
  oas,
  ledoit_wolf,
  tuned,
  automatic,  // tuned where rows are few and nothing else regularises, and otherwise none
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

  // If not given, it is the identity for `fixed`, chosen for `tuned`, and else the diagonal.
  std::optional<Target> target = {};

  // Kernel and flexible models set these for the linear model of their features.
  std::optional<Scatter> penalty = {};
  Index dimension = 0;        // over which the mean variance is taken, if not the features
  Vector target_scales = {};  // multiply a diagonal target, if there are any

  bool ridged() const { return intensity > 0 || ridge > 0; }

  bool may_tune() const {
    return shrinkage == Shrinkage::tuned ||
           (shrinkage == Shrinkage::automatic && ridge == 0 && !estimated);
  }

  // Whether LDA tunes its shrinkage on so many degrees of freedom, or QDA with so many in its
  // smallest class.
  bool tunes_pooled(double freedom, Index features) const;
  bool tunes_classes(double freedom, Index features) const;

  // The divisor of a scatter of total weight `count` and sample size `size` about `means` means.
  double divisor(double count, double size, Index means) const;
};

}  // namespace fisherlda
