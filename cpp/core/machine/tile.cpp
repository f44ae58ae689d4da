#include "core/machine/tile.hpp"

#include <array>
#include <utility>

namespace fisherlda {
namespace {

using namespace simd;

template <class T>
FISHERLDA_INLINE void add_to(double* c, Vec<T> v) {
  if constexpr (std::is_same_v<T, double>) {
    store(c, load(c) + v);
  } else {
    HalfVec halves[2];
    std::memcpy(halves, &v, sizeof v);
    add_to<double>(c, widen(halves[0]));
    add_to<double>(c + kLanes<double>, widen(halves[1]));
  }
}

template <class T, class Out, bool Add, int Rows, int Vectors>
void multiply(const Tile<T>& tile, Out* c, Index c_row, Lookahead& ahead) {
  Vec<T> total[Rows][Vectors];
  FISHERLDA_UNROLL
  for (int i = 0; i < Rows; ++i) {
    FISHERLDA_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      total[i][v] = broadcast<T>(0);
      if (Add) prefetch(c + i * c_row + v * kLanes<T>);
    }
  }

  const T* a = tile.a;
  const T* const end = tile.strip + tile.depth * kStrip<T>;
  const Index a_row = tile.a_row, a_step = tile.a_step;
  Lookahead own = ahead;  // a copy, which stays in registers
  for (const T* strip = tile.strip; strip != end; strip += kStrip<T>, a += a_step) {
    own.advance<2>();
    Vec<T> b[Vectors];
    FISHERLDA_UNROLL
    for (int v = 0; v < Vectors; ++v) b[v] = load(strip + v * kLanes<T>);
    FISHERLDA_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Vec<T> factor = broadcast(a[i * a_row]);
      FISHERLDA_UNROLL
      for (int v = 0; v < Vectors; ++v) total[i][v] = simd::fma(factor, b[v], total[i][v]);
    }
  }
  ahead.offset += tile.depth * ahead.step;

  FISHERLDA_UNROLL
  for (int i = 0; i < Rows; ++i) {
    FISHERLDA_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      if constexpr (Add) {
        add_to<T>(c + i * c_row + v * kLanes<T>, total[i][v]);
      } else {
        store(c + i * c_row + v * kLanes<T>, total[i][v]);
      }
    }
  }
}

template <class T, class Out, bool Add, int... Shape>
constexpr auto every_shape(std::integer_sequence<int, Shape...>) {
  return std::array{&multiply<T, Out, Add, Shape / kTileVectors + 1, Shape % kTileVectors + 1>...};
}

template <class T, class Out, bool Add>
void dispatch(const Tile<T>& tile, Out* c, Index c_row, Lookahead& ahead) {
  static constexpr auto kShapes =
      every_shape<T, Out, Add>(std::make_integer_sequence<int, kTileRows * kTileVectors>());
  if (!ahead.base) ahead = {tile.strip, 0, 0};  // prefetching an unmapped page walks the tables
  kShapes[(tile.rows - 1) * kTileVectors + tile.vectors - 1](tile, c, c_row, ahead);
}

}  // namespace

template <class T>
void set_tile(const Tile<T>& tile, T* c, Index c_row, Lookahead& ahead) {
  dispatch<T, T, false>(tile, c, c_row, ahead);
}

template <class T>
void add_tile(const Tile<T>& tile, double* c, Index c_row, Lookahead& ahead) {
  dispatch<T, double, true>(tile, c, c_row, ahead);
}

template void set_tile(const Tile<float>&, float*, Index, Lookahead&);
template void set_tile(const Tile<double>&, double*, Index, Lookahead&);
template void add_tile(const Tile<float>&, double*, Index, Lookahead&);
template void add_tile(const Tile<double>&, double*, Index, Lookahead&);

}  // namespace fisherlda
