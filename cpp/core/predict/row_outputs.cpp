#include "core/predict/row_outputs.hpp"

#include <numeric>

namespace fisherlda {
namespace {

constexpr Index kGroups = 16;

// For up to kGroups classes, which ascend. A class's place is the number that come before it, which
// takes no branch.
template <class T>
void sort_by_counting(const T* scores, Label* order, Index count) {
  Label given[kGroups];
  T own[kGroups];
  for (Index i = 0; i < count; ++i) own[i] = scores[given[i] = order[i]];
  for (Index i = 0; i < count; ++i) {
    Index place = 0;
    for (Index j = 0; j < count; ++j) place += (own[j] > own[i]) | ((own[j] == own[i]) & (j < i));
    order[place] = given[i];
  }
}

void write_row_decisions(const Request& request, Index place, double* scores, Index count,
                         double common) {
  if (count == 2) {
    scores[0] = scores[1] - scores[0];
    return write_numbers(request, place, scores);
  }
  const Label best = first_highest(scores, count);
  Eigen::Map<Vector> decisions(scores, count);
  decisions.array() += common;
  write_numbers(request, place, scores);
  if (best == 0) return;
  const double earlier = decisions.head(best).maxCoeff();
  request.with_numbers(place, [&](auto* out) { keep_ahead(out[best], earlier); });
}

}  // namespace

// The classes are dealt into at least k groups, whose k-th highest maximum no chosen score is
// below. Few classes reach that, and only those are sorted.
template <class T>
void find_top(T* scores, Index count, Index k, Label* order) {
  using namespace simd;
  constexpr Index kW = kLanes<T>;
  Index found = count;
  if (4 * k > 3 * kGroups || count < 2 * kGroups) {
    std::iota(order, order + count, 0);
  } else {
    using Groups = Eigen::Array<T, kGroups, 1>;
    Groups maxima = Eigen::Map<const Groups>(scores);
    for (Index c = kGroups; c + kGroups <= count; c += kGroups)
      maxima = maxima.max(Eigen::Map<const Groups>(scores + c));
    T least = maxima.maxCoeff();
    for (Index i = 1; i < k; ++i) {
      maxima = (maxima < least).select(maxima, -std::numeric_limits<T>::infinity());
      least = maxima.maxCoeff();
    }
    found = 0;
    for (Index first = 0; first < count; first += kW) {
      if (first + kW <= count && !any_reach(load(scores + first), broadcast(least))) continue;
      for (Index c = first; c < std::min(first + kW, count); ++c) {
        order[found] = Label(c);
        found += scores[c] >= least;
      }
    }
  }
  if (found <= kGroups) return sort_by_counting(scores, order, found);
  std::nth_element(order, order + k - 1, order + found, by_score(scores));
  std::sort(order, order + k - 1, by_score(scores));
}

template void find_top(float*, Index, Index, Label*);
template void find_top(double*, Index, Index, Label*);

void write_scores(const Request& request, Index place, const Costs& costs, double* scores,
                  Index count, Label* order, double common) {
  const double least_gap = least_gap_of(request.single);
  switch (request.output) {
    case Output::labels:
      return request.write_label(
          place, costs ? costs.decide(scores, count) : first_highest(scores, count));
    case Output::decisions:
      return write_row_decisions(request, place, scores, count, common);
    case Output::top:
      find_top(scores, count, request.columns, order);
      softmax_row(scores, count, least_gap, false);
      return write_top(request, place, order, scores);
    default:
      softmax_row(scores, count, least_gap, request.output == Output::log_probabilities,
                  (request.single ? kSingleEpsilon : kEpsilon) / 2);
      write_numbers(request, place, scores);
  }
}

}  // namespace fisherlda
