#include "core/algebra/eigensolver.hpp"

#include <Eigen/Eigenvalues>

#include "core/algebra/cholesky.hpp"
#include "core/algebra/linalg.hpp"
#include "core/algebra/tridiagonal.hpp"
#include "core/machine/plans.hpp"

namespace fisherlda {
namespace {

// Our own solver takes the same steps as Eigen's, but is threaded and blocked, and can be
// interrupted. Above this order it is at least 1.5 times as fast: see bench/eigensolver.py.
bool plan_own_eigensolver(Index order) { return chosen(Path::own_eigensolver, order > 128); }

Spectrum by_eigen(const Matrix& a, const Matrix& b) {
  const Eigen::MatrixXd left = a.transpose();
  const Eigen::MatrixXd right = (b.size() ? b : identity(a.rows())).transpose();
  const Eigen::GeneralizedSelfAdjointEigenSolver<Eigen::MatrixXd> solver(left, right);
  require(solver.info() == Eigen::Success, "The eigenvalue iteration did not converge.");
  return {solver.eigenvalues().reverse().transpose(),
          solver.eigenvectors().rowwise().reverse().transpose()};
}

Spectrum on_threads(const Matrix& a) {
  Tridiagonal reduced(a);
  reduced.diagonalise();
  return {std::move(reduced.diagonal), std::move(reduced.basis)};
}

}  // namespace

Spectrum eigenpairs(const Matrix& a, const Matrix& b) {
  if (a.rows() == 0) return {};
  require(a.allFinite(), "The classes are too far apart for float64. Rescale the columns of X.");
  if (!plan_own_eigensolver(a.rows())) return by_eigen(a, b);
  note_taken(Path::own_eigensolver);
  if (b.size() == 0) return on_threads(a);
  const Cholesky factor(b, 0, false);
  Spectrum spectrum = on_threads(factor.whiten_scatter(a));
  spectrum.vectors = factor.directions(std::move(spectrum.vectors));
  return spectrum;
}

Spectrum principal_axes(const Matrix& x, double floor) {
  const bool is_wide = x.rows() < x.cols();
  Spectrum s = eigenpairs(is_wide ? gram(x) : cross_product(x));
  if (!is_wide) return {s.values.cwiseMax(0.0), std::move(s.vectors)};
  const Index rank = (s.values.array() > floor * s.values[0]).count();
  const Vector values = s.values.head(rank);
  return {values,
          values.cwiseSqrt().cwiseInverse().asDiagonal() * product(s.vectors.topRows(rank), x)};
}

}  // namespace fisherlda
