#include "eigensolver.hpp"

#include <Eigen/Eigenvalues>

#include "parallel.hpp"

namespace fisherlda {
namespace {

// Eigen's decompositions have no checkpoints, so large ones run where they can be abandoned.
template <class Work>
auto interruptible(Index size, Work work) {
  if (size < 600) return work();
  const auto result = std::make_shared<decltype(work())>();
  run_abandonable([result, work = std::move(work)] { *result = work(); });
  return std::move(*result);
}

}  // namespace

Spectrum eigenpairs(Matrix a, Matrix b) {
  const Index size = a.rows();
  if (size == 0) return {};
  require(a.allFinite(), "The classes are too far apart for float64. Rescale the columns of X.");
  return interruptible(size, [a = std::move(a), b = std::move(b)] {
    using Solver = Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>;
    const auto descending = [](const Solver& solver) {
      require(solver.info() == Eigen::Success, "The eigenvalue iteration did not converge.");
      return Spectrum{solver.eigenvalues().reverse().transpose(),
                      solver.eigenvectors().rowwise().reverse().transpose()};
    };
    const Eigen::MatrixXd left = a.transpose(), right = b.transpose();
    if (b.size() == 0) return descending(Solver(left));
    return descending(Eigen::GeneralizedSelfAdjointEigenSolver<Eigen::MatrixXd>(left, right));
  });
}

Tridiagonal::Tridiagonal(Matrix a) {
  const Index size = a.rows();
  if (size == 0) return;
  std::tie(diagonal, off_diagonal, basis) = interruptible(size, [a = std::move(a)] {
    const Eigen::Tridiagonalization<Eigen::MatrixXd> reduced(Eigen::MatrixXd(a.transpose()));
    const Eigen::MatrixXd q = reduced.matrixQ();
    return std::tuple<Vector, Vector, Matrix>(reduced.diagonal().transpose(),
                                              reduced.subDiagonal().transpose(), q.transpose());
  });
}

// An LDL' factorisation, then a substitution each way.
void Tridiagonal::solve(double scale, double shift, MatrixOut x) const {
  const Index n = diagonal.size();
  Vector pivots = scale * diagonal.array() + shift, multipliers = scale * off_diagonal;
  for (Index j = 1; j < n; ++j) {
    multipliers[j - 1] /= pivots[j - 1];
    pivots[j] -= multipliers[j - 1] * scale * off_diagonal[j - 1];
    x.col(j) -= multipliers[j - 1] * x.col(j - 1);
  }
  x.array().rowwise() /= pivots.array();
  for (Index j = n - 2; j >= 0; --j) x.col(j) -= multipliers[j] * x.col(j + 1);
}

}  // namespace fisherlda
