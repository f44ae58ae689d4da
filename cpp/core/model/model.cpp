#include "core/model/model.hpp"

#include "core/algebra/linalg.hpp"
#include "core/machine/memory.hpp"

namespace fisherlda {
namespace {

template <class M>
bool has_shape(const M& m, Index rows, Index cols) {
  return m.rows() == rows && m.cols() == cols;
}

template <class M>
bool is_empty_or(const M& m, Index rows, Index cols) {
  return m.size() == 0 || has_shape(m, rows, cols);
}

bool has_width(const Matrix& m, Index cols) { return is_empty_or(m, m.rows(), cols); }

bool holds_forms(const InverseCovariances& c, Index groups, Index d) {
  return has_width(c.factors, d) && c.factors.rows() % groups == 0 &&
         (!c.diagonals || has_shape(*c.diagonals, groups, d));
}

bool scores_fit(const Model& m) {
  const Index d = m.width(), k = m.classes();
  if (const LinearScores* const s = m.linear())
    return (!s->on_axes || (m.axes && !m.map)) &&
           has_shape(s->weights, k, s->on_axes ? m.axes.leading->kept : d) &&
           (!s->common || s->common->size() == d);
  const QuadraticScores& s = *m.quadratic();
  return !m.map && !m.axes && has_shape(s.means, k, d) && s.inverses.factors.size() > 0 &&
         holds_forms(s.inverses, k, d);
}

bool metric_fits(const Metric& metric, const Model& m) {
  const Index d = m.width(), k = m.classes();
  const std::optional<PooledMetric>& p = metric.pooled;
  return !m.map && metric.scales.size() == k && is_empty_or(metric.null.weights, 1, d) &&
         has_width(metric.null.axes, d) && p.has_value() == bool(m.linear()) &&
         (!p || (has_shape(p->means, k, d) && holds_forms(p->inverse, 1, d) &&
                 has_width(p->flat_axes, d) && has_shape(p->solved_means, k, d + 1)));
}

bool gaussians_fit(const Gaussians& g, const Model& m) {
  const Index d = m.width(), k = m.classes();
  const auto fits = [&](const Covariance& c) { return c.features() == d; };
  return !m.map && has_shape(g.statistics.means, k, d) && is_empty_or(g.means, k, d) &&
         Index(g.covariances.size()) == (m.linear() ? 1 : k) && m.report.priors.size() == k &&
         is_empty_or(m.report.offsets, 1, k) &&
         std::all_of(g.covariances.begin(), g.covariances.end(), fits);
}

bool axes_fit(const Axes& a, const Model& m) {
  const Index count = a.axes.rows();
  return a.axes.cols() == m.width() && a.origin.size() == count &&
         is_empty_or(a.eigenvalues, 1, count) && is_empty_or(a.positions, count, m.classes()) &&
         a.kept > 0 && a.kept <= count;
}

}  // namespace

Index Model::inputs() const {
  if (!map) return width();
  if (const auto* const k = std::get_if<KernelDefinition>(&*map)) return k->landmarks.cols();
  if (const auto* const s = std::get_if<Splines>(&*map)) return s->knots.rows();
  return std::get<MonomialDefinition>(*map).standard.scale.size();
}

void Model::check() const {
  const Index k = classes();
  require(width() > 0 && k > 0 && scores_fit(*this) && (!metric || metric_fits(*metric, *this)) &&
              (!axes.all.ready() || axes_fit(*axes.all, *this)) &&
              is_empty_or(costs.matrix, k, k) &&
              (costs.pairs.size() == 0 || Index(costs.is_plain.size()) == k) &&
              is_empty_or(report.priors, 1, k) && (!gaussians || gaussians_fit(*gaussians, *this)),
          "The model's arrays do not fit together.");
}

void Model::temper(double temperature, Vector offsets) {
  const Vector& priors = report.priors;
  const auto fits = [&](const Vector& v) { return v.size() == 0 || v.size() == classes(); };
  require(priors.size() == classes() && temperature > 0 && fits(offsets) && fits(report.offsets),
          "This model cannot be tempered.");
  const double scale = report.temperature / temperature;
  if (report.offsets.size() > 0) bias -= report.offsets;
  report.offsets = std::move(offsets);
  report.temperature = temperature;
  const auto log_priors = priors.array().log().eval();
  if (scale != 1)
    bias =
        (priors.array() > 0).select(log_priors + scale * (bias.array() - log_priors), -kInfinity);
  if (report.offsets.size() > 0) bias += report.offsets;
  if (scale == 1) return;
  if (auto* const s = std::get_if<LinearScores>(&scores)) {
    s->weights *= scale;
    if (s->common) *s->common *= scale;
    return;
  }
  InverseCovariances& inverses = std::get<QuadraticScores>(scores).inverses;
  inverses.factors *= std::sqrt(scale);
  if (inverses.diagonals) *inverses.diagonals *= scale;
  if (metric) metric->scales /= scale;
}

Model with_full_weights(Model m) {
  LinearScores* const s = std::get_if<LinearScores>(&m.scores);
  if (!s || !s->on_axes) return m;
  require_memory(2, m.classes(), m.width(), "A weight for each class and feature", "Use the axes.");
  s->weights = product(s->weights, m.axes.leading->axes.topRows(m.axes.leading->kept));
  s->on_axes = false;
  return m;
}

Coefficients decisions_of(Matrix weights, Vector bias) {
  if (bias.size() != 2) return {std::move(weights), std::move(bias)};
  return {weights.row(1) - weights.row(0), Vector::Constant(1, bias[1] - bias[0])};
}

Coefficients centred_coefficients(const Model& m) {
  require(m.linear() && !m.map, "Only a linear model has coefficients.");
  if (m.linear()->on_axes) return centred_coefficients(with_full_weights(m));
  return decisions_of(m.linear()->weights, m.bias);
}

Coefficients coefficients(const Model& m) {
  Coefficients c = centred_coefficients(m);
  c.intercepts -= product_nt(m.centre, c.weights);
  if (const std::optional<Vector>& common = m.linear()->common; common && m.classes() > 2) {
    c.weights.rowwise() += *common;
    c.intercepts.array() -= common->dot(m.centre) / 2;
  }
  return c;
}

Model with_coefficients(const Model* base, const Coefficients& c) {
  const Index rows = c.weights.rows(), d = c.weights.cols(), classes = std::max<Index>(rows, 2);
  require(rows > 0 && c.intercepts.size() == rows && (!base || (base->linear() && !base->map)),
          "The coefficients do not fit together.");
  Model m;
  m.centre = Vector::Zero(d);
  if (base && base->width() == d && base->classes() == classes) m = *base;
  m.gaussians = nullptr;
  Matrix weights = zeros(classes, d);
  weights.bottomRows(rows) = c.weights;
  m.scores = LinearScores{std::move(weights), std::nullopt};
  m.bias = Vector::Zero(classes);
  m.bias.tail(rows) = c.intercepts + product_nt(m.centre, c.weights);
  if (rows == 1 && m.bias[1] == kInfinity) m.bias << -kInfinity, 0;
  return m;
}

Model with_leading_axes(Model m, Index count) {
  if (!m.axes) return m;
  m = with_full_weights(std::move(m));
  const Axes& all = count <= m.axes.leading->kept ? *m.axes.leading : *m.axes.all;
  count = std::clamp<Index>(count, 1, all.axes.rows());
  m.axes = Lazy<Axes>::of({all.axes.topRows(count), all.origin.head(count), {}, {}, count});
  return m;
}

}  // namespace fisherlda
