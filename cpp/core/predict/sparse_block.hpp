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

  const Functions<double>* functions;
  Matrix by_column;
  Vector of_zero;        // the products for a row of zeros
  Vector forms_of_zero;  // the diagonal part of each group's form, likewise
};

class SparseBlock {
 public:
  SparseBlock(const Rows& rows, const SparseWeights& weights)
      : rows_(rows), x_(*rows.sparse()), w_(weights) {}

  void load(Span span);

  // As BlockScorer's, for the functions' own `linear` or `factors`.
  void multiply(const Affine<double>& f, Span outputs, double* out, Index out_row,
                Index lanes) const;
  void diagonal_form(Index group, double* out) const;

 private:
  const Rows& rows_;
  const SparseRows& x_;
  const SparseWeights& w_;
  Span span_{};
  Matrix products_;  // one row to a row of X
};

}  // namespace fisherlda
