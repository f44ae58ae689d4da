// One reduction of a scatter S that serves inv(keep S + shift I) for many keeps and shifts.
#pragma once

#include "core/statistics/scatter.hpp"

namespace fisherlda {

// With S standardised by `units`, Q = inv((1 - a) S + a I) for each of `amounts`, and g the
// difference between two rows of x.
struct Resolvents {
  using Pairs = std::vector<std::pair<Index, Index>>;
  Resolvents(const Scatter& scatter, const Vector& units, const Matrix& x, Pairs pairs,
             const Vector& amounts);

  Pairs pairs;                  // those that were measured
  Vector traces;                // tr(S Q)
  Vector squared_traces;        // tr(S Q S Q)
  Matrix forms, squared_forms;  // g'Q g and g'Q S Q g, one row to a pair
  SharedMatrix row_products;    // Z Z', if S is the product Z'Z of a factor
};

// x inv(keeps[a] S + shifts[a] I), one a below another. The shifts must be positive.
Matrix shifted_solves(const Scatter& scatter, const Matrix& x, const Vector& keeps,
                      const Vector& shifts);

}  // namespace fisherlda
