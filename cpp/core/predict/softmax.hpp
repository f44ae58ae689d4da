// The softmax: from scores to probabilities. Every scorer and every loss takes its odds from here.
#pragma once

#include "core/machine/simd.hpp"

namespace fisherlda {

// A score that is below the highest is taken to be at least this far below, so that its probability
// and log-probability are still lower once they are rounded to T. The largest is then the label's.
template <class T>
constexpr double kLeastGap = 16 * double(std::numeric_limits<T>::epsilon());

// exp(gap), for a score's gap below the highest. In float32 it is zero where it would be subnormal,
// and so slow.
template <class V>
FISHERLDA_INLINE V odds_of(V gap) {
  using T = std::decay_t<decltype(gap[0])>;
  constexpr T kLeast = std::is_same_v<T, float> ? -80 : -1000;
  return gap < kLeast ? simd::broadcast(T(0)) : simd::exp(simd::max(gap, simd::broadcast(kLeast)));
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
// their logarithms.
inline void softmax_row(double* scores, Index count, double least_gap, bool logarithm) {
  using namespace simd;
  const Index vectors = ceil_div(count, kW);
  std::fill(scores + count, scores + vectors * kW, -kInfinity);
  const auto score = [=](Index v) { return load(scores + v * kW); };
  const auto keep = [=](Index v, auto gap, auto odds) {
    store(scores + v * kW, logarithm ? gap : odds);
  };
  const double total = sum(softmax_lanes(vectors, least_gap, score, keep, true).total);
  const double scale = logarithm ? 1 : 1 / total, shift = logarithm ? -std::log(total) : 0;
  for (Index v = 0; v < vectors; ++v) store(scores + v * kW, score(v) * scale + shift);
}

}  // namespace fisherlda
