// What to train: a kind of model, a rule for its covariance, and a way to decide.
#pragma once

#include "core/heldout/folds.hpp"
#include "core/heldout/metrics.hpp"
#include "core/solve/axes.hpp"

namespace fisherlda {

struct LinearSpec {
  AxisSpec axes;
  bool reduced_rank = false;  // classify along the kept axes alone

  // Weigh the classes' covariances by their priors, and not by their counts: for the model, or only
  // for the covariance that is reported, as scikit-learn's "svd" does.
  bool pool_by_priors = false, report_by_priors = false;
};

struct QuadraticSpec {
  // How far each class's covariance moves towards the pooled one. If not given, it is chosen along
  // with a tuned shrinkage, and is otherwise 0.
  std::optional<double> pooling;
};

// LDA, with the fixed shrinkage that scores best in cross-validation.
struct SearchSpec {
  LinearSpec linear;
  std::variant<Index, Vector> shrinkages;  // how many candidates, or the candidates
  Folds folds;
  std::optional<Scoring> scoring;  // if not given, the caller's own: see Callbacks
  bool single = false;             // log loss is clipped as for float32 probabilities
};

// LDA in the feature space of a kernel. Its shrinkage is fixed or tuned.
struct KernelSpec {
  enum class Shape { linear, rbf, polynomial };

  // `tuned` is for standardised columns. The other two are scikit-learn's "scale" and "auto".
  enum class Gamma { tuned, by_variance, by_width };

  AxisSpec axes;
  Shape shape = Shape::rbf;
  std::variant<Gamma, double> gamma = Gamma::tuned;
  int degree = 3;
  double coef0 = 1;
  std::optional<Index> landmarks;  // the most; if not given, by how much detail tuning finds
};

// Penalised LDA on a basis of functions.
struct FlexibleSpec {
  enum class Basis { splines, monomials };

  AxisSpec axes;
  Basis basis = Basis::splines;
  int degree = 3;
  Index knots = 7;                  // the most for each column
  std::optional<double> smoothing;  // the weight of the penalty; if not given, it is chosen
};

// From log-likelihoods to probabilities, and from those to a class.
struct Decision {
  Vector priors;  // empty for the classes' shares of the rows
  Costs costs;
  bool calibrate = false;    // with the temperature that gives held-out rows the least log loss
  bool marginalize = false;  // NaN is a missing cell, in training and in prediction

  // The priors in use. A class with no rows has none.
  Vector priors_for(const Vector& counts) const;
};

// A bit for each way in which a Spec can differ from textbook LDA. Every shortcut lists those that
// it has been proved for, so a new option is refitted until someone adds it to a list.
namespace option {
enum : std::uint32_t {
  quadratic = 1 << 0,
  search = 1 << 1,
  kernel = 1 << 2,
  flexible = 1 << 3,
  chosen_axes = 1 << 4,  // how many are kept, and about which point they are reported
  reduced_rank = 1 << 5,
  pool_by_priors = 1 << 6,
  report_by_priors = 1 << 7,
  pooling = 1 << 8,
  unbiased = 1 << 9,
  fixed_shrinkage = 1 << 10,
  diagonal_shrinkage = 1 << 11,
  oas = 1 << 12,
  ledoit_wolf = 1 << 13,
  tuned = 1 << 14,
  automatic = 1 << 15,
  ridge = 1 << 16,
  tol = 1 << 17,
  estimator = 1 << 18,
  penalty = 1 << 19,
  priors = 1 << 20,
  costs = 1 << 21,
  calibrate = 1 << 22,
  marginalize = 1 << 23,  // it changes nothing for complete rows, and shortcuts refuse any others
};

// LDA whose covariance is a fixed multiple of the pooled scatter, plus one of the identity.
// `automatic` is among them for the sizes at which it does not tune, which a shortcut must check.
constexpr std::uint32_t kPlainLinear = chosen_axes | report_by_priors | unbiased | fixed_shrinkage |
                                       automatic | ridge | tol | priors | costs | marginalize;
}  // namespace option

struct Spec {
  std::variant<LinearSpec, QuadraticSpec, SearchSpec, KernelSpec, FlexibleSpec> kind;
  CovarianceRule covariance;
  Decision decision;

  // Null for any other kind.
  const LinearSpec* linear() const { return std::get_if<LinearSpec>(&kind); }
  const QuadraticSpec* quadratic() const { return std::get_if<QuadraticSpec>(&kind); }

  bool uses_only(std::uint32_t options) const;

  // The same covariance and decision, for LDA.
  Spec as_linear(const LinearSpec& linear) const { return {linear, covariance, decision}; }
  Spec uncalibrated() const {
    return {kind, covariance, {decision.priors, decision.costs, false, decision.marginalize}};
  }

  // Throws if it asks for more axes than so many classes and features have.
  void require_components(Index classes, Index features) const;
};

// What a Spec must be given.
struct Needs {
  bool rows;            // statistics are not enough
  bool class_scatters;  // statistics must keep the scatter of each class

  // With the rows at hand it can do without those, but it is quicker with them.
  bool prefers_class_scatters;
};
Needs needs(const Spec& spec);

}  // namespace fisherlda
