// A fitted discriminant. docs/model-format.md says how its fields make a prediction.
#pragma once

#include "core/covariance/covariance_model.hpp"
#include "core/machine/lazy.hpp"
#include "core/maps/feature_map.hpp"
#include "core/model/costs.hpp"
#include "core/solve/null_space.hpp"

namespace fisherlda {

// As model files number them.
enum class Kind { linear = 1, quadratic, mapped, statistics };

// Files and exports hold the fields that predict, and pickles those that report as well.
enum class Use { predict, report };

struct Axes {
  Matrix axes;         // one to a row
  Vector origin;       // the projection is axes (x - centre) + origin
  Vector eigenvalues;  // descending
  Matrix positions;    // the class means' projections, one row to an axis
  Index kept = 0;

  template <class Self, class Visit>
  static void fields(Self& a, const Visit& visit) {
    visit("axes", a.axes, Use::predict);
    visit("origin", a.origin, Use::predict);
    visit("eigenvalues", a.eigenvalues, Use::report);
    visit("positions", a.positions, Use::report);
    visit("kept", a.kept, Use::report);
  }
};

struct Model {
  Kind kind = Kind::linear;
  MapDefinition map;

  // With u = map(x) - centre, a linear model scores weights[k] . u + bias[k]. Uncentred conventions
  // add common . (u + centre / 2) to every class.
  Vector centre, bias;
  Matrix weights;
  Vector common;

  // A quadratic model scores bias[k] - q / 2, with q the Precision of x - means[k] by the class's
  // rows of `factors` and `precisions`. For distances a linear model has one set of those, and q
  // gains |floors (x - means[k])|^2.
  Matrix means, factors, precisions, flat_axes;
  Matrix solved_means;  // for those, q / 2 is that of u less pulls[k] . (u, 1)
  Vector scales;  // the squared distance is scales[k] q, and infinite for 0; empty for no distances
  NullSpace null;  // what every distance gains besides

  Costs costs;

  Vector priors, mean;  // `mean` is that of the class means under the priors
  Vector shrinkage;
  double temperature = 1;  // already in the numbers above
  Index rank = 0;

  // The table of fields, which files, pickles and the bindings all follow.
  template <class Self, class Visit>
  static void fields(Self& m, const Visit& visit) {
    visit("parameters", m.map.parameters, Use::predict);
    visit("table", m.map.points, Use::predict);
    visit("standard", m.map.standard, Use::predict);
    visit("centre", m.centre, Use::predict);
    visit("bias", m.bias, Use::predict);
    visit("weights", m.weights, Use::predict);
    visit("common", m.common, Use::predict);
    visit("means", m.means, Use::predict);
    visit("factors", m.factors, Use::predict);
    visit("precisions", m.precisions, Use::predict);
    visit("floors", m.flat_axes, Use::predict);
    visit("pulls", m.solved_means, Use::predict);
    visit("scales", m.scales, Use::predict);
    visit("null_weights", m.null.weights, Use::predict);
    visit("null_axes", m.null.axes, Use::predict);
    visit("costs", m.costs.matrix, Use::predict);
    visit("cost_pairs", m.costs.pairs, Use::predict);
    visit("priors", m.priors, Use::report);
    visit("mean", m.mean, Use::report);
    visit("shrinkage", m.shrinkage, Use::report);
    visit("temperature", m.temperature, Use::report);
    visit("rank", m.rank, Use::report);
  }

  Lazy<Axes> axes;  // a quadratic model has none

  // What a fresh fit was made from: the pooled one, or one for each class. They are not stored.
  std::vector<std::shared_ptr<const CovarianceModel>> covariances;

  Index classes() const { return bias.size(); }
  Index width() const { return centre.size(); }

  // Throws unless the fields fit together.
  void check() const;
};

// With the log-likelihoods, and not the log priors, divided by this temperature instead.
Model tempered(Model m, double temperature);

// A linear model's decisions as a function of the uncentred rows; one row for two classes.
struct Coefficients {
  Matrix weights;
  Vector intercepts;
};
Coefficients coefficients(const Model& m);
Model with_coefficients(Model m, const Coefficients& c);

// With only the first `count` axes, as a Predictor has them.
Model with_leading_axes(Model m, Index count);

}  // namespace fisherlda
