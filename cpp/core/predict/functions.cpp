#include "core/predict/functions.hpp"

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

Matrix padded_rows(MatrixIn m, Index spare_rows = 0) {
  Matrix result = uninitialized(m.rows() + spare_rows, simd::padded(m.cols()));
  parallel_rows(m.rows(), m.cols(), [&](Span s) {
    result.block(s.begin, 0, s.size(), m.cols()) = m.middleRows(s.begin, s.size());
    result.block(s.begin, m.cols(), s.size(), result.cols() - m.cols()).setZero();
  });
  return result;
}

Functions<double> affine_functions(const Model& m, MatrixIn weights, Vector constants,
                                   Index spare_rows = 0) {
  Functions<double> f;
  f.width = m.width();
  f.count = constants.size();
  f.centre = padded_rows(m.centre);
  f.linear = {padded_rows(weights, spare_rows), std::move(constants)};
  return f;
}

// One group of factors for each of `means`, which are about the centre.
void add_forms(Functions<double>& f, const Matrix& factors, const Matrix& precisions,
               const Matrix& means) {
  f.group = factors.rows() / means.rows();
  f.means = padded_rows(means);
  f.precisions = padded_rows(precisions);
  f.factors = {padded_rows(factors), Vector(factors.rows())};
  f.depths.resize(factors.rows());
  parallel_rows(factors.rows(), f.width, [&](Span rows) {
    for (Index r = rows.begin; r < rows.end; ++r) {
      f.factors.constants[r] = -f.factors.weights.row(r).dot(f.means.row(r / f.group));
      Index depth = f.width;
      while (depth > 1 && factors(r, depth - 1) == 0) --depth;
      f.depths[r] = depth;
    }
  });
  f.depths.back() = f.width;  // every column must reach a score, so that a NaN in it shows
}

Functions<double> quadratic_functions(const Model& m, Vector constants) {
  Functions<double> f = affine_functions(m, Matrix(), std::move(constants));
  add_forms(f, m.factors, m.precisions, m.means.rowwise() - m.centre);
  return f;
}

}  // namespace

Functions<double> score_functions(const Model& m) {
  if (m.kind == Kind::quadratic) return quadratic_functions(m, m.bias);
  if (m.common.size() == 0 || m.classes() <= 2) return affine_functions(m, m.weights, m.bias);
  Functions<double> f = affine_functions(m, m.weights, m.bias, 1);
  f.linear.constants.conservativeResize(f.count + 1);
  f.linear.weights.row(f.count) = padded_rows(m.common);
  f.linear.constants[f.count] = m.common.dot(m.centre) / 2;
  return f;
}

Functions<double> projection_functions(const Model& m) {
  return affine_functions(m, m.axes->axes.topRows(m.axes->kept), m.axes->origin.head(m.axes->kept));
}

Functions<double> distance_functions(const Model& m) {
  if (m.kind == Kind::quadratic) return quadratic_functions(m, Vector::Zero(m.classes()));
  const Index own = std::max<Index>(m.factors.rows(), 1);
  Matrix factors = zeros(own + m.flat_axes.rows(), m.width());
  if (m.factors.size() > 0) factors.topRows(own) = m.factors;
  if (m.flat_axes.size() > 0) factors.bottomRows(m.flat_axes.rows()) = m.flat_axes;
  Functions<double> f = affine_functions(m, m.solved_means.leftCols(m.width()),
                                         m.solved_means.col(m.width()).transpose());
  add_forms(f, factors, m.precisions, Matrix::Zero(1, m.width()));
  f.added = m.flat_axes.rows();
  return f;
}

Functions<double> null_functions(const Model& m) {
  Functions<double> f = affine_functions(m, Matrix(), Vector::Zero(1));
  const Matrix none = Matrix::Zero(1, m.width());
  add_forms(f, m.null.axes.size() > 0 ? m.null.axes : none,
            m.null.weights.size() > 0 ? Matrix(m.null.weights) : Matrix(), none);
  f.added = f.group;
  return f;
}

double quadratic_form(const Functions<double>& f, const double* u, Index group) {
  const Index size = f.centre.size(), end = (group + 1) * f.group;
  const bool low_rank = f.precisions.size() > 0;
  double q = 0;
  for (Index r = group * f.group; r < end;) {
    double z[4];
    const Index rows = r + 4 <= end ? 4 : 1;
    const Index depth = *std::max_element(&f.depths[r], &f.depths[r] + rows);
    (rows == 4 ? dots<4> : dots<1>)(u, f.factors.weights.data() + r * size, size, depth, z);
    for (Index i = 0; i < rows; ++i, ++r) {
      const double square = std::pow(z[i] + f.factors.constants[r], 2);
      q += low_rank && r < end - f.added ? -square : square;
    }
  }
  if (!low_rank) return q;
  return q + (Eigen::Map<const Vector>(u, size) - f.means.row(group))
                 .cwiseAbs2()
                 .dot(f.precisions.row(group));
}

}  // namespace fisherlda
