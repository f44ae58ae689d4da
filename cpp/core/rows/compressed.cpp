#include "core/rows/compressed.hpp"

#include <array>
#include <utility>

#include "core/machine/prefetch.hpp"

namespace fisherlda {
namespace {

using namespace simd;

// The most vectors of a row whose totals are kept in registers.
constexpr Index kMostTotals = kW == 2 ? 12 : 6;

// Fetching ahead runs on into the next rows, since most rows of text's transpose have a few cells.
template <Index Vectors>
void multiply_cells(const Compressed& m, Span rows, const double* x, Index width, double* out,
                    const double* scales) {
  constexpr Index kAhead = 8;
  const std::int32_t* const places = m.places.data();
  const double* const values = m.values.data();
  const Index last = m.cells() - 1;
  for (Index i = rows.begin, c = m.starts[i]; i < rows.end; ++i) {
    Vec<double> total[Vectors] = {};
    for (const Index end = m.starts[i + 1]; c < end; ++c) {
      const double* const row = x + places[c] * width;
      const double* const soon = x + places[std::min(c + kAhead, last)] * width;
      const Vec<double> value = broadcast(values[c]);
      FISHERLDA_UNROLL
      for (Index v = 0; v < Vectors; ++v) {
        if (v * kW % 8 == 0) prefetch(soon + v * kW);
        total[v] = simd::fma(value, load(row + v * kW), total[v]);
      }
    }
    const double scale = scales ? scales[i] : 1;
    FISHERLDA_UNROLL
    for (Index v = 0; v < Vectors; ++v) store(out + i * width + v * kW, scale * total[v]);
  }
}

template <Index... Fewer>
constexpr auto cell_kernels(std::integer_sequence<Index, Fewer...>) {
  return std::array{&multiply_cells<Fewer + 1>...};
}

Span cells_of(const Rows& rows, const SparseRows& x, Index i) {
  const Index row = rows.number(i);
  return {x.starts[row], x.starts[row + 1]};
}

}  // namespace

void Compressed::by_cells(Index cost, const std::function<void(Span)>& task) const {
  constexpr Index kCellsInARow = 4;  // what starting and ending one costs
  const Index total = cells() + kCellsInARow * rows();
  const Index step = std::max(ceil_div(1 << 16, cost), ceil_div(total, 256));
  const auto first_row = [&](Index p) {
    const auto is_before = [&](const Index& start) {
      return start + kCellsInARow * (&start - starts.data()) < p * step;
    };
    return std::partition_point(starts.begin(), starts.end() - 1, is_before) - starts.begin();
  };
  parallel_for(ceil_div(total, step), [&](Index p) { task({first_row(p), first_row(p + 1)}); });
}

Compressed Compressed::chosen_rows(const Indices& chosen) const {
  const auto own_size = [&](Index i) { return size(chosen[i]); };
  return of(Index(chosen.size()), 4, own_size,
            [&](Index i, std::int32_t* to_places, double* to_values) {
              std::copy_n(places.data() + starts[chosen[i]], own_size(i), to_places);
              std::copy_n(values.data() + starts[chosen[i]], own_size(i), to_values);
            });
}

// Each thread counts the cells that its rows have in each column, and then writes them after those
// of the threads before it.
Compressed Compressed::transposed(Index width) const {
  const Index parts =
      std::clamp<Index>(cells() / std::max<Index>(width, 1 << 14), 1, available_threads());
  const Index step = ceil_div(rows(), parts);
  MatrixOf<std::int32_t> before(parts, width);
  parallel_for(parts, [&](Index p) {
    const Span some = piece(p, step, rows());
    before.row(p).setZero();
    for (Index c = starts[some.begin]; c < starts[some.end]; ++c) ++before(p, places[c]);
  });
  const auto size = [&](Index j) {
    std::int32_t total = 0;
    for (Index p = 0; p < parts; ++p) total += std::exchange(before(p, j), total);
    return total;
  };
  Compressed t = of(width, parts, size, [](Index, std::int32_t*, double*) {});
  parallel_for(parts, [&](Index p) {
    const Span some = piece(p, step, rows());
    for (Index i = some.begin; i < some.end; ++i) {
      for (Index c = starts[i]; c < starts[i + 1]; ++c) {
        const Index to = t.starts[places[c]] + before(p, places[c])++;
        t.places[to] = std::int32_t(i);
        t.values[to] = values[c];
      }
    }
  });
  return t;
}

void Compressed::multiply(const Matrix& x, Matrix& out, const double* scales) const {
  static constexpr auto kKernels = cell_kernels(std::make_integer_sequence<Index, kMostTotals>());
  const Index width = x.cols();
  if (out.rows() != rows() || out.cols() != width) out = uninitialized(rows(), width);
  by_cells(width, [&](Span some) {
    for (Index j = 0; j < width; j += kMostTotals * kW) {
      kKernels[std::min((width - j) / kW, kMostTotals) - 1](*this, some, x.data() + j, width,
                                                            out.data() + j, scales);
    }
  });
}

Matrix Compressed::times(const Matrix& x) const {
  Matrix out;
  multiply(x, out);
  return out;
}

Compressed copy_cells(const Rows& rows) {
  const SparseRows& x = *rows.sparse();
  const auto size = [&](Index i) { return cells_of(rows, x, i).size(); };
  return Compressed::of(rows.count, 4, size, [&](Index i, std::int32_t* places, double* values) {
    const Span own = cells_of(rows, x, i);
    std::copy_n(x.columns + own.begin, own.size(), places);
    std::copy_n(x.values + own.begin, own.size(), values);
  });
}

Compressed copy_cells(const Rows& rows, const Indices& columns) {
  const SparseRows& x = *rows.sparse();
  std::vector<std::int32_t> numbers(rows.width, -1);
  for (std::size_t j = 0; j < columns.size(); ++j) numbers[columns[j]] = std::int32_t(j);
  const auto size = [&](Index i) {
    const Span own = cells_of(rows, x, i);
    return std::count_if(x.columns + own.begin, x.columns + own.end,
                         [&](Index j) { return numbers[j] >= 0; });
  };
  const auto fill = [&](Index i, std::int32_t* places, double* values) {
    const Span own = cells_of(rows, x, i);
    for (Index c = own.begin; c < own.end; ++c) {
      if (numbers[x.columns[c]] >= 0) *places++ = numbers[x.columns[c]], *values++ = x.values[c];
    }
  };
  Compressed kept = Compressed::of(rows.count, 64, size, fill);
  if (std::is_sorted(columns.begin(), columns.end())) return kept;
  return kept.transposed(Index(columns.size())).transposed(rows.count);
}

}  // namespace fisherlda
