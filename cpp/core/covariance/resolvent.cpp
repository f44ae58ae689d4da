#include "core/covariance/resolvent.hpp"

#include "core/algebra/linalg.hpp"
#include "core/algebra/tridiagonal.hpp"
#include "core/covariance/rank_rule.hpp"
#include "core/machine/memory.hpp"

namespace fisherlda {
namespace {

// 1 / ((1 - a) value + a), one row to a value and one column to an amount.
Matrix inverses(const Vector& values, const Vector& amounts) {
  return ((values.transpose() * (1 - amounts.array()).matrix()).rowwise() + amounts).cwiseInverse();
}

}  // namespace

Resolvents::Resolvents(const Scatter& scatter, const Vector& units, const Matrix& x, Pairs wanted,
                       const Vector& amounts)
    : pairs(std::move(wanted)) {
  // Each g has a share of its squared length at each eigenvalue. A factor has one more, zero, for
  // all that lies outside its rows.
  const std::optional<Factor> z = scatter.factor();
  if (z) row_products = share(z->products(units));
  const Matrix reduced = z ? z->reduce(Matrix(x * units.asDiagonal())) : x;
  Tridiagonal t =
      z ? Tridiagonal(*row_products, &reduced) : Tridiagonal(scatter.dense(units), &reduced);
  t.diagonalise();
  const Index rank =
      z ? (t.diagonal.array() > rounding_variance(units.size()) * t.diagonal.sum()).count()
        : t.diagonal.size();
  Vector values = Vector::Zero(rank + 1);
  values.head(rank) = t.diagonal.head(rank).cwiseMax(0.0);
  Matrix coordinates = t.basis.topRows(rank).transpose();
  if (z) coordinates.array().rowwise() /= values.head(rank).array().sqrt();

  Matrix shares = zeros(Index(pairs.size()), rank + 1);
  for (Index p = 0; p < shares.rows(); ++p) {
    const auto [i, j] = pairs[p];
    shares.row(p).head(rank) = (coordinates.row(i) - coordinates.row(j)).cwiseAbs2();
    if (z)
      shares(p, rank) = std::max((x.row(i) - x.row(j)).squaredNorm() - shares.row(p).sum(), 0.0);
  }
  const Matrix q = inverses(values, amounts), sq = values.asDiagonal() * q;
  traces = sq.colwise().sum();
  squared_traces = sq.cwiseAbs2().colwise().sum();
  forms = product(shares, q);
  squared_forms = product(shares, Matrix(sq.cwiseProduct(q)));
}

// In tridiagonal form each solve takes linear time. A factor's goes through Woodbury's identity.
Matrix shifted_solves(const Scatter& scatter, const Matrix& x, const Vector& keeps,
                      const Vector& shifts) {
  const std::optional<Factor> z = scatter.factor();
  const Index rows = x.rows();
  const Tridiagonal t(scatter.smaller_square(Vector::Ones(x.cols())));
  Matrix solved = product_nt(z ? z->reduce(x) : x, t.basis).replicate(keeps.size(), 1);
  for (Index a = 0; a < keeps.size(); ++a)
    t.solve(keeps[a], shifts[a], solved.middleRows(a * rows, rows));
  solved = product(solved, t.basis);
  if (!z) return solved;
  solved = z->expand(std::move(solved));
  for (Index a = 0; a < keeps.size(); ++a) {
    auto own = solved.middleRows(a * rows, rows);
    own = (x - keeps[a] * own) / shifts[a];
  }
  return solved;
}

}  // namespace fisherlda
