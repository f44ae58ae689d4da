#include "core/model/model.hpp"

#include "core/machine/memory.hpp"

namespace fisherlda {

void Model::check() const {
  const Index d = width(), k = classes();
  const auto is = [](const auto& m, Index rows, Index cols) {
    return m.rows() == rows && m.cols() == cols;
  };
  const auto may_be = [&](const auto& m, Index rows, Index cols) {
    return m.size() == 0 || is(m, rows, cols);
  };
  const bool quadratic = kind == Kind::quadratic;
  bool fits = d > 0 && k > 0 && bool(map) == (kind == Kind::mapped) && kind != Kind::statistics &&
              may_be(common, 1, d) && may_be(scales, 1, k) && may_be(costs.matrix, k, k) &&
              (costs.pairs.size() == 0 || Index(costs.is_plain.size()) == k) &&
              may_be(null.weights, 1, d) && may_be(null.axes, null.axes.rows(), d) &&
              may_be(priors, 1, k) && may_be(factors, factors.rows(), d) &&
              may_be(flat_axes, flat_axes.rows(), d) && may_be(precisions, quadratic ? k : 1, d) &&
              (scales.size() == 0 || is(means, k, d));
  if (quadratic) {
    fits &= is(means, k, d) && factors.size() > 0 && factors.rows() % k == 0 &&
            flat_axes.size() == 0 && !axes;
  } else {
    fits &= is(weights, k, d) && (scales.size() == 0 || is(solved_means, k, d + 1));
  }
  if (axes.ready()) {
    const Index count = axes->axes.rows();
    fits &= is(axes->axes, count, d) && is(axes->origin, 1, count) &&
            may_be(axes->eigenvalues, 1, count) && may_be(axes->positions, count, k) &&
            axes->kept > 0 && axes->kept <= count;
  }
  require(fits, "The model's arrays do not fit together.");
}

Model tempered(Model m, double temperature) {
  require(m.priors.size() == m.classes() && temperature > 0, "This model cannot be tempered.");
  const double scale = m.temperature / temperature;
  if (scale == 1) return m;
  m.temperature = temperature;
  const auto log_priors = m.priors.array().log().eval();
  m.bias =
      (m.priors.array() > 0).select(log_priors + scale * (m.bias.array() - log_priors), -kInfinity);
  m.weights *= scale;
  m.common *= scale;
  if (m.kind == Kind::quadratic) {
    m.factors *= std::sqrt(scale);
    m.precisions *= scale;
    m.scales /= scale;
  }
  return m;
}

Coefficients coefficients(const Model& m) {
  require(m.kind == Kind::linear, "Only a linear model has coefficients.");
  Coefficients c{m.weights, m.bias};
  if (m.classes() == 2)
    c = {m.weights.row(1) - m.weights.row(0), Vector::Constant(1, m.bias[1] - m.bias[0])};
  c.intercepts -= product_nt(m.centre, c.weights);
  if (m.classes() > 2 && m.common.size() > 0) {
    c.weights.rowwise() += m.common;
    c.intercepts.array() -= m.common.dot(m.centre) / 2;
  }
  return c;
}

Model with_coefficients(Model m, const Coefficients& c) {
  const Index rows = c.weights.rows(), classes = std::max<Index>(rows, 2);
  require(rows > 0 && c.intercepts.size() == rows && m.kind == Kind::linear,
          "The coefficients do not fit together.");
  if (c.weights.cols() != m.width() || classes != m.classes()) {  // nothing else of it holds
    m = Model();
    m.centre = Vector::Zero(c.weights.cols());
  }
  m.common.resize(0);
  m.weights = zeros(classes, m.width());
  m.bias = Vector::Zero(classes);
  m.weights.bottomRows(rows) = c.weights;
  m.bias.tail(rows) = c.intercepts + product_nt(m.centre, c.weights);
  if (rows == 1 && m.bias[1] == kInfinity) m.bias << -kInfinity, 0;
  return m;
}

Model with_leading_axes(Model m, Index count) {
  if (!m.axes) return m;
  const Axes& all = *m.axes;
  count = std::clamp<Index>(count, 1, all.axes.rows());
  m.axes = Lazy<Axes>::of({all.axes.topRows(count), all.origin.head(count), {}, {}, count});
  return m;
}

}  // namespace fisherlda
