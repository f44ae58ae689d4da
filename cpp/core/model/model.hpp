// A fitted discriminant, in typed parts. There are K classes and d columns. The scores are taken of
// w features, which are the columns unless the model has a map.
#pragma once

#include "core/covariance/covariance.hpp"
#include "core/machine/lazy.hpp"
#include "core/maps/definitions.hpp"
#include "core/model/costs.hpp"

namespace fisherlda {

// With u = features - centre, class k scores weights[k] . u + bias[k].
struct LinearScores {
  Matrix weights;  // K x w

  // scikit-learn's "eigen" and "lsqr" add common . (u + centre / 2) to every class's decision.
  std::optional<Vector> common;

  // A model of reduced rank may be kept in that rank. Its `weights` then have a column for each
  // kept axis, and multiply axes u.
  bool on_axes = false;
};

// The most axes for that: a reader of a file keeps a row's coordinates on its stack.
constexpr Index kMostScoringAxes = 128;

// The inverses of G covariances, as quadratic forms. With F the g-th r rows of `factors`, form g is
//
//     q(v) = |F v|^2,    or with diagonals,    q(v) = sum(diagonals[g] v^2) - |F v|^2.
struct InverseCovariances {
  Matrix factors;                   // G r x d
  std::optional<Matrix> diagonals;  // G x d
};

// Class k scores bias[k] - q_k(x - means[k]) / 2.
struct QuadraticScores {
  Matrix means;  // K x d
  InverseCovariances inverses;
};

// Fisher's axes. A row's projection is axes (features - centre) + origin.
struct Axes {
  Matrix axes;         // a x w
  Vector origin;       // a
  Vector eigenvalues;  // a, descending; a file does not keep them
  Matrix positions;    // a x K, the class means' projections; a file does not keep them
  Index kept = 0;      // how many of the axes the projection has
};

// Axes that are solved when first needed. `leading` has at least the kept ones, which may be had
// for far less than all.
struct LazyAxes {
  LazyAxes() = default;
  LazyAxes(const Lazy<Axes>& all) : leading(all), all(all) {}
  LazyAxes(Lazy<Axes> leading, Lazy<Axes> all) : leading(std::move(leading)), all(std::move(all)) {}

  explicit operator bool() const { return bool(all); }

  Lazy<Axes> leading, all;
};

// Where the training rows had no spread at all: constant columns, and exact relations between
// columns. Predictions ignore those, but a new row that departs from them is a stranger. So with
// u = x - centre its squared distance to every class gains sum(weights u^2) + |axes u|^2.
struct NullSpace {
  Vector weights;  // d, or empty: one over the variance of each constant column, else zero
  Matrix axes;     // any x d

  explicit operator bool() const { return weights.size() > 0 || axes.size() > 0; }
};

// LDA's one form q, for Mahalanobis distances. With v = x - means[k] it is
// inverse(v) + |flat_axes v|^2.
struct PooledMetric {
  Matrix means;  // K x d
  InverseCovariances inverse;
  Matrix flat_axes;  // any x d: directions that have no spread but separate the classes

  // K x (d + 1). With u = x - centre, q(x - means[k]) = q(u) - 2 solved_means[k] . (u, 1), so one
  // form serves all the classes.
  Matrix solved_means;
};

// The squared distance to class k is scales[k] q, plus what the null space adds. QDA's q are those
// of its scores.
struct Metric {
  Vector scales;  // K; zero for a class with no rows, which is infinitely far
  std::optional<PooledMetric> pooled;
  NullSpace null;
};

// What a fit found, beyond what predicts. Pickles keep it, and files do not.
struct FitReport {
  Vector priors;           // K
  Vector mean;             // w: that of the class means under the priors
  Vector shrinkage;        // 1, or K
  double temperature = 1;  // the scores have already been divided by it
  Index rank = 0;          // of the covariance

  // K, or empty: added to the tempered scores of unequal classes. See unequal_classes.hpp.
  Vector offsets = {};
  Vector pooling = {};  // QDA's: 1, or K
  Target target = Target::identity;
};

// The Gaussians that LDA or QDA stands for, from which the model of any of its columns follows.
struct Gaussians {
  Statistics statistics;                // their scatters may be empty
  std::vector<Covariance> covariances;  // as they were regularised: one, or one for each class
  double tol;
  Matrix means;  // K x d where the scores go by others than the statistics', as in a reduced rank

  const Matrix& scored_means() const { return means.size() > 0 ? means : statistics.means; }
};

struct Model {
  std::optional<MapDefinition> map;
  Vector centre;  // w
  Vector bias;    // K
  std::variant<LinearScores, QuadraticScores> scores;
  LazyAxes axes;  // a quadratic model has none
  std::optional<Metric> metric;
  Costs costs;
  FitReport report;

  // If not null, a row with NaN is scored under the Gaussians of the columns that it has. A file
  // does not keep them.
  std::shared_ptr<const Gaussians> gaussians;

  Index classes() const { return bias.size(); }
  Index width() const { return centre.size(); }
  Index inputs() const;

  // Null for the other kind.
  const LinearScores* linear() const { return std::get_if<LinearScores>(&scores); }
  const QuadraticScores* quadratic() const { return std::get_if<QuadraticScores>(&scores); }

  // Divides the log-likelihoods, and not the log priors, by this temperature instead of its own,
  // and adds these offsets instead of its own.
  void temper(double temperature, Vector offsets = {});

  // Throws unless the parts fit together.
  void check() const;
};

// The common term of uncentred conventions is left out of results of this type where it is larger
// than this: its rounding would swamp the differences between the classes.
template <class T>
constexpr double kLargestCommon = sizeof(T) == sizeof(float) ? 1e4 : 1e10;

// Linear decisions, weights . v + intercepts: a row for each class, or for two classes one row,
// the log-odds of the second.
struct Coefficients {
  Matrix weights;
  Vector intercepts;
};

// From a row of weights and a constant for each class.
Coefficients decisions_of(Matrix weights, Vector bias);

// The same model, with a linear one's weights on its features, and not on its axes.
Model with_full_weights(Model m);

// A linear model's, for v = x - centre and without the common term.
Coefficients centred_coefficients(const Model& m);

// The same for v = x, with the common term: scikit-learn's coef_ and intercept_.
Coefficients coefficients(const Model& m);

// The model that decides by those. It keeps the other parts of `base` if their shapes agree.
Model with_coefficients(const Model* base, const Coefficients& c);

// With only the first `count` axes.
Model with_leading_axes(Model m, Index count);

}  // namespace fisherlda
