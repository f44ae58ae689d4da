// From a block's scores to the class of each of its rows: the likeliest, or the cheapest.
#pragma once

#include "core/predict/block_scorer.hpp"
#include "core/predict/softmax.hpp"

namespace fisherlda {

// The highest and second highest score in each lane, and the class of the first.
template <class T>
struct Leaders {
  T *best, *second, *winner;
};

// Rows of results that `find_leaders` uses: a few classes' scores, and then the leaders.
constexpr Index kLeaderRows = kTileRows + 3;

// Goes through the classes a few at a time. `inspect(k, scores)` sees each class's scores first,
// and may lower them to keep it from leading.
template <class Block, class Inspect, class T = typename Block::Scalar>
Leaders<T> find_leaders(Block& b, const Inspect& inspect) {
  using namespace simd;
  const Index count = b.functions().count, lanes = b.lanes();
  T *const best = b.row(kTileRows), *const second = b.row(kTileRows + 1),
           *const winner = b.row(kTileRows + 2);
  std::fill(best, winner, -std::numeric_limits<T>::infinity());
  std::fill_n(winner, lanes, T(0));
  for (Index first = 0; first < count; first += kTileRows) {
    const Span classes{first, std::min(first + kTileRows, count)};
    b.evaluate(classes, b.row(0));
    for (Index k = first; k < classes.end; ++k) inspect(k, b.row(k - first));
    for (Index r = 0; r < lanes; r += Block::kW) {
      auto top = load(best + r), next = load(second + r), who = load(winner + r);
      for (Index k = first; k < classes.end; ++k) {
        const auto s = load(b.row(k - first) + r);
        if (Block::kSingle) next = max(next, min(s, top));
        who = s > top ? broadcast(T(k)) : who;
        top = max(s, top);
      }
      store(best + r, top), store(second + r, next), store(winner + r, who);
    }
  }
  return {best, second, winner};
}

template <class Block, class T = typename Block::Scalar>
const T* likeliest(Block& b) {
  const Leaders<T> leaders = find_leaders(b, [](Index, T*) {});
  if constexpr (Block::kSingle) {
    for (Index r = 0; r < b.lanes(); r += Block::kW) {
      const auto next = simd::load(leaders.second + r);
      b.recheck_unless_above(r, simd::load(leaders.best + r) - next,
                             b.screen().margin_error(b.centred(r), next));
    }
  }
  return leaders.winner;
}

// float32 may try costs up to this. The odds that it takes for zero then add less than the second
// to any gain.
constexpr double kLargestScreenedCost = 1e15, kLostGain = 1e-12;

// The class with the most gain, as in Costs. The block keeps kLeaderRows, and a row for each
// involved class. In float32 the model must be linear, so that all scores have one error bound.
template <class Block, class T = typename Block::Scalar>
const T* cheapest_by_pairs(Block& b, const Costs& costs) {
  using namespace simd;
  constexpr T kLowest = -std::numeric_limits<T>::infinity();
  const Index lanes = b.lanes(), slots = Index(costs.involved.size());
  const auto kept = [&](Index slot) { return b.row(kLeaderRows + slot); };
  Index next_slot = 0;
  const Leaders<T> plain = find_leaders(b, [&](Index k, T* scores) {
    if (next_slot == slots || costs.involved[next_slot] != k) return;
    std::copy_n(scores, lanes, kept(next_slot++));
    if (!costs.is_plain[k]) std::fill_n(scores, lanes, kLowest);
  });
  // Where every plain answer is impossible, the first of them stands for all.
  const Index first_plain =
      std::find(costs.is_plain.begin(), costs.is_plain.end(), true) - costs.is_plain.begin();
  const bool has_plain = first_plain < b.functions().count;
  for (Index r = 0; r < lanes; r += Block::kW) {
    const auto best = load(plain.best + r);
    auto top = best;
    for (Index slot = 0; slot < slots; ++slot) top = max(top, load(kept(slot) + r));
    for (Index slot = 0; slot < slots; ++slot)
      store(kept(slot) + r, odds_of(load(kept(slot) + r) - top));
    auto most = has_plain ? odds_of(best - top) : broadcast(kLowest);
    auto who = best > kLowest ? load(plain.winner + r) : broadcast(T(first_plain));

    // If each of the odds may be off by this share, so may each gain by that of its terms' sizes.
    // The winner is sure if the least that its gain can be is above the most that another's can.
    auto share = broadcast(T(0)), own_least = most, own_most = most, others_most = most;
    if constexpr (Block::kSingle) {
      const auto error = b.screen().margin_error(b.centred(r), best);
      share = simd::exp(error) - 1 + (T(costs.pairs.rows()) + 200) * T(kSingleEpsilon);
      own_least = has_plain ? most * (1 - share) : most;
      own_most = has_plain ? most * (1 + share) : most;
      others_most = best - load(plain.second + r) > error ? broadcast(kLowest) : own_most;
    }
    for (const Costs::Answer& answer : costs.answers) {
      auto gain = load(kept(answer.slot) + r), size = gain;
      for (const Costs::Term& term : answer.terms) {
        const auto odds = load(kept(term.slot) + r);
        gain -= T(term.excess) * odds;
        if (Block::kSingle) size += T(std::abs(term.excess)) * odds;
      }
      const auto j = broadcast(T(costs.involved[answer.slot]));
      const auto wins = (gain > most) | ((gain == most) & (j < who));
      if (Block::kSingle) {
        others_most = max(others_most, wins ? own_most : gain + share * size);
        own_least = wins ? gain - share * size : own_least;
        own_most = wins ? gain + share * size : own_most;
      }
      who = wins ? j : who;
      most = max(most, gain);
    }
    store(plain.winner + r, who);
    if constexpr (Block::kSingle)
      b.recheck_unless_above(r, own_least - others_most, broadcast(T(kLostGain)));
  }
  return plain.winner;
}

// From the probabilities in the block's first rows, and a matrix of costs.
inline const double* cheapest_by_matrix(BlockScorer<double>& b, const Matrix& costs) {
  using namespace simd;
  constexpr Index kAtOnce = 8;
  const Index count = costs.rows();
  double* const winner = b.row(count);
  for (Index r = 0; r < b.lanes(); r += kLanes<double>) {
    if (count > 256) checkpoint();
    auto least = broadcast(kInfinity), who = broadcast(0.0);
    const auto try_answers = [&](Index first, auto answers) {
      Vec<double> expected[answers] = {};
      for (Index k = 0; k < count; ++k) {
        const auto probability = load(b.row(k) + r);
        for (Index j = 0; j < answers; ++j) expected[j] += costs(k, first + j) * probability;
      }
      for (Index j = 0; j < answers; ++j) {
        who = expected[j] < least ? broadcast(double(first + j)) : who;
        least = min(expected[j], least);
      }
    };
    Index j = 0;
    for (; j + kAtOnce <= count; j += kAtOnce)
      try_answers(j, std::integral_constant<int, kAtOnce>());
    for (; j < count; ++j) try_answers(j, std::integral_constant<int, 1>());
    store(winner + r, who);
  }
  return winner;
}

}  // namespace fisherlda
