// What one row's scores become. They have room for whole vectors, and may be overwritten.
#pragma once

#include <utility>

#include "core/model/costs.hpp"
#include "core/predict/request.hpp"
#include "core/predict/softmax.hpp"

namespace fisherlda {

// The first class with the highest score. It fills the last vector with minus infinity.
template <class T>
FISHERLDA_INLINE Label first_highest(T* scores, Index count) {
  using namespace simd;
  const Index size = round_up(count, kLanes<T>);
  std::fill(scores + count, scores + size, -std::numeric_limits<T>::infinity());
  const T top = Eigen::Map<const VectorOf<T>>(scores, size).maxCoeff();
  Index k = 0;
  while (k + kLanes<T> < size && !any_reach(load(scores + k), broadcast(top))) k += kLanes<T>;
  while (k + 1 < count && scores[k] < top) ++k;
  return Label(k);
}

// The highest score of any class but k.
template <class T>
T highest_but(T* scores, Index count, Label k) {
  const T own = std::exchange(scores[k], -std::numeric_limits<T>::infinity());
  const T other = Eigen::Map<const VectorOf<T>>(scores, count).maxCoeff();
  scores[k] = own;
  return other;
}

// Whether class a comes before class b, best first.
template <class T>
auto by_score(const T* scores) {
  return [scores](Label a, Label b) {
    return scores[a] > scores[b] || (scores[a] == scores[b] && a < b);
  };
}

// Writes the k classes with the highest scores to `order`, best first. That has room for all.
template <class T>
void find_top(T* scores, Index count, Index k, Label* order);

// Writes `columns` values in the request's type.
template <class T>
void write_numbers(const Request& request, Index place, const T* values) {
  request.with_numbers(place, [&](auto* out) {
    using Out = std::decay_t<decltype(*out)>;
    for (Index k = 0, count = request.columns; k < count; ++k) out[k] = Out(values[k]);
  });
}

// Writes the classes in `order`, and their probabilities, which rounding must not let rise.
template <class T>
void write_top(const Request& request, Index place, const Label* order, const T* probabilities) {
  request.with_numbers(place, [&](auto* out) {
    for (Index c = 0; c < request.columns; ++c) {
      request.write_label(place * request.columns + c, order[c]);
      out[c] = std::decay_t<decltype(*out)>(probabilities[order[c]]);
      if (c > 0) out[c] = std::min(out[c], out[c - 1]);
    }
  });
}

// Adds what the null space gives a row to all its distances. `half` is the departure's function.
inline void add_departure(const Request& request, Index place, double half) {
  request.with_numbers(place, [&](auto* out) {
    for (Index k = 0; k < request.columns; ++k)
      out[k] = std::decay_t<decltype(*out)>(out[k] + std::max(-2 * half, 0.0));
  });
}

// Rounding must not let an earlier class's decision, which is at most `earlier`, draw level with
// that of the best.
template <class Out>
void keep_ahead(Out& best, double earlier) {
  if (best == Out(earlier)) best = std::nextafter(best, std::numeric_limits<Out>::infinity());
}

// Answers any request that goes by the scores. Decisions have `common` added to them, and `order`
// has room for every class.
void write_scores(const Request& request, Index place, const Costs& costs, double* scores,
                  Index count, Label* order, double common = 0);

}  // namespace fisherlda
