// Functions of sparse rows, at a cost in step with their stored cells.
#pragma once

#include "core/predict/program.hpp"
#include "core/rows/rows.hpp"

namespace fisherlda {

// The weights of the linear functions and then of the factors, one row to a column of X. Rows are
// not centred, which would fill them; the centre's own products are subtracted instead.
struct SparseWeights {
  // Nothing if that would cost digits, as when a column is far from zero in every row.
  static std::optional<SparseWeights> of(const Functions<double>& f);

  // Writes the products of a row of `x`, in whole vectors.
  void multiply(const SparseRows& x, Index row, double* products) const;

  // The diagonal part of a group's form.
  double diagonal_form(const SparseRows& x, Index row, Index group) const;

  const Functions<double>* functions;
  Matrix by_column;
  Vector of_zero;        // the products for a row of zeros
  Vector forms_of_zero;  // the diagonal part of each group's form, likewise
};

}  // namespace fisherlda
