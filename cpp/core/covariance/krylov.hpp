// What can be had from products with a scatter alone, where its square is too large to factorise.
#pragma once

#include "core/covariance/covariance.hpp"

namespace fisherlda {

// Vectors are columns, each with a recurrence of its own, and this many advance together.
constexpr Index kSolvedAtOnce = 24;

// Whether solving for this many rows by iteration is the cheaper way.
bool plan_iteration(const Scatter& scatter, Index rows);

// x inv(C), on the columns that have `inverse_std`, by conjugate gradients with C's diagonal as the
// preconditioner. Throws if they do not converge.
Matrix solve_iteratively(const Covariance& c, const Vector& inverse_std, const Matrix& x);

// x inv(S + shifts[a] I), one a below another, from one Krylov space. NaN for a shift that does not
// converge.
Matrix solve_shifts_iteratively(const Scatter& scatter, const Matrix& x, const Vector& shifts);

// Lanczos's quadrature: for each row x, x'f(S)x is about the sum of weights f(nodes), with S
// standardised by `inverse_std`.
struct Quadrature {
  Matrix nodes, weights;
};
Quadrature quadrature(const Scatter& scatter, const Vector& inverse_std, const Matrix& x);

}  // namespace fisherlda
