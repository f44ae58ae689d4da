// The softmax: from scores to probabilities. A class's odds are exp(its score less the highest).
#pragma once

#include "core/machine/simd.hpp"

namespace fisherlda {

// A score that is below the highest is taken to be at least this far below, so that its probability
// and log-probability are still lower once they are rounded to T. The largest is then the label's.
template <class T>
constexpr double kLeastGap = 16 * double(std::numeric_limits<T>::epsilon());

inline double least_gap_of(bool single) { return single ? kLeastGap<float> : kLeastGap<double>; }

// exp(gap), for a score's gap below the highest, so at most zero. With no other range to cover, it
// takes a third of the time of a general exp: 2^n exp(r), for the nearest integer n, and Taylor's
// series. The power comes in two steps, so that the result may be subnormal.
FISHERLDA_INLINE simd::Vec<double> odds_of(simd::Vec<double> gap) {
  using namespace simd;
  constexpr double kRounder = 0x1.8p52 + 512, kLog2High = 0x1.62e42feep-1,
                   kLog2Low = 0x1.a39ef35793c76p-33;
  const Vec<double> shifted = gap * 1.4426950408889634 + kRounder, n = shifted - kRounder;
  const Vec<double> r = (gap - n * kLog2High) - n * kLog2Low;
  Vec<double> series = broadcast(1 / 6227020800.0);
  FISHERLDA_UNROLL
  for (const double factorial :
       {479001600, 39916800, 3628800, 362880, 40320, 5040, 720, 120, 24, 6, 2, 1, 1})
    series = simd::fma(series, r, broadcast(1 / factorial));
  using Bits = std::uint64_t __attribute__((vector_size(sizeof(Vec<double>))));
  return (gap > -750 ? Vec<double>(Bits(series) + (Bits(shifted) << 52)) : Vec<double>{}) *
         0x1p-512;
}

// In float32 it is zero where it would be subnormal, and so slow.
FISHERLDA_INLINE simd::Vec<float> odds_of(simd::Vec<float> gap) {
  using namespace simd;
  constexpr float kRounder = 0x1.8p23f, kLog2High = 0.693359375f, kLog2Low = -2.12194440e-4f;
  const Vec<float> shifted = gap * 1.44269504f + kRounder, n = shifted - kRounder;
  const Vec<float> r = (gap - n * kLog2High) - n * kLog2Low;
  Vec<float> series = broadcast(1.f / 720);
  FISHERLDA_UNROLL
  for (const float term : {1.f / 120, 1.f / 24, 1.f / 6, 0.5f, 1.f, 1.f})
    series = simd::fma(series, r, broadcast(term));
  using Bits = std::uint32_t __attribute__((vector_size(sizeof(Vec<float>))));
  return gap < -80 ? Vec<float>{} : Vec<float>(Bits(series) + (Bits(shifted) << 23));
}

// Each lane of a vector is a softmax of its own.
template <class V>
struct SoftmaxSums {
  V top, second;  // the two highest scores; `second` only in float32, which has close calls
  V total;        // the sum of the odds against the highest
};

// score(k) gives the k-th of `count` vectors of scores. Calls keep(k, gap, odds) for each, where a
// gap below `top` that is not zero is at least `least_gap`. With `across_lanes` all the lanes
// have one `top`, as the parts of one softmax.
template <class Score, class Keep>
FISHERLDA_INLINE auto softmax_lanes(Index count, double least_gap, const Score& score,
                                    const Keep& keep, bool across_lanes = false) {
  using namespace simd;
  using V = decltype(score(0));
  using T = std::decay_t<decltype(score(0)[0])>;
  SoftmaxSums<V> s{score(0), broadcast(-std::numeric_limits<T>::infinity()), broadcast(T(0))};
  for (Index k = 1; k < count; ++k) {
    const V own = score(k);
    if (std::is_same_v<T, float>) s.second = max(s.second, min(own, s.top));
    s.top = max(s.top, own);
  }
  if (across_lanes) s.top = broadcast(highest(s.top));
  for (Index k = 0; k < count; ++k) {
    V gap = score(k) - s.top;
    gap = gap < 0 ? min(gap, broadcast(T(-least_gap))) : gap;
    const V odds = odds_of(gap);
    s.total += odds;
    keep(k, gap, odds);
  }
  return s;
}

// One row of `count` scores, with room for whole vectors. In place they become probabilities, or
// their logarithms. Returns the sum of the odds against the highest.
//
// A probability within `resolution` of one will be written as one, so its logarithm is zero.
template <class T>
T softmax_row(T* scores, Index count, double least_gap, bool logarithm, double resolution = 0) {
  using namespace simd;
  constexpr Index kW = kLanes<T>;
  const Index vectors = ceil_div(count, kW);
  std::fill(scores + count, scores + vectors * kW, -std::numeric_limits<T>::infinity());
  const auto score = [=](Index v) { return load(scores + v * kW); };
  const auto keep = [=](Index v, auto gap, auto odds) {
    store(scores + v * kW, logarithm ? gap : odds);
  };
  const T total = sum(softmax_lanes(vectors, least_gap, score, keep, true).total);
  const T scale = logarithm ? 1 : 1 / total,
          shift = logarithm && !(total - 1 < resolution) ? -std::log(total) : 0;
  for (Index v = 0; v < vectors; ++v) store(scores + v * kW, score(v) * scale + shift);
  return total;
}

}  // namespace fisherlda
