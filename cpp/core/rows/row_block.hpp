// A block of rows, centred and transposed into strips so that each lane of a vector is one row.
#pragma once

#include "core/machine/memory.hpp"
#include "core/machine/tile.hpp"
#include "core/rows/rows.hpp"

namespace fisherlda {

// x - centre, subtracted in the wider type. Unless `Whole`, only `count` numbers are read.
template <bool Whole, class T, class In>
FISHERLDA_INLINE simd::Vec<T> centred_cells(const In* x, const T* centre, Index count) {
  using Wide = std::common_type_t<T, In>;
  constexpr Index kPart = simd::kLanes<Wide>;
  const auto part = [&](Index at) {
    return (Whole ? simd::load_as<Wide>(x + at)
                  : simd::load_first<Wide>(x + at, std::clamp<Index>(count - at, 0, kPart))) -
           simd::load_as<Wide>(centre + at);
  };
  if constexpr (kPart == simd::kLanes<T>) {
    return part(0);
  } else {
    return simd::narrow(part(0), part(kPart));
  }
}

template <class T>
class RowBlock {
  static constexpr Index kW = simd::kLanes<T>, kS = kStrip<T>;

 public:
  // `centre` is padded to whole vectors, and `capacity` is a multiple of kStrip.
  RowBlock(const Rows& rows, const T* centre, Index capacity)
      : rows_(rows),
        place_(rows.in_place()),
        centre_(centre),
        d_(rows.width),
        depth_(round_up(d_, kW)),
        capacity_(capacity),
        strips_(capacity * depth_),
        copy_(kW * depth_) {
    if (place_.by_column()) strips_.setZero();  // the padding, which only rows fill
  }

  // Lanes past the last row repeat it. Loading prefetches some of the next block, and returns the
  // rest for tiles, whose depths add up to `depth`, to prefetch.
  Lookahead load(Span span, Index depth) {
    Lookahead ahead;
    if (!place_.by_row() && !place_.by_column()) {
      staging_.resize(capacity_ * depth_);
      rows_.read(span, {0, d_}, staging_.data(), depth_);
      load_rows<double>(staging_.data(), depth_, span.size(), {staging_.data()});
      return ahead;
    }
    place_.visit([&](const auto* x) {
      x += span.begin * place_.row_step;
      if (!place_.by_row()) return load_columns(x, place_.column_step, span.size());
      const Index bytes = place_.packed(d_) ? capacity_ * place_.row_step * Index(sizeof *x) : 0;
      const Index loads = capacity_ * depth_ / kW, step = 3 * bytes / (8 * loads);
      load_rows(x, place_.row_step, span.size(), {x, step, bytes});
      ahead = Lookahead::over(x, bytes - step * loads, depth);
      ahead.offset = bytes + step * loads;
    });
    return ahead;
  }

  // Column j of row r is at lane(r)[j * kStrip].
  T* lane(Index r) { return strips_.data() + r / kS * kS * depth_ + r % kS; }

 private:
  // Writes a square whose i-th row is fetch(i), transposed.
  template <class Fetch>
  static FISHERLDA_INLINE void put_square(T* to, Lookahead& ahead, const Fetch& fetch) {
    simd::Square<T> square;
    FISHERLDA_UNROLL
    for (Index i = 0; i < kW; ++i) {
      ahead.advance<1>();
      square.packet[i] = fetch(i);
    }
    simd::transpose(square);
    FISHERLDA_UNROLL
    for (Index i = 0; i < kW; ++i) simd::store(to + i * kS, square.packet[i]);
  }

  // float64 rows outrun our own prefetching, so they are first read in the order in which they
  // lie, which the hardware can follow.
  template <class In>
  void load_rows(const In* x, Index x_row, Index count, Lookahead ahead) {
    const Index d = d_, depth = depth_, whole = d / kW * kW;
    const T* const centre = centre_;
    T* const copy = copy_.data();
    for (Index r = 0; r < count; r += kW) {
      T* const to = lane(r);
      const auto row = [&](Index i) { return x + std::min(r + i, count - 1) * x_row; };
      const auto tail = [&](Index i) {
        return centred_cells<false>(row(i) + whole, centre + whole, d - whole);
      };
      if constexpr (std::is_same_v<In, double>) {
        for (Index i = 0; i < kW; ++i) {
          for (Index j = 0; j < whole; j += kW) {
            simd::store(copy + i * depth + j, centred_cells<true>(row(i) + j, centre + j, kW));
          }
          if (whole < d) simd::store(copy + i * depth + whole, tail(i));
        }
        for (Index j = 0; j < d; j += kW) {
          put_square(to + j * kS, ahead, [&](Index i) { return simd::load(copy + i * depth + j); });
        }
      } else {
        for (Index j = 0; j < whole; j += kW) {
          put_square(to + j * kS, ahead,
                     [&](Index i) { return centred_cells<true>(row(i) + j, centre + j, kW); });
        }
        if (whole < d) put_square(to + whole * kS, ahead, tail);
      }
    }
  }

  template <class In>
  void load_columns(const In* x, Index x_column, Index count) {
    for (Index j = 0; j < d_; ++j, x += x_column) {
      T centre[kW];
      std::fill_n(centre, kW, centre_[j]);
      const Index ahead = j + 4 < d_ ? 4 * x_column : capacity_ - (j - (j + 4) % d_) * x_column;
      Index r = 0;
      for (; r + kW <= count; r += kW) {
        prefetch_run(x + r, ahead * Index(sizeof(In)), kW * Index(sizeof(In)));
        simd::store(lane(r) + j * kS, centred_cells<true>(x + r, centre, kW));
      }
      if (r == count) continue;
      In rest[kW];
      for (Index i = 0; i < kW; ++i) rest[i] = x[std::min(r + i, count - 1)];
      simd::store(lane(r) + j * kS, centred_cells<true>(rest, centre, kW));
    }
  }

  const Rows& rows_;
  const InPlace place_;
  const T* const centre_;
  const Index d_, depth_, capacity_;
  Buffer<T> strips_, copy_;
  Buffer<double> staging_;
};

}  // namespace fisherlda
