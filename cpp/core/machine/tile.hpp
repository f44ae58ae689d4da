// The one register-tiled product behind scatter matrices, scores and kernel blocks.
#pragma once

#include "core/machine/simd.hpp"

namespace fisherlda {

// A tile is kTileRows x kTileVectors accumulators: as many as leave registers for the operands.
#if defined(__AVX512F__)
constexpr Index kTileRows = 8;
#elif defined(__AVX2__)
constexpr Index kTileRows = 4;
#elif defined(__aarch64__)
constexpr Index kTileRows = 6;
#else
constexpr Index kTileRows = 3;
#endif
constexpr Index kTileVectors = 3;

// The right operand is packed in strips of this many columns, one row after another.
template <class T>
constexpr Index kStrip = kTileVectors * simd::kLanes<T>;

constexpr Index kS = kStrip<double>;

// Memory that tiles prefetch as they go, `step` bytes for each unit of depth, so that reading the
// next rows overlaps with the arithmetic on these.
struct Lookahead {
  const void* base = nullptr;
  Index step = 0, offset = 0;

  // Spreads `bytes` from `base` over tiles whose depths add up to `depth`.
  static Lookahead over(const void* base, Index bytes, Index depth) {
    return {base, std::min<Index>(ceil_div(bytes, depth), 128), 0};
  }
};

// C(i, j) = sum over p < depth of a[i * a_row + p * a_step] * strip[p * kStrip + j],
// for i < rows and j < vectors * kLanes.
template <class T>
struct Tile {
  Index rows, vectors, depth;
  const T* a;
  Index a_row, a_step;
  const T* strip;
};

template <class T>
void set_tile(const Tile<T>& tile, T* c, Index c_row, Lookahead& ahead);

template <class T>
void add_tile(const Tile<T>& tile, double* c, Index c_row, Lookahead& ahead);

}  // namespace fisherlda
