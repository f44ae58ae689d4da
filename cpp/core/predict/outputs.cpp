// What a block's scores become: labels, probabilities, decisions, distances and the likeliest few.
#include "core/machine/plans.hpp"
#include "core/predict/labels.hpp"
#include "core/predict/predictor.hpp"
#include "core/predict/row_functions.hpp"

namespace fisherlda {
namespace {

using namespace simd;

// A batch is scored in float32 only if it has rows enough to repay making the float32 weights.
// Probabilities then lose digits, so for those the model must also be large enough to gain much.
constexpr Index kFewestScreenedRows = 256, kFewestScreenedWeights = 1 << 13;
// Float32 may move a probability by 1e-3 in all: half of that in the fit, and half here.
constexpr float kProbabilityError = 5e-4f;
// It may move a squared distance by this share of itself.
constexpr float kDistanceError = 5e-5f;

template <class Block>
void write_labels(Block& b, const typename Block::Scalar* winners, const char* labels, Index size,
                  char* out) {
  const auto emit = [&](auto bytes) {
    for (Index r = 0, count = b.span().size(); r < count; ++r) {
      std::memcpy(out + b.place(r) * bytes, labels + Label(winners[r]) * bytes, bytes);
    }
  };
  if (size == 8) return emit(std::integral_constant<Index, 8>());
  if (size == 4) return emit(std::integral_constant<Index, 4>());
  emit(size);
}

// In float32, sends the rows from lane r to float64 unless their probabilities are close enough,
// and scores that are `least_gap` apart are surely in order.
//
// A score that is off by e moves a probability p by up to 2 e p (1 - p). The likeliest class must
// be sure by the worst case, as in `likeliest`, so that it is the one that `classify` gives.
template <class Block, class V>
void recheck_if_unsure(Block& b, Index r, const SoftmaxSums<V>& s, V least_gap) {
  if constexpr (Block::kSingle) {
    const V error = b.screen().likely_error(b.centred(r), simd::abs(s.top), broadcast(0.f));
    const V sensitivity = min(broadcast(0.25f), 1 - 1 / s.total) * simd::exp(2 * error);
    const V lead = s.top - s.second - b.screen().margin_error(b.centred(r), s.second);
    b.recheck_unless_above(
        r, min(min(lead, least_gap - 2 * error), kProbabilityError - 2 * error * sensitivity),
        broadcast(0.f));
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
void probabilities(Block& b, double least_gap) {
  const Index count = b.functions().count;
  b.evaluate({0, count}, b.row(0));
  for (Index r = 0; r < b.lanes(); r += Block::kW) {
    const auto s = exponentiate<true>(b, r, least_gap);
    const auto scale = 1 / s.total;
    for (Index k = 0; k < count; ++k) store(b.row(k) + r, load(b.row(k) + r) * scale);
    recheck_if_unsure(b, r, s, s.top - s.second);
  }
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

// Adding the common term and rounding to Out must not let an earlier class draw level with the
// best.
template <class Out>
void write_decisions(Exact& b, bool common, Out* out) {
  const Index count = b.functions().count;
  b.evaluate({0, count}, b.row(0));
  if (count == 2) {
    for (Index r = 0; r < b.lanes(); ++r) b.row(0)[r] = b.row(1)[r] - b.row(0)[r];
    return b.write(1, out);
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
  b.write(count, out);
  for (Index r = 0; r < b.span().size(); ++r) {
    Out& best = out[b.place(r) * count + Index(winner[r])];
    if (best == Out(earlier[r])) best = std::nextafter(best, std::numeric_limits<Out>::infinity());
  }
}

// Works out the distances of class k again, from x less its mean, where they lost their digits.
void recompute_cancelled(Exact& b, const Distances& m, Index k) {
  const Functions<double>& f = b.functions();
  Vector u;
  for (Index r = 0; r < b.span().size(); ++r) {
    if (!(b.row(k)[r] < kCancelledDistance * (b.shared_form()[r] - 2 * f.linear.constants[k])))
      continue;
    u.resize(f.centre.size());
    b.rows().read({b.span().begin + r, b.span().begin + r + 1}, {0, f.width}, u.data(), u.size());
    u.head(f.width) -= m.means.row(k);
    u.tail(u.size() - f.width).setZero();
    b.row(k)[r] = quadratic_form(f, u.data(), 0);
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
      b.recheck_unless_above(r, kDistanceError * load(least + r),
                             b.screen().likely_error(b.centred(r), form, form));
    }
  }
  return least;
}

// Adds what the null space gives each row to all its distances.
template <class Out>
void add_departures(Exact& b, Index columns, Out* out) {
  b.evaluate({0, 1}, b.row(0));
  for (Index r = 0; r < b.span().size(); ++r) {
    const double departure = std::max(-2 * b.row(0)[r], 0.0);
    Out* const distances = out + b.place(r) * columns;
    for (Index k = 0; k < columns; ++k) distances[k] = Out(distances[k] + departure);
  }
}

// The k likeliest classes for each lane of a vector, kept as a heap with the least likely on top.
template <class Block>
class Likeliest {
  using T = typename Block::Scalar;
  using Entry = std::pair<T, Label>;

 public:
  explicit Likeliest(Index k) : k_(k), entries_(k * Block::kW) {}

  void find(Block& b, Index r) {
    const Index count = b.functions().count;
    typename Block::V floor;
    for (Index i = 0; i < Block::kW; ++i) {
      for (Index c = 0; c < k_; ++c) lane(i)[c] = {b.row(c)[r + i], Label(c)};
      std::make_heap(lane(i), lane(i) + k_, better);
      floor[i] = lane(i)->first;
    }
    for (Index c = k_; c < count; ++c) {
      const auto scores = load(b.row(c) + r);
      if (!any_above(scores, floor)) continue;
      for (Index i = 0; i < Block::kW; ++i) {
        if (!(scores[i] > floor[i])) continue;
        std::pop_heap(lane(i), lane(i) + k_, better);
        lane(i)[k_ - 1] = {scores[i], Label(c)};
        std::push_heap(lane(i), lane(i) + k_, better);
        floor[i] = lane(i)->first;
      }
    }
    for (Index i = 0; i < Block::kW; ++i) std::sort_heap(lane(i), lane(i) + k_, better);
  }

  Entry* lane(Index i) { return entries_.data() + i * k_; }

 private:
  static constexpr auto better = [](const Entry& a, const Entry& b) {
    return a.first > b.first || (a.first == b.first && a.second < b.second);
  };

  Index k_;
  std::vector<Entry> entries_;
};

template <class Block, class Out>
void write_top(Block& b, Index k, Label* labels, Out* probabilities) {
  using T = typename Block::Scalar;
  const Index count = b.functions().count;
  b.evaluate({0, count}, b.row(0));
  const Index found = std::min(k + Block::kSingle, count);  // the next one may be a close call
  Likeliest<Block> top(found);
  for (Index r = 0; r < b.lanes(); r += Block::kW) {
    top.find(b, r);
    const auto s = exponentiate<true>(b, r, kLeastGap<Out>);
    auto least_gap = broadcast(std::numeric_limits<T>::infinity());
    for (Index i = 0; i < Block::kW && r + i < b.span().size(); ++i) {
      const auto* const entries = top.lane(i);
      for (Index c = 0; c < k; ++c) {
        labels[b.place(r + i) * k + c] = entries[c].second;
        probabilities[b.place(r + i) * k + c] =
            Out(b.row(entries[c].second)[r + i] * (1 / s.total[i]));
      }
      for (Index c = 1; c < found; ++c)
        least_gap[i] = std::min<T>(least_gap[i], entries[c - 1].first - entries[c].first);
    }
    recheck_if_unsure(b, r, s, least_gap);
  }
}

}  // namespace

template <bool MayScreen, class Use>
void Predictor::for_blocks(Target target, const Rows& source, Index kept, bool screened,
                           const Use& use) const {
  require(source.width == inputs(), "The rows do not match the model.");
  const auto mapped = map_ ? std::make_unique<MappedRows>(source, *map_) : nullptr;
  const Rows& rows = mapped ? *mapped : source;
  const Layouts& layouts = target.layouts;
  const bool is_sparse = rows.sparse() && chosen(Path::sparse_weights);
  ScoringJob job{target.functions, nullptr, rows, kept, is_sparse ? layouts.sparse->get() : nullptr,
                 nullptr};
  if (job.sparse) note_taken(Path::sparse_weights);
  if constexpr (MayScreen) {
    if (screened && !map_ && !job.sparse && *layouts.screen) {
      note_taken(Path::float32_screen);
      job.screen = layouts.screen->get();
      return BlockScorer<float>::for_blocks(job, use);
    }
  }
  Exact::for_blocks(job, use);
}

bool Predictor::plan_screen(const Rows& rows, Output output) const {
  const Target f = target(output);
  const bool suits =
      output == Output::probabilities || output == Output::distances || output == Output::novelty;
  return suits && !map_ && program_.scores.has_weights() && !rows.sparse() &&
         chosen(Path::float32_screen,
                rows.count >= kFewestScreenedRows &&
                    f.functions.multiplications() >= kFewestScreenedWeights) &&
         *f.layouts.screen;
}

bool Predictor::plan_screened_labels(const Rows& rows) const {
  const Index fewest = scores_.screen.ready() ? kLanes<double> + 1 : kFewestScreenedRows;
  return chosen(Path::float32_screen, rows.count >= fewest);
}

void Predictor::classify(const Rows& rows, const char* labels, Index size, char* out) const {
  const Costs& costs = program_.costs;
  const Target scores{program_.scores, scores_};
  if (costs.matrix.size() > 0) {
    return for_blocks<false>(scores, rows, classes(), false, [&](Exact& b) {
      probabilities(b, 0);
      write_labels(b, cheapest_by_matrix(b, costs.matrix), labels, size, out);
    });
  }
  const bool screened = plan_screened_labels(rows);
  if (costs) {
    const bool suits = program_.scores.has_weights() &&
                       costs.pairs.col(2).cwiseAbs().maxCoeff() <= kLargestScreenedCost;
    return for_blocks<true>(
        scores, rows, kLeaderRows + Index(costs.involved.size()), screened && suits,
        [&](auto& b) { write_labels(b, cheapest_by_pairs(b, costs), labels, size, out); });
  }
  for_blocks<true>(scores, rows, kTileRows, screened,
                   [&](auto& b) { write_labels(b, likeliest(b), labels, size, out); });
}

template <class Out>
void Predictor::evaluate(const Rows& rows, Output output, Out* out) const {
  constexpr bool kSingle = std::is_same_v<Out, float>;
  const Target f = target(output);
  const Index count = f.functions.count;
  const bool screened = kSingle && plan_screen(rows, output);
  if (output == Output::probabilities) {
    for_blocks<kSingle>(f, rows, count, screened,
                        [&](auto& b) { probabilities(b, kLeastGap<Out>), b.write(count, out); });
  } else if (output == Output::distances || output == Output::novelty) {
    for_blocks<kSingle>(f, rows, count, screened, [&](auto& b) {
      const auto* const least = distances(b, *program_.distances);
      if (output == Output::novelty) std::copy_n(least, b.lanes(), b.row(0));
      b.write(columns(output), out);
    });
    const auto& departure = program_.distances->departure;
    if (!departure) return;
    for_blocks<false>({*departure, departure_}, rows, 1, false,
                      [&](Exact& b) { add_departures(b, columns(output), out); });
  } else if (output == Output::decisions) {
    const bool adds =
        f.functions.has_common() && f.functions.linear.constants[count] <= kLargestCommon<Out>;
    for_blocks<false>(f, rows, count, false, [&](Exact& b) { write_decisions(b, adds, out); });
  } else {
    for_blocks<false>(f, rows, count, false, [&](Exact& b) {
      if (output == Output::projection) {
        b.evaluate({0, count}, b.row(0));
      } else {
        log_probabilities(b, std::numeric_limits<Out>::epsilon() / 2, kLeastGap<Out>);
      }
      b.write(count, out);
    });
  }
}

template <class Out>
void Predictor::top(const Rows& rows, Index k, Label* labels, Out* probabilities) const {
  constexpr bool kSingle = std::is_same_v<Out, float>;
  require(k >= 1 && k <= classes(), "k must be from 1 to the number of classes.");
  for_blocks<kSingle>({program_.scores, scores_}, rows, classes(),
                      kSingle && plan_screen(rows, Output::probabilities),
                      [&](auto& b) { write_top(b, k, labels, probabilities); });
}

template void Predictor::evaluate(const Rows&, Output, float*) const;
template void Predictor::evaluate(const Rows&, Output, double*) const;
template void Predictor::top(const Rows&, Index, Label*, float*) const;
template void Predictor::top(const Rows&, Index, Label*, double*) const;

}  // namespace fisherlda
