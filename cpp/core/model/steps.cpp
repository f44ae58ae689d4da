#include "core/model/steps.hpp"

#include "core/algebra/eigensolver.hpp"
#include "core/algebra/linalg.hpp"
#include "core/machine/memory.hpp"

namespace fisherlda {
namespace {

Matrix rotated_back(const AffineStep& step, Matrix rows) {
  return step.rotation ? product(rows, *step.rotation) : std::move(rows);
}

// Rows x that the step takes to these points.
Matrix source_points(const AffineStep& step, const Matrix& points) {
  Matrix x = points.rowwise() - step.scaling.shift;
  x.array().rowwise() /= step.scaling.scale.array();
  return rotated_back(step, std::move(x)).rowwise() + step.scaling.offset;
}

// Weights on a change of x that give what these give on the change of z.
Matrix source_weights(const AffineStep& step, Matrix weights) {
  if (weights.size() == 0) return {};
  weights.array().rowwise() *= step.scaling.scale.array();
  return rotated_back(step, std::move(weights));
}

// Square factors G of the same forms, with G'G = D - F'F for each diagonal D and its factors F.
Matrix without_diagonals(const InverseCovariances& c) {
  const Index groups = c.diagonals->rows(), d = c.diagonals->cols(),
              rows = c.factors.rows() / groups;
  Matrix factors = uninitialized(groups * d, d);
  for (Index g = 0; g < groups; ++g) {
    const Vector roots = c.diagonals->row(g).cwiseSqrt();
    Matrix form = identity(d);
    if (rows > 0) {
      const Vector inverses = inverses_or_zero(roots);
      form -= rescaled(cross_product(c.factors.middleRows(g * rows, rows)), inverses);
    }
    const Spectrum s = eigenpairs(form);
    for (Index r = 0; r < d; ++r) {
      factors.row(g * d + r) =
          std::sqrt(std::max(s.values[r], 0.0)) * s.vectors.row(r).cwiseProduct(roots);
    }
  }
  return factors;
}

// A diagonal does not stay one when it is rotated, so it then joins the factors.
void fold_forms(const AffineStep& step, Matrix& means, InverseCovariances& c) {
  means = source_points(step, means);
  if (c.diagonals && step.rotation) c = {without_diagonals(c), std::nullopt};
  if (c.diagonals) c.diagonals->array().rowwise() *= step.scaling.scale.array().square();
  c.factors = source_weights(step, std::move(c.factors));
}

void fold_null_space(const AffineStep& step, NullSpace& null) {
  if (null.weights.size() > 0 && step.rotation) {
    for (Index j = 0; j < null.weights.size(); ++j) {
      if (null.weights[j] <= 0) continue;
      const Index r = null.axes.rows();
      null.axes.conservativeResize(r + 1, null.weights.size());
      null.axes.row(r).setZero();
      null.axes(r, j) = std::sqrt(null.weights[j]);
    }
    null.weights.resize(0);
  }
  if (null.weights.size() > 0) null.weights.array() *= step.scaling.scale.array().square();
  null.axes = source_weights(step, std::move(null.axes));
}

void fold_pooled_metric(const AffineStep& step, PooledMetric& p) {
  const Index d = p.means.cols();
  fold_forms(step, p.means, p.inverse);
  p.flat_axes = source_weights(step, std::move(p.flat_axes));
  Matrix solved(p.means.rows(), p.means.cols() + 1);
  solved.leftCols(p.means.cols()) = source_weights(step, p.solved_means.leftCols(d));
  solved.rightCols(1) = p.solved_means.rightCols(1);
  p.solved_means = std::move(solved);
}

}  // namespace

Model after_step(const AffineStep& step, Model m) {
  const auto& [offset, scale, shift] = step.scaling;
  const Index d = m.width();
  require(!m.map && scale.size() == d && shift.size() == d &&
              (step.rotation ? step.rotation->rows() == d && step.rotation->cols() == offset.size()
                             : offset.size() == d),
          "A step does not match the model after it.");
  m.centre = source_points(step, m.centre);
  if (const LinearScores* const s = m.linear()) {
    m.scores = LinearScores{s->on_axes ? s->weights : source_weights(step, s->weights),
                            std::nullopt, s->on_axes};
  } else {
    QuadraticScores& quadratic = std::get<QuadraticScores>(m.scores);
    fold_forms(step, quadratic.means, quadratic.inverses);
  }
  if (m.axes) {
    Axes a = *m.axes.all;
    a.axes = source_weights(step, std::move(a.axes));
    m.axes = Lazy<Axes>::of(std::move(a));
  }
  if (m.metric) fold_null_space(step, m.metric->null);
  if (m.metric && m.metric->pooled) fold_pooled_metric(step, *m.metric->pooled);
  m.report = {};
  m.gaussians = nullptr;
  return m;
}

}  // namespace fisherlda
