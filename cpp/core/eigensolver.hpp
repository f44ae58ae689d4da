// Eigen's symmetric decompositions, instantiated here alone.
#pragma once

#include "types.hpp"

namespace fisherlda {

struct Spectrum {
  Vector values;   // descending
  Matrix vectors;  // one to a row
};

// a v = value b v, with v'b v = 1. The solver reports success even where b is singular, so b must
// be known to be well conditioned. Without b it is the identity.
Spectrum eigenpairs(Matrix a, Matrix b = {});

// a = basis' T basis, for a symmetric tridiagonal T and orthonormal rows.
struct Tridiagonal {
  Vector diagonal, off_diagonal;
  Matrix basis;

  explicit Tridiagonal(Matrix a);

  // x = x inv(scale T + shift I), which must be positive definite.
  void solve(double scale, double shift, MatrixOut x) const;
};

}  // namespace fisherlda
