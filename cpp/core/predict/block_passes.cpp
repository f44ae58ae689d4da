// What a block's scores become, where each lane of a vector is a row.
#include "core/predict/labels.hpp"
#include "core/predict/passes.hpp"
#include "core/predict/row_functions.hpp"
#include "core/predict/row_outputs.hpp"

namespace fisherlda {
namespace {

using namespace simd;

template <class Block>
void write_labels(Block& b, const typename Block::Scalar* winners) {
  const Request request = b.job().request;  // a copy, which writing cannot change
  const Index* const places = b.job().places;
  for (Index i = b.span().begin, end = b.span().end; i < end; ++i)
    request.write_label(places ? places[i] : i, Label(*winners++));
}

template <class Block>
void write_results(Block& b) {
  const Request& request = b.job().request;
  if constexpr (Block::kSingle) {
    b.write(request.columns, static_cast<float*>(request.numbers));
  } else {
    request.with_numbers(0, [&](auto* out) { b.write(request.columns, out); });
  }
}

// For the rows from lane r, leaves each class's odds against the highest, or without `Odds` the
// logarithm of them.
template <bool Odds, class Block>
auto exponentiate(Block& b, Index r, double least_gap) {
  return softmax_lanes(
      b.functions().count, least_gap, [&](Index k) { return load(b.row(k) + r); },
      [&](Index k, auto gap, auto odds) { store(b.row(k) + r, Odds ? odds : gap); });
}

template <class Block>
void to_probabilities(Block& b, double least_gap) {
  const Index count = b.functions().count;
  for (Index r = 0; r < b.lanes(); r += Block::kW) {
    const auto s = exponentiate<true>(b, r, least_gap);
    const auto scale = 1 / s.total;
    for (Index k = 0; k < count; ++k) store(b.row(k) + r, load(b.row(k) + r) * scale);
    if constexpr (Block::kSingle) {
      // The likeliest class must be sure too, so that it is the label.
      b.recheck_unless_above(r, s.top - s.second, b.screen().margin_error(b.centred(r), s.second));
      b.recheck_unless_above(r, broadcast(Screen::kProbabilityError),
                             b.screen().probability_error(b.centred(r), s.top, s.total));
    }
  }
}

template <class Block>
void probabilities(Block& b, double least_gap) {
  b.evaluate({0, b.functions().count}, b.row(0));
  to_probabilities(b, least_gap);
}

using Exact = BlockScorer<double>;

// A probability within `resolution` of one is written as one, so its logarithm is zero.
void log_probabilities(Exact& b, double resolution, double least_gap) {
  const Index count = b.functions().count;
  b.evaluate({0, count}, b.row(0));
  for (Index r = 0; r < b.lanes(); r += Exact::kW) {
    const auto total = exponentiate<false>(b, r, least_gap).total;
    const auto norm = simd::log(total - 1 < resolution ? broadcast(1.0) : total);
    for (Index k = 0; k < count; ++k) store(b.row(k) + r, load(b.row(k) + r) - norm);
  }
}

void write_decisions(Exact& b) {
  const Index count = b.functions().count;
  const bool common = adds_common(b.job());
  b.evaluate({0, count}, b.row(0));
  if (count == 2) {
    for (Index r = 0; r < b.lanes(); ++r) b.row(0)[r] = b.row(1)[r] - b.row(0)[r];
    return write_results(b);
  }
  double *const shared = b.row(count), *const winner = b.row(count + 1),
                *const earlier = b.row(count + 2);
  if (common) b.evaluate({count, count + 1}, shared);
  for (Index r = 0; r < b.lanes(); r += Exact::kW) {
    auto top = broadcast(-kInfinity), before = top, who = broadcast(0.0);
    const auto added = common ? load(shared + r) : who;
    for (Index k = 0; k < count; ++k) {
      const auto s = load(b.row(k) + r);
      who = s > top ? broadcast(double(k)) : who;
      before = s > top ? top : before;
      top = max(s, top);
      store(b.row(k) + r, s + added);
    }
    store(winner + r, who);
    store(earlier + r, before + added);
  }
  write_results(b);
  for (Index r = 0; r < b.span().size(); ++r) {
    b.job().request.with_numbers(b.place(r),
                                 [&](auto* out) { keep_ahead(out[Index(winner[r])], earlier[r]); });
  }
}

// Works out the distances of class k again, from x less its mean, where they lost their digits.
void recompute_cancelled(Exact& b, const Distances& m, Index k) {
  Vector scratch;
  for (Index r = 0; r < b.span().size(); ++r) {
    if (!has_cancelled(m.halves, k, b.row(k)[r], b.shared_form()[r])) continue;
    scratch.resize(distance_scratch_size(m.halves));
    b.row(k)[r] = distance_from_mean(m, b.job().rows, b.span().begin + r, k, scratch.data());
  }
}

// Leaves the squared distances, and returns the least.
template <class Block, class T = typename Block::Scalar>
T* distances(Block& b, const Distances& m) {
  const Functions<T>& f = b.functions();
  const Index lanes = b.lanes();
  b.evaluate({0, f.count}, b.row(0));
  T* const least = b.row(f.count);
  std::fill_n(least, lanes, std::numeric_limits<T>::infinity());
  for (Index k = 0; k < f.count; ++k) {
    T* const q = b.row(k);
    if (m.scales[k] == 0) {
      std::fill_n(q, lanes, std::numeric_limits<T>::infinity());
      continue;
    }
    for (Index r = 0; r < lanes; r += Block::kW) store(q + r, T(-2 * m.scales[k]) * load(q + r));
    if constexpr (!Block::kSingle) {
      if (f.has_weights()) recompute_cancelled(b, m, k);
    }
    for (Index r = 0; r < lanes; r += Block::kW) {
      store(q + r, max(load(q + r), broadcast(T(0))));
      store(least + r, min(load(q + r), load(least + r)));
    }
  }
  if constexpr (Block::kSingle) {
    for (Index r = 0; r < lanes; r += Block::kW) {
      const auto form = load(b.shared_form() + r);
      b.recheck_unless_above(r, Screen::kDistanceError * load(least + r),
                             b.screen().likely_error(b.centred(r), form, form));
    }
  }
  return least;
}

// The block keeps the scores after the probabilities. Each row's are gathered, as choosing among
// them takes work across the classes.
void write_tops(Exact& b) {
  const Request& request = b.job().request;
  const Index count = b.functions().count, k = request.columns;
  b.evaluate({0, count}, b.row(0));
  std::copy(b.row(0), b.row(count), b.row(count));
  to_probabilities(b, least_gap_of(request.single));
  Vector own(padded(count));
  std::vector<Label> order(count);
  for (Index r = 0; r < b.span().size(); ++r) {
    if (!b.is_finite(r)) continue;
    for (Index c = 0; c < count; ++c) own[c] = b.row(count + c)[r];
    find_top(own.data(), count, k, order.data());
    for (Index c = 0; c < k; ++c) own[order[c]] = b.row(order[c])[r];
    write_top(request, b.place(r), order.data(), own.data());
  }
}

// The outputs that only float64 gives.
void answer_exactly(Exact& b) {
  const Request& request = b.job().request;
  switch (request.output) {
    case Output::labels:
      probabilities(b, 0);
      return write_labels(b, cheapest_by_matrix(b, b.job().program.costs.matrix));
    case Output::decisions:
      return write_decisions(b);
    case Output::top:
      return write_tops(b);
    case Output::departures:
      b.evaluate({0, 1}, b.row(0));
      for (Index r = 0; r < b.span().size(); ++r) add_departure(request, b.place(r), b.row(0)[r]);
      return;
    case Output::log_probabilities:
      log_probabilities(b, (request.single ? kSingleEpsilon : kEpsilon) / 2,
                        least_gap_of(request.single));
      return write_results(b);
    default:
      b.evaluate({0, b.functions().count}, b.row(0));
      write_results(b);
  }
}

// Labels without a matrix of costs need only the leading classes' scores at any one time.
bool follows_leaders(const ScoringJob& job) {
  return job.request.output == Output::labels && job.program.costs.matrix.size() == 0;
}

template <class T>
struct LanePass : BlockScorer<T> {
  using BlockScorer<T>::BlockScorer;

  void score(Span span, Indices& left_over) {
    BlockScorer<T>& b = *this;
    const Request& request = b.job().request;
    const Program& program = b.job().program;
    b.load_block(span);
    if (follows_leaders(b.job())) {
      write_labels(b, program.costs ? cheapest_by_pairs(b, program.costs) : likeliest(b));
    } else if (request.output == Output::probabilities) {
      probabilities(b, least_gap_of(request.single));
      write_results(b);
    } else if (request.wants_distances()) {
      const T* const least = distances(b, *program.distances);
      if (request.output == Output::novelty) std::copy_n(least, b.lanes(), b.row(0));
      write_results(b);
    } else if constexpr (!BlockScorer<T>::kSingle) {
      answer_exactly(b);
    }
    b.list_left_over(left_over);
  }
};

template <class T>
Indices lane_pass(const ScoringJob& job, const Functions<T>& f, const Screen* screen,
                  const SparseWeights* sparse) {
  const Index kept = follows_leaders(job) ? kLeaderRows + Index(job.program.costs.involved.size())
                                          : (job.request.output == Output::top ? 2 : 1) * f.count;
  return score_blocks(
      job, threads_for_rows(job, kStrip<T>), kStrip<T>, BlockScorer<T>::most_rows(job),
      [&](Index block) { return LanePass<T>(job, f, screen, sparse, block, kept); });
}

}  // namespace

Indices score_in_lanes(const ScoringJob& job) {
  return lane_pass(job, job.functions, nullptr, nullptr);
}

Indices score_in_lanes(const ScoringJob& job, const Screen& screen) {
  return lane_pass(job, screen.functions, &screen, nullptr);
}

Indices score_in_lanes(const ScoringJob& job, const SparseWeights& weights) {
  return lane_pass(job, job.functions, nullptr, &weights);
}

}  // namespace fisherlda
