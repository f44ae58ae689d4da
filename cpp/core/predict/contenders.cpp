#include "core/predict/contenders.hpp"

#include "core/predict/panels.hpp"
#include "core/predict/row_functions.hpp"
#include "core/predict/row_outputs.hpp"

namespace fisherlda {
namespace {

using namespace simd;

// Scoring a class alone costs about this many times what it does in a pass over them all.
constexpr Index kAloneCost = 4;

// Scores this close, as a share of their bounds, may be put in either order by float64's rounding.
constexpr double kTiedScores = 1e-7;

}  // namespace

Contenders::Contenders(const Functions<double>& f, Workspace& space)
    : highest(space.take<double>(round_up(f.count, kPanelWidth))),
      errors(space.take<double>(round_up(f.count, kPanelWidth))),
      f_(f),
      scored_(space.take<Label>(f.count + 1)) {}

bool Contenders::score_listed(const double* u, Index end) {
  if (end > most_) return false;
  for (Index c = count_; c < end; ++c)  // nothing could foresee these reads
    prefetch_run(f_.linear.weights.row(scored_[c]).data(), 0, f_.width * Index(sizeof(double)));
  multiply_chosen(f_.linear.weights, scored_ + count_, end - count_, u, highest);
  for (; count_ < end; ++count_) {
    const Label k = scored_[count_];
    highest[k] += f_.linear.constants[k];
    errors[k] = 0;
  }
  return true;
}

// wanted(first) gives a vector that is not negative for the classes from `first` that are wanted.
template <class Wanted>
bool Contenders::score_where(const double* u, const Wanted& wanted) {
  using V = decltype(wanted(0));
  constexpr Index kStep = sizeof(V) / sizeof(wanted(0)[0]);
  Index end = count_;
  for (Index first = 0; first < f_.count; first += kStep) {
    const V margins = wanted(first);
    if (!any_reach(margins, V{})) continue;
    for (Index i = 0; i < std::min(kStep, f_.count - first); ++i) {
      scored_[end] = Label(first + i);
      end += (margins[i] >= 0) & (errors[first + i] > 0);
    }
  }
  return score_listed(u, end);
}

bool Contenders::settle(const double* u, Index k) {
  const Index classes = f_.count, size = round_up(classes, kPanelWidth);
  std::fill(highest + classes, highest + size, -kInfinity);
  std::fill(errors + classes, errors + size, 0.0);
  count_ = 0;
  most_ = k + kDotsAtOnce + classes / kAloneCost;
  find_top(highest, classes, k, scored_);
  const double tied = kTiedScores * errors[scored_[0]];
  score_listed(u, k);
  double least = kInfinity;
  for (Index c = 0; c < k; ++c) least = std::min(least, highest[scored_[c]]);
  if (!std::isfinite(least) ||
      !score_where(u, [&](Index first) { return load(highest + first) - (least - tied); }))
    return false;
  const Index sorted = std::min(k + 1, count_);
  std::partial_sort(scored_, scored_ + sorted, scored_ + count_, by_score(highest));
  for (Index c = 1; c < sorted; ++c) {
    if (!(highest[scored_[c - 1]] - highest[scored_[c]] > tied)) return false;
  }
  return true;
}

// A class's risk is the most that its odds can be, times the likely error in its score. The risks
// move a probability by their sum over the total's square at most.
bool Contenders::settle_odds(const double* u, double likely_share, double tolerance, float* odds,
                             float* risks) {
  constexpr Index kStep = kLanes<float>;
  const Index classes = f_.count, known = count_;
  write_gaps(odds);
  Vec<float> least_totals{};
  for (Index k = 0; k < classes; k += kStep) {
    const auto bounds = narrow(load(errors + k), load(errors + k + kW)), gaps = load(odds + k);
    const auto own = odds_of(gaps);
    // Up to one, exp(e) is at most 1 + 2 e.
    const auto most =
        any_above(bounds, broadcast(1.f)) ? odds_of(gaps + bounds) : own * (1 + 2 * bounds);
    store(odds + k, own);
    store(risks + k, most * min(bounds * float(likely_share), broadcast(1.f)));
    least_totals += own * max(1 - bounds, Vec<float>{});
  }
  const auto sum_below = [&](float limit) {
    Vec<float> total{};
    for (Index k = 0; k < classes; k += kStep)
      total += load(risks + k) < limit ? load(risks + k) : Vec<float>{};
    return sum(total);
  };
  const float total = sum(least_totals), allowed = float(tolerance) * total * std::min(total, 4.f);
  if (!(allowed > 0)) return false;
  float limit = allowed / 2;
  while (sum_below(limit) > allowed) limit /= 2;
  if (!score_where(u, [&](Index first) { return load(risks + first) - limit; })) return false;
  for (Index c = known; c < count_; ++c)
    odds[scored_[c]] = std::exp(float(highest[scored_[c]] - highest[scored_[0]]));
  return true;
}

void Contenders::write_gaps(float* gaps) const {
  const double top = highest[scored_[0]];
  const auto gap = [&](Index k) { return load(highest + k) - load(errors + k) - top; };
  for (Index k = 0; k < f_.count; k += kLanes<float>) store(gaps + k, narrow(gap(k), gap(k + kW)));
}

bool suits_screens(const Costs& costs, Index classes) {
  return costs.matrix.size() == 0 && 2 * kAloneCost * Index(costs.involved.size()) < classes;
}

Index cheapest_beside(Label likeliest, const Costs& costs, const Functions<double>& f,
                      const double* u, double* scores) {
  if (!costs) return likeliest;
  if (!costs.is_plain[likeliest]) return -1;
  const auto score = [&](Index k) {
    const Label chosen = Label(k);
    multiply_chosen(f.linear.weights, &chosen, 1, u, scores);
    scores[k] += f.linear.constants[k];
  };
  score(likeliest);
  std::for_each(costs.involved.begin(), costs.involved.end(), score);
  return costs.decide_among(scores, likeliest);
}

}  // namespace fisherlda
