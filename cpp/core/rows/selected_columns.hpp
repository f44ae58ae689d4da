// Some of the columns of other rows, as each target of several has.
#pragma once

#include <optional>

#include "core/rows/compressed.hpp"

namespace fisherlda {

// Dense rows are still read where they lie. Sparse ones are copied, and stay sparse.
class SelectedColumns final : public Rows {
 public:
  // There must be a column. Sparse rows must be all those of their storage.
  SelectedColumns(const Rows& all, const Index* chosen, Index width);
  SelectedColumns(const SelectedColumns&) = delete;

  void read(Span rows, Span columns, double* out, Index out_row) const override;
  void prefetch(Span rows, Span columns) const override;
  InPlace in_place() const override;
  IntegerRows integers() const override;
  bool fits_single() const override { return all_.fits_single(); }
  const SparseRows* sparse() const override { return copy_ ? &*copy_ : all_.sparse(); }
  Vector float32_columns() const override;
  Index number(Index i) const override { return all_.number(i); }
  Index column_number(Index j) const override { return all_.column_number(chosen_[j]); }

 private:
  const Rows& all_;
  const Index* const chosen_;
  const bool is_run_;  // each follows the last
  std::optional<Compressed> cells_;
  std::optional<SparseRows> copy_;
};

}  // namespace fisherlda
