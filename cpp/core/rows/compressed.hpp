// A sparse matrix that owns its compressed rows, and its products with dense columns.
#pragma once

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/rows/rows.hpp"

namespace fisherlda {

struct Compressed {
  Indices starts = {0};
  Buffer<std::int32_t> places;
  Buffer<double> values;

  // Row i has size(i) cells, which fill(i, places, values) writes. Each is called once for a row.
  // Finding a size takes about `cost` steps.
  template <class Size, class Fill>
  static Compressed of(Index rows, Index cost, const Size& size, const Fill& fill);

  Index rows() const { return Index(starts.size()) - 1; }
  Index cells() const { return starts.back(); }
  Index size(Index i) const { return starts[i + 1] - starts[i]; }

  // Calls task(span) over the rows, in pieces with about as many cells each, where a cell costs
  // about as much as touching `cost` numbers.
  void by_cells(Index cost, const std::function<void(Span)>& task) const;

  Compressed chosen_rows(const Indices& chosen) const;
  // Its places ascend in each row.
  Compressed transposed(Index width) const;
  // out = diag(scales) this x, for rows of whole vectors. Null scales are ones.
  void multiply(const Matrix& x, Matrix& out, const double* scales = nullptr) const;
  Matrix times(const Matrix& x) const;
};

// The cells of rows whose storage is sparse.
Compressed copy_cells(const Rows& rows);

// Those in some columns, which are numbered in this order.
Compressed copy_cells(const Rows& rows, const Indices& columns);

template <class Size, class Fill>
Compressed Compressed::of(Index rows, Index cost, const Size& size, const Fill& fill) {
  Compressed m{Indices(rows + 1), {}, {}};
  parallel_rows(rows, cost, [&](Span some) {
    for (Index i = some.begin; i < some.end; ++i) m.starts[i + 1] = size(i);
  });
  for (Index i = 0; i < rows; ++i) m.starts[i + 1] += m.starts[i];
  m.places.resize(m.cells());
  m.values.resize(m.cells());
  m.by_cells(4, [&](Span some) {
    for (Index i = some.begin; i < some.end; ++i)
      fill(i, m.places.data() + m.starts[i], m.values.data() + m.starts[i]);
  });
  return m;
}

}  // namespace fisherlda
