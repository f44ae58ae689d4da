// One reduction of a scatter S that serves inv(keep S + shift I) for many keeps and shifts.
#pragma once

#include "core/algebra/tridiagonal.hpp"
#include "core/statistics/scatter.hpp"

namespace fisherlda {

// What is known of a scatter S before it is reduced.
struct ScatterExtent {
  double freedom;         // its degrees of freedom, by Kish's size
  double rank;            // if its rows depend on each other only as copies and through their means
  double most_fitted;     // no amount matters for which (1 - a) tr(S Q) is more
  bool has_rare_columns;  // as text has

  // Whether it is so large that Resolvents are estimates, for only some of the pairs.
  bool is_estimated(Index features) const;
};

constexpr Index kMostAmounts = 19;

// The traces and quadratic forms from which error_estimates.hpp judges each amount of shrinkage a.
// S (d x d) is the scatter standardised by `inverse_std`, and Q = inv((1 - a) S + a I). x has the
// standardised class means as rows, and g is the difference between the two that a pair names.
struct Resolvents {
  using Pairs = std::vector<std::pair<Index, Index>>;
  Resolvents(const Scatter& scatter, const Vector& inverse_std, const Matrix& x, Pairs pairs,
             const Vector& amounts, const ScatterExtent& extent);

  // From S in tridiagonal form, whose basis has been applied to the rows of x. With `of_factor`, S
  // is Z'Z, and it is Z Z' and the rows of x Z' that have been reduced.
  Resolvents(const Tridiagonal& t, bool of_factor, const Matrix& x, Pairs pairs,
             const Vector& amounts);

  // For one pair, where S = diag(values) - b'b and g = `length` b. It leaves the rank unknown.
  Resolvents(const Vector& values, const Vector& b, double length, const Vector& amounts);

  Pairs pairs;                  // those that were measured
  Vector traces;                // tr(S Q)
  Vector squared_traces;        // tr(S Q S Q)
  Matrix forms, squared_forms;  // g'Q g and g'Q S Q g, one row to a pair
  Index usable;                 // how many of the amounts, from the first, are accurate
  Index rank = 0;               // of S, if it is known
  bool leaves_span = false;     // some g has a part outside the span of S; false if unknown
  SharedMatrix row_products;    // Z Z', if S is the product Z'Z of a factor

 private:
  void by_reduction(const Tridiagonal& t, bool of_factor, const Matrix& x, const Vector& amounts);
  void by_quadrature(const Scatter& scatter, const Vector& inverse_std, const Matrix& x,
                     const Vector& amounts, const ScatterExtent& extent);
};

// The least shift that `shifted_solves` serves for. Below it the rank rule has to decide.
double least_shift(const Scatter& scatter, const Vector& variances);

// x inv(keeps[a] S + shifts[a] D), one a below another. D is diag(variances), or I if they are
// empty. The shifts must be positive. An iterative solve that does not converge gives NaN.
Matrix shifted_solves(const Scatter& scatter, const Vector& variances, const Matrix& x,
                      const Vector& keeps, const Vector& shifts);

}  // namespace fisherlda
