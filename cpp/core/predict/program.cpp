#include "core/predict/program.hpp"

#include "core/algebra/linalg.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/simd.hpp"
#include "core/maps/bases.hpp"

namespace fisherlda {
namespace {

Functions<double> affine_functions(const Vector& centre, MatrixIn weights, Vector constants,
                                   Index spare_rows = 0) {
  return {centre.size(),
          constants.size(),
          padded_rows(centre),
          {padded_rows(weights, spare_rows), std::move(constants)},
          {}};
}

// A group of factors for each of `means`, which are about the centre.
Forms<double> forms_about(const Matrix& means, const InverseCovariances& inverses, Index added) {
  const Matrix& factors = inverses.factors;
  Forms<double> f;
  f.group = factors.rows() / means.rows();
  f.added = added;
  f.means = padded_rows(means);
  if (inverses.diagonals) f.precisions = padded_rows(*inverses.diagonals);
  f.factors = {padded_rows(factors), Vector(factors.rows())};
  f.depths.resize(factors.rows());
  parallel_rows(factors.rows(), means.cols(), [&](Span rows) {
    for (Index r = rows.begin; r < rows.end; ++r) {
      f.factors.constants[r] = -f.factors.weights.row(r).dot(f.means.row(r / f.group));
      Index depth = means.cols();
      while (depth > 1 && factors(r, depth - 1) == 0) --depth;
      f.depths[r] = depth;
    }
  });
  f.depths.back() = means.cols();  // every column must reach a score, so that a NaN in it shows
  return f;
}

Functions<double> quadratic_functions(const Model& m, Vector constants) {
  Functions<double> f = affine_functions(m.centre, Matrix(), std::move(constants));
  f.forms = forms_about(m.quadratic()->means.rowwise() - m.centre, m.quadratic()->inverses, 0);
  return f;
}

// Two classes have one decision, from which a common term would cancel.
const Vector* common_term(const Model& m) {
  const std::optional<Vector>& common = m.linear()->common;
  return common && m.classes() > 2 ? &*common : nullptr;
}

// The kept axes, and any common term as one more.
Functions<double> reduction_functions(const Model& m) {
  const Vector* const common = common_term(m);
  const Index rank = m.axes.leading->kept;
  Functions<double> f = affine_functions(m.centre, m.axes.leading->axes.topRows(rank),
                                         Vector::Zero(rank + bool(common)), bool(common));
  if (common) f.linear.weights.row(rank) = padded_rows(*common);
  return f;
}

Functions<double> linear_functions(const Model& m, const Vector& centre, MatrixIn weights,
                                   const Vector& common) {
  if (!common_term(m)) return affine_functions(centre, weights, m.bias);
  Functions<double> f = affine_functions(centre, weights, m.bias, 1);
  f.linear.constants.conservativeResize(f.count + 1);
  f.linear.weights.row(f.count) = padded_rows(common);
  f.linear.constants[f.count] = common_term(m)->dot(m.centre) / 2;
  return f;
}

Functions<double> score_functions(const Model& m) {
  if (m.quadratic()) return quadratic_functions(m, m.bias);
  const auto& [weights, common, on_axes] = *m.linear();
  if (!on_axes) return linear_functions(m, m.centre, weights, common.value_or(Vector()));
  const Index width = weights.cols() + bool(common_term(m));
  Matrix loadings = zeros(m.classes(), width);
  loadings.leftCols(weights.cols()) = weights;
  return linear_functions(m, Vector::Zero(width), loadings, Vector::Unit(width, width - 1));
}

Functions<double> pooled_distance_functions(const Vector& centre, const PooledMetric& p) {
  const Index d = centre.size(), own = std::max<Index>(p.inverse.factors.rows(), 1);
  Matrix factors = zeros(own + p.flat_axes.rows(), d);
  if (p.inverse.factors.size() > 0) factors.topRows(own) = p.inverse.factors;
  if (p.flat_axes.size() > 0) factors.bottomRows(p.flat_axes.rows()) = p.flat_axes;
  Functions<double> f =
      affine_functions(centre, p.solved_means.leftCols(d), p.solved_means.col(d).transpose());
  f.forms = forms_about(zeros(1, d), {std::move(factors), p.inverse.diagonals}, p.flat_axes.rows());
  return f;
}

Functions<double> departure_function(const Vector& centre, const NullSpace& null) {
  const Matrix origin = zeros(1, centre.size());
  InverseCovariances form{null.axes.size() > 0 ? null.axes : origin, std::nullopt};
  if (null.weights.size() > 0) form.diagonals = null.weights;
  Functions<double> f = affine_functions(centre, Matrix(), Vector::Zero(1));
  f.forms = forms_about(origin, form, form.factors.rows());
  return f;
}

Distances distances_of(const Model& m) {
  const auto& [scales, pooled, null] = *m.metric;
  Distances d{pooled ? pooled_distance_functions(m.centre, *pooled)
                     : quadratic_functions(m, Vector::Zero(m.classes())),
              std::nullopt, scales, pooled ? pooled->means : m.quadratic()->means};
  if (null) d.departure = departure_function(m.centre, null);
  return d;
}

Functions<double> on_ramps(const Functions<double>& f, const Splines& splines, RampBasis* basis) {
  const auto weights = f.linear.weights.leftCols(f.width);
  RampFunctions ramps = as_ramps(splines, weights);
  if (basis) *basis = std::move(ramps.basis);
  Functions<double> result = affine_functions(
      Vector::Zero(ramps.weights.cols()), ramps.weights,
      f.linear.constants + product_nt(Vector(ramps.at_zero - f.centre.head(f.width)), weights));
  result.count = f.count;
  return result;
}

}  // namespace

Program lower(std::shared_ptr<const Model> m) {
  m->check();
  Program p{std::nullopt, score_functions(*m), m->costs, {}, {}};
  if (m->map) p.expansion = lower(*m->map);
  if (m->linear() && m->linear()->on_axes) p.reduction = reduction_functions(*m);
  if (m->gaussians) p.marginalised = m;
  if (m->metric) p.distances = Lazy<Distances>([m] { return distances_of(*m); });
  if (!m->axes) return p;
  p.projection = Lazy<Functions<double>>([m] {
    const Axes& a = *m->axes.leading;
    return affine_functions(m->centre, a.axes.topRows(a.kept), a.origin.head(a.kept));
  });
  return p;
}

Program projection_program(const Vector& centre, MatrixIn weights, Vector constants) {
  return {std::nullopt,
          affine_functions(centre, zeros(1, centre.size()), Vector::Zero(1)),
          {},
          Lazy<Functions<double>>::of(affine_functions(centre, weights, std::move(constants))),
          {}};
}

Program with_ramps(Program p) {
  if (!p.expansion || !std::holds_alternative<Splines>(p.expansion->basis)) return p;
  const Splines splines = std::get<Splines>(p.expansion->basis);
  p.scores = on_ramps(p.scores, splines, &p.expansion->basis.emplace<RampBasis>());
  if (p.projection)
    p.projection = Lazy<Functions<double>>::of(on_ramps(*p.projection, splines, nullptr));
  return p;
}

}  // namespace fisherlda
