// The reduction of a symmetric matrix to tridiagonal form, and from there to diagonal form.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

// a = basis' T basis, for a symmetric tridiagonal T and orthonormal rows.
struct Tridiagonal {
  Vector diagonal, off_diagonal;
  Matrix basis;

  // a is n x n. Given x (m x n), `basis` holds basis x' (n x m) instead, which for few rows of x
  // costs far less.
  explicit Tridiagonal(const Matrix& a, const Matrix* x = nullptr);

  Tridiagonal(Vector diagonal, Vector off_diagonal, Matrix basis)
      : diagonal(std::move(diagonal)),
        off_diagonal(std::move(off_diagonal)),
        basis(std::move(basis)) {}

  // x = x inv(scale T + shift I), which must be positive definite.
  void solve(double scale, double shift, MatrixOut x) const;

  // How many eigenvalues are above this.
  Index count_above(double threshold) const;

  // Leaves the eigenvalues on the diagonal, descending, and the eigenvectors in the basis.
  void diagonalise();
};

}  // namespace fisherlda
