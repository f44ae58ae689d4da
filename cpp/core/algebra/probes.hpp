// Probes for estimates that must come out the same on every run and machine.
#pragma once

#include "core/machine/hash.hpp"
#include "core/machine/memory.hpp"

namespace fisherlda {

// Fixed pseudo-random numbers in [-1, 1). An entry depends on its row and column alone.
inline Matrix probes(Span rows, Index cols) {
  Matrix m = uninitialized(rows.size(), cols);
  for (Index i = 0; i < rows.size(); ++i) {
    const std::uint64_t seed = scrambled(std::uint64_t(rows.begin + i) + 1);
    for (Index j = 0; j < cols; ++j) {
      m(i, j) = double(std::int64_t(scrambled(seed + std::uint64_t(j)))) * 0x1p-63;
    }
  }
  return m;
}

inline Matrix random_signs(Index rows, Index cols) { return probes({0, rows}, cols).cwiseSign(); }

}  // namespace fisherlda
