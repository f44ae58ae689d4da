// The inner loop of every product with sparse rows.
#pragma once

#include "core/machine/prefetch.hpp"

namespace fisherlda {

// out += the sum over `count` cells of values[c] times row columns[c] of m, whose rows are whole
// vectors.
inline void add_sparse_product(const double* values, const std::int32_t* columns, Index count,
                               const Matrix& m, double* out) {
  using namespace simd;
  constexpr Index kW = kLanes<double>, kAhead = 8;
  const Index width = m.cols();
  Index j = 0;
  const auto strips = [&](auto size) {
    constexpr Index vectors = decltype(size)::value;
    for (; j + vectors * kW <= width; j += vectors * kW) {
      const double* const base = m.data() + j;
      Vec<double> total[vectors];
      FISHERLDA_UNROLL
      for (Index v = 0; v < vectors; ++v) total[v] = load(out + j + v * kW);
      for (Index c = 0; c < count; ++c) {
        const double* const row = base + columns[c] * width;
        const double* const next = base + columns[std::min(c + kAhead, count - 1)] * width;
        const Vec<double> value = broadcast(values[c]);
        FISHERLDA_UNROLL
        for (Index v = 0; v < vectors; ++v) {
          if (v * kW % 8 == 0) prefetch(next + v * kW);
          total[v] = simd::fma(value, load(row + v * kW), total[v]);
        }
      }
      FISHERLDA_UNROLL
      for (Index v = 0; v < vectors; ++v) store(out + j + v * kW, total[v]);
    }
  };
  strips(std::integral_constant<Index, 8>());
  strips(std::integral_constant<Index, 5>());
  strips(std::integral_constant<Index, 3>());
  strips(std::integral_constant<Index, 2>());
  strips(std::integral_constant<Index, 1>());
}

}  // namespace fisherlda
