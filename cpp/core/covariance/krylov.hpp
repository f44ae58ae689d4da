// What can be had from products with a scatter alone, where its square is too large to factorise.
#pragma once

#include "core/covariance/covariance.hpp"

namespace fisherlda {

// Vectors are columns, each with a recurrence of its own, and this many advance together.
constexpr Index kSolvedAtOnce = 24;

// Whether solving for this many rows by iteration is the cheaper way.
bool plan_iteration(const Covariance& c, const Vector& inverse_std, Index rows);

// x inv(C), on the columns that have `inverse_std`, by conjugate gradients: in the space of a wide
// factor's rows, or else with C's diagonal as the preconditioner. Throws if they do not converge.
Matrix solve_iteratively(const Covariance& c, const Vector& inverse_std, const Matrix& x);

// x inv(S + shifts[a] I), one a below another, from one Krylov space. NaN for a shift that does not
// converge.
Matrix solve_shifts_iteratively(const Scatter& scatter, const Matrix& x, const Vector& shifts);

// Lanczos's quadrature, for a symmetric matrix M and each of some columns x.
//
// Once its vectors lose their orthogonality, rounding decides how far a number of steps has come.
// So where there is room it keeps them all, and the order of the rows cannot show in the result.
class Lanczos {
 public:
  // x'f(M)x is about the sum of weights f(nodes).
  struct Rule {
    Vector nodes, weights;
  };

  Lanczos(LinearMap map, Matrix x);

  void advance();
  Rule rule(Index column) const;

 private:
  bool keep_orthogonal(const Vector& lengths);  // of w; returns whether it changed them

  const LinearMap map_;
  Matrix v_, w_, product_;  // the last vectors, the next ones before scaling, and M v
  std::vector<Matrix> earlier_;
  std::vector<Vector> alphas_, betas_;
  double largest_ = 1;  // of the alphas
};

}  // namespace fisherlda
