// A blocked Cholesky factorisation that reveals rank, which Eigen's LLT and LDLT do not.
#pragma once

#include "core/algebra/linalg.hpp"

namespace fisherlda {

// With rows and columns taken in order(), a = U'U for U = [U1 U2], where U1 is upper triangular
// and rank() wide. Every column left out has a residual diagonal of at most `threshold`.
class Cholesky {
 public:
  // Without `pivoting` the factorisation stops at the first such column.
  // Columns whose residual is above `preferred` are all taken before any other.
  Cholesky(Matrix a, double threshold, bool pivoting = true, double preferred = 0);

  // Leaves out the pivots from this one on.
  void truncate(Index rank) { rank_ = rank; }

  Index rank() const { return rank_; }
  const Indices& order() const { return order_; }
  double pivot(Index j) const { return u_(j, j) * u_(j, j); }
  double smallest_pivot() const;
  double log_determinant() const;

  // U1. Below the diagonal it holds other numbers.
  auto triangle() const { return u_.topLeftCorner(rank_, rank_); }
  auto remainder() const { return u_.topRightCorner(rank_, u_.cols() - rank_); }

  // x becomes x inv(U1), and x inv(U1').
  void solve(MatrixOut x) const { solve_upper(triangle(), x); }
  void solve_transposed(MatrixOut x) const { solve_upper_transposed(triangle(), x); }

  // x W, from n x d to n x rank(). W takes the pivot columns and multiplies them by inv(U1), so
  // rows of covariance a become rows of unit covariance.
  Matrix whiten(Matrix x) const;
  // W' scatter W: the scatter of whitened rows, from that of the rows.
  Matrix whiten_scatter(MatrixIn scatter) const;
  // z W', from n x rank() to n x d. At full rank, directions(whiten(x)) is x inv(a).
  Matrix directions(Matrix z) const;
  // F (d x rank()), in the original order of rows, with a = F F'.
  Matrix root() const;

 private:
  void exchange(Index j, Index p);

  Matrix u_;
  Indices order_;
  Index rank_ = 0;
};

}  // namespace fisherlda
