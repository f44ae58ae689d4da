// The one register-tiled product behind scatter matrices, scores and kernel blocks.
#pragma once

#include "core/machine/prefetch.hpp"

namespace fisherlda {

// A tile is kTileRows x kTileVectors accumulators: as many as leave registers for the operands.
// A strip must be a whole number of tiles' rows wide, in either type.
#if defined(__AVX512F__)
constexpr Index kTileRows = 8, kTileVectors = 3;
#elif defined(__AVX2__)
constexpr Index kTileRows = 4, kTileVectors = 3;
#elif defined(__aarch64__)
constexpr Index kTileRows = 4, kTileVectors = 6;
#else
constexpr Index kTileRows = 3, kTileVectors = 3;
#endif

// The right operand is packed in strips of this many columns, one row after another.
template <class T>
constexpr Index kStrip = kTileVectors * simd::kLanes<T>;

constexpr Index kS = kStrip<double>;
static_assert(kS % kTileRows == 0);

// C(i, j) = sum over p < depth of a[i * a_row + p * a_step] * strip[p * kStrip + j],
// for i < rows and j < vectors * kLanes.
template <class T>
struct Tile {
  Index rows, vectors, depth;
  const T* a;
  Index a_row, a_step;
  const T* strip;
};

// Each unit of depth is one turn of `ahead`.
template <class T>
void set_tile(const Tile<T>& tile, T* c, Index c_row, Lookahead& ahead);

template <class T>
void add_tile(const Tile<T>& tile, double* c, Index c_row, Lookahead& ahead);

}  // namespace fisherlda
