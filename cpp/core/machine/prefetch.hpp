// Asking for memory before it is read. A prefetch never faults, so its address may lie outside any
// array.
#pragma once

#include "core/machine/simd.hpp"

namespace fisherlda {

constexpr Index kCacheLine = 64;

FISHERLDA_INLINE void prefetch(const void* base, Index bytes = 0) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) +
                                                   static_cast<std::uintptr_t>(bytes)));
}

// The `size` bytes that start `bytes` from `base`.
FISHERLDA_INLINE void prefetch_run(const void* base, Index bytes, Index size) {
  for (Index b = 0; b < size; b += kCacheLine) prefetch(base, bytes + b);
}

// Memory that a loop prefetches as it goes, `step` bytes at each turn, so that reading the next
// rows overlaps with the arithmetic on these.
struct Lookahead {
  const void* base = nullptr;
  Index step = 0, offset = 0;

  // Spreads `bytes` from `base` over so many turns.
  static Lookahead over(const void* base, Index bytes, Index turns) {
    return {base, std::min(ceil_div(bytes, turns), 2 * kCacheLine), 0};
  }

  // One turn, for a step of at most so many cache lines.
  template <Index Lines>
  FISHERLDA_INLINE void advance() {
    FISHERLDA_UNROLL
    for (Index line = 0; line < Lines; ++line) prefetch(base, offset + line * kCacheLine);
    offset += step;
  }
};

}  // namespace fisherlda
