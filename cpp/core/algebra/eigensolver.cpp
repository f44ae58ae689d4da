#include "core/algebra/eigensolver.hpp"

#include <Eigen/Eigenvalues>

#include "core/algebra/cholesky.hpp"
#include "core/algebra/tridiagonal.hpp"

namespace fisherlda {
namespace {

// Eigen's solvers run on one thread, outgrow the cache and cannot be interrupted. Beyond this
// order, the same steps are taken with our own factorisations.
constexpr Index kLargestForEigen = 128;

Spectrum by_eigen(const Matrix& a, const Matrix& b) {
  using Solver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>;
  const auto descending = [](const Solver& solver) {
    require(solver.info() == Eigen::Success, "The eigenvalue iteration did not converge.");
    return Spectrum{solver.eigenvalues().reverse().transpose(),
                    solver.eigenvectors().rowwise().reverse().transpose()};
  };
  const Eigen::MatrixXd left = a.transpose(), right = b.transpose();
  if (b.size() == 0) return descending(Solver(left));
  return descending(Eigen::GeneralizedSelfAdjointEigenSolver<Eigen::MatrixXd>(left, right));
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
  if (a.rows() <= kLargestForEigen) return by_eigen(a, b);
  if (b.size() == 0) return on_threads(a);
  const Cholesky factor(b, 0, false);
  Spectrum spectrum = on_threads(factor.whiten_scatter(a));
  spectrum.vectors = factor.directions(std::move(spectrum.vectors));
  return spectrum;
}

}  // namespace fisherlda
