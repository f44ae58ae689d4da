#include "core/covariance/conditioning.hpp"

#include "core/machine/memory.hpp"

namespace fisherlda {
namespace {

Indices varying_among(const Indices& columns, const Matrix& precision) {
  Indices varying;
  varying.reserve(columns.size());
  for (const Index j : columns) {
    if (precision(j, j) > 0) varying.push_back(j);
  }
  return varying;
}

// square(chosen, chosen), without the copies of `chosen` that Eigen's view would allocate for each
// pattern of missing cells.
Matrix block_of(const Matrix& square, const Indices& chosen) {
  Matrix block(chosen.size(), chosen.size());
  for (Index i = 0; i < block.rows(); ++i) {
    for (Index j = 0; j < block.cols(); ++j) block(i, j) = square(chosen[i], chosen[j]);
  }
  return block;
}

}  // namespace

std::optional<DensePrecision> DensePrecision::of(const Covariance& c, const Vector& inverse_std,
                                                 double ridge, double threshold) {
  const Index d = c.features();
  const auto varies = inverse_std.array() > 0;
  Matrix correlations = c.dense(inverse_std);
  correlations.diagonal() += varies.select(Vector::Constant(d, ridge), 1.0).transpose();
  const Cholesky factor(std::move(correlations), threshold);
  if (factor.rank() < d) return std::nullopt;
  return DensePrecision{
      rescaled(cross_product(factor.directions(identity(d))), inverse_std), varies.count(),
      factor.log_determinant() - 2 * varies.select(inverse_std, 1.0).array().log().sum()};
}

Conditional::Conditional(const DensePrecision& p, const Indices& all_missing)
    : precision(p),
      missing(varying_among(all_missing, p.matrix)),
      factor(block_of(p.matrix, missing), 0, false) {
  require(factor.rank() == Index(missing.size()),
          "The missing columns are too nearly redundant for float64. Raise the shrinkage.");
}

Matrix Conditional::pulls(const Matrix& v) const {
  Matrix found(v.rows(), missing.size());
  for (Index i = 0; i < found.rows(); ++i) {
    for (Index j = 0; j < found.cols(); ++j)
      found(i, j) = v.row(i).dot(precision.matrix.row(missing[j]));
  }
  return found;
}

}  // namespace fisherlda
