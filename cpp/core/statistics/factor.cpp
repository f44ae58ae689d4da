#include "core/statistics/factor.hpp"

#include "core/algebra/linalg.hpp"
#include "core/algebra/probes.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {
namespace {

// A factor's direction that is shorter than this share of the whole is the rounding of the others.
constexpr double kNoDirection = 1e-13;

Matrix as_columns(MatrixIn x) { return transposed(x, simd::padded(x.rows())); }

}  // namespace

Matrix Factor::reduce(MatrixIn x) const {
  Matrix y = product_nt(x, unweighted());
  y.array().rowwise() *= roots.array();
  if (!sparse) return y;
  y.conservativeResize(Eigen::NoChange, rows());
  y.rightCols(sparse->rows()) =
      sparse_root * transposed(sparse->times(as_columns(x)).leftCols(x.rows()));
  return y;
}

Matrix Factor::expand(Matrix y) const {
  y.leftCols(span.size()).array().rowwise() *= roots.array();
  if (!sparse) return product(y, unweighted());
  const Matrix columns = sparse_root * as_columns(y.rightCols(sparse->rows()));
  Matrix x = transposed(sparse->transposed_times(columns).leftCols(y.rows()));
  if (span.size() > 0) x += product(y.leftCols(span.size()), unweighted());
  return x;
}

LinearMap Factor::row_map(const Vector& inverse_std) const {
  const Vector squares = inverse_std.cwiseAbs2();
  if (sparse && span.size() == 0) return sparse->row_map(squares * (sparse_root * sparse_root));
  return [this, squares](const Matrix& y, Matrix& out) {
    out = transposed(reduce(scale_columns(expand(transposed(y)), squares)));
  };
}

Matrix Factor::products(const Vector& inverse_std) const {
  const Vector squares = inverse_std.cwiseAbs2();
  if (!sparse) return rescaled(gram(unweighted(), squares.data()), roots);
  Matrix corner = sparse->row_products(squares * (sparse_root * sparse_root));
  if (span.size() == 0) return corner;
  Matrix all = uninitialized(rows(), rows());
  all.bottomRightCorner(corner.rows(), corner.cols()) = corner;
  all.leftCols(span.size()) =
      transposed(reduce(Matrix(roots.asDiagonal() * unweighted() * squares.asDiagonal())));
  return mirrored(std::move(all), rows());
}

double Factor::squared_norm(const Vector& inverse_std) const {
  const Vector squares = inverse_std.cwiseAbs2();
  const double corner = sparse->squared_norm(squares * (sparse_root * sparse_root));
  if (span.size() == 0) return corner;
  const Matrix top = reduce(Matrix(roots.asDiagonal() * unweighted() * squares.asDiagonal()));
  return corner + top.squaredNorm() + top.rightCols(sparse->rows()).squaredNorm();
}

Matrix Factor::cross_product() const {
  const auto of_dense = [&] {
    return fisherlda::cross_product(unweighted(), Vector(roots.cwiseAbs2()).data());
  };
  if (!sparse) return of_dense();
  Matrix m = sparse->column_products();
  m *= sparse_root * sparse_root;
  if (span.size() > 0) m += of_dense();
  return m;
}

Matrix Factor::dense() const {
  Matrix z = uninitialized(rows(), storage->cols());
  z.topRows(span.size()) = roots.asDiagonal() * unweighted();
  if (sparse) z.bottomRows(sparse->rows()) = sparse_root * sparse->dense();
  return z;
}

// Any two factors differ by a rotation, O F. So do their products with fixed probes, and the Q of a
// QR decomposition of those undoes it.
Matrix canonical_rows(MatrixIn f) {
  constexpr Index kSpareProbes = 8, kProbesAtOnce = 96;
  const Index d = f.cols(), count = f.rows() + kSpareProbes;
  Vector squares = Vector::Zero(d);
  for (Index i = 0; i < f.rows(); ++i) squares += f.row(i).cwiseAbs2();
  const Vector inverse_std = inverse_roots_or_zero(squares);
  Matrix sketch = uninitialized(count, f.rows());
  for (Index b = 0; b * kProbesAtOnce < count; ++b) {
    const Span rows = piece(b, kProbesAtOnce, count);
    sketch.middleRows(rows.begin, rows.size()) =
        product_nt(Matrix(probes(rows, d) * inverse_std.asDiagonal()), f);
  }
  return product(orthonormal_in_order(std::move(sketch), kNoDirection * std::sqrt(double(d))), f);
}

}  // namespace fisherlda
