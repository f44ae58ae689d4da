// The product a b' in float32 or float64, where b is packed once and meets many blocks a.
#pragma once

#include "core/machine/memory.hpp"
#include "core/machine/tile.hpp"

namespace fisherlda {

// A whole number of strips, in either type and on every instruction set.
constexpr Index kPackedRows = 48;
static_assert(kPackedRows % kStrip<float> == 0 && kPackedRows % kStrip<double> == 0);

template <class T>
class PackedRows {
 public:
  PackedRows(Index count, Index depth);

  // Stores the rows of b from `first`, a multiple of kPackedRows. Threads may store different ones.
  void set(Index first, const Matrix& rows);

  // out[i * out_row + j] = a[i] . b[j], on one thread.
  template <class Out>
  void multiply(const Matrix& a, Out* out, Index out_row) const;

 private:
  Index count_, depth_;
  Buffer<T> strips_;
};

}  // namespace fisherlda
