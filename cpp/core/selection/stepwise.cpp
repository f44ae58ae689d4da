// Wilks's lambda is det(W) / det(T), for the within-class and total scatters of the chosen
// features. Sweeping both on those leaves every other feature's residual sums of squares on the
// diagonals, and their ratio is the factor by which it would change lambda.
#include "core/selection/stepwise.hpp"

#include <set>

#include "core/algebra/f_distribution.hpp"
#include "core/covariance/rank_rule.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/statistics/fill_values.hpp"

namespace fisherlda {
namespace {

// Ratios within this share of each other are a tie, in which the first column enters, and
// the latest to enter leaves.
constexpr double kRatioTie = 1e-10;

// The swept matrix's diagonal, and its rows for the chosen features alone.
class Sweeps {
 public:
  Sweeps(Scatter scatter, Vector inverse_std)
      : scatter_(std::move(scatter)), inverse_std_(std::move(inverse_std)) {
    diagonal = scatter_.diagonal().cwiseProduct(inverse_std_.cwiseAbs2());
  }

  void enter(Index j, const Indices& chosen) {
    const Vector original = inverse_std_[j] * scatter_.columns({j}).cwiseProduct(inverse_std_);
    Vector row = original;
    for (std::size_t s = 0; s < chosen.size(); ++s) row -= original[chosen[s]] * rows_[s];
    for (std::size_t s = 0; s < chosen.size(); ++s) row[chosen[s]] = rows_[s][j];
    row[j] = diagonal[j];
    sweep(row, j, 1);
    rows_.push_back(row / row[j]);
    rows_.back()[j] = diagonal[j];
  }

  void remove(Index j, std::size_t place) {
    const Vector row = std::move(rows_[place]);
    rows_.erase(rows_.begin() + Index(place));
    sweep(row, j, -1);
  }

  Vector diagonal;  // for a chosen feature, minus one over its residual on the others

 private:
  void sweep(const Vector& row, Index j, double sign) {
    parallel_rows(Index(rows_.size()), row.size(), [&](Span span) {
      for (Index s = span.begin; s < span.end; ++s) {
        const double factor = rows_[s][j] / row[j];
        rows_[s] -= factor * row;
        rows_[s][j] = sign * factor;
      }
    });
    diagonal -= row.cwiseAbs2() / row[j];
    diagonal[j] = -1 / row[j];
  }

  Scatter scatter_;
  Vector inverse_std_;
  std::vector<Vector> rows_;
};

class Selector {
 public:
  Selector(const Statistics& s, const Scatter& within, const Scatter& total,
           const Vector& inverse_std)
      : within_(within, inverse_std),
        total_(total, inverse_std),
        taken_(s.features()),
        size_(s.size()),
        classes_(double(s.present_classes())) {
    // A feature is redundant if the chosen ones leave no more than the rank rule's share of it, or
    // than the rounding of float32 input.
    Vector noise = Vector::Zero(s.features());
    if (s.from_float32.size() > 0)
      noise =
          s.counts.sum() *
          (kSingleEpsilon * s.median_mean().cwiseProduct(inverse_std).cwiseProduct(s.from_float32))
              .cwiseAbs2();
    const auto least = [&](const Vector& whole) -> Vector {
      return (kDefaultTol * kDefaultTol * whole + noise.cwiseMin(kMostUnexplained * whole))
          .cwiseMax(rounding_variance(s.features()));
    };
    least_within_ = least(within_.diagonal);
    least_total_ = least(total_.diagonal);
  }

  const Indices& chosen() const { return chosen_; }
  bool is_perfect() const { return log_wilks_ == -kInfinity; }
  const std::vector<bool>& taken() const { return taken_; }
  double spare_freedom() const { return size_ - classes_ - double(chosen_.size()); }

  bool is_candidate(Index j) const {
    return !taken_[j] &&
           (within_.diagonal[j] > least_within_[j] || total_.diagonal[j] > least_total_[j]);
  }

  // The step that adding or removing feature j would be.
  Step step(Index j) const {
    const double ratio = partial_wilks(j), freedom = spare_freedom() + taken_[j];
    const double f = (1 / ratio - 1) * freedom / (classes_ - 1);
    return {j, !taken_[j], f, f_tail(f, classes_ - 1, freedom), std::exp(log_wilks_after(j))};
  }

  // -1 if there is none.
  Index strongest_candidate() const {
    Index best = -1;
    double least = kInfinity;
    if (spare_freedom() < 1) return best;
    for (Index j = 0; j < Index(taken_.size()); ++j) {
      if (is_candidate(j) && partial_wilks(j) < least * (1 - kRatioTie)) {
        best = j;
        least = partial_wilks(j);
      }
    }
    return best;
  }

  Index weakest_chosen() const {
    Index worst = -1;
    for (const Index j : chosen_) {
      if (worst < 0 || partial_wilks(j) > partial_wilks(worst) * (1 - kRatioTie)) worst = j;
    }
    return worst;
  }

  std::vector<bool> after(const Step& step) const {
    std::vector<bool> taken = taken_;
    taken[step.feature] = step.entered;
    return taken;
  }

  void take(const Step& step) {
    checkpoint();
    const Index j = step.feature;
    log_wilks_ = log_wilks_after(j);
    taken_[j] = step.entered;
    if (step.entered) {
      require_memory(2, Index(chosen_.size()) + 1, Index(taken_.size()), "The swept rows",
                     "Set max_features.");
      // A feature with no spread of its own explains none of the others'. It may yet leave some
      // classes together, so the search goes on.
      if (std::isfinite(step.f)) {
        within_.enter(j, spread_);
        spread_.push_back(j);
      }
      total_.enter(j, chosen_);
      return chosen_.push_back(j);
    }
    const auto place = std::find(chosen_.begin(), chosen_.end(), j);
    within_.remove(j, place - chosen_.begin());
    total_.remove(j, place - chosen_.begin());
    chosen_.erase(place);
    spread_ = chosen_;
  }

 private:
  // Lambda with the feature over lambda without it. Zero if the classes have no spread left.
  double partial_wilks(Index j) const {
    if (taken_[j]) return std::min(total_.diagonal[j] / within_.diagonal[j], 1.0);
    return within_.diagonal[j] > least_within_[j]
               ? std::min(within_.diagonal[j] / total_.diagonal[j], 1.0)
               : 0;
  }

  double log_wilks_after(Index j) const {
    return log_wilks_ + (taken_[j] ? -1 : 1) * std::log(partial_wilks(j));
  }

  Sweeps within_, total_;
  Vector least_within_, least_total_;
  Indices chosen_, spread_;  // the latter are those that within_ is swept on
  std::vector<bool> taken_;
  double size_, classes_, log_wilks_ = 0;  // lambda itself can underflow
};

constexpr double kLevel = 0.15;

// SAS's level, kLevel, where the rows are ample. The best of many useless candidates passes it at
// every step, and with few rows each one taken makes the next look better still. So from five
// degrees of freedom to a candidate down to two, it gives way to Bonferroni's bound.
double default_level(const Selector& selector, Index features) {
  constexpr double kAmple = 5, kScarce = 2;
  double candidates = 0;
  for (Index j = 0; j < features; ++j) candidates += selector.is_candidate(j);
  candidates = std::max(candidates, 1.0);
  const double scarcity = (kAmple - selector.spare_freedom() / candidates) / (kAmple - kScarce);
  return kLevel / std::pow(candidates, std::clamp(scarcity, 0.0, 1.0));
}

void enter_all(Selector& selector, Index features) {
  for (Index j = 0; j < features; ++j) {
    if (!selector.is_candidate(j)) continue;
    require(selector.spare_freedom() >= 1 && std::isfinite(selector.step(j).f),
            "Backward selection starts from all the features, whose covariance within the classes "
            "must be regular. With more features than rows, or a column that codes the class, use "
            "direction='forward' or 'both'.");
    selector.take(selector.step(j));
  }
}

}  // namespace

Selection stepwise(const Statistics& s, const StepwiseSpec& spec) {
  require(s.present_classes() > 1, "There must be two classes.");
  const Scatter within = s.within_scatter().gathered(),
                total = Scatter::sum({within, s.between_scatter()}).gathered();
  require_representable(s, within.diagonal() / s.counts.sum());
  refuse_fill_values(s, within, s.counts.sum());
  Selector selector(
      s, within, total,
      column_inverse_std(total.diagonal() / s.counts.sum(), s) / std::sqrt(s.counts.sum()));
  const double level = default_level(selector, s.features()),
               p_enter = std::isnan(spec.p_enter) ? level : spec.p_enter,
               usual_stay = std::isnan(spec.p_enter) ? level : kLevel,
               p_stay = std::isnan(spec.p_stay) ? usual_stay : spec.p_stay;
  if (!spec.enters) enter_all(selector, s.features());

  // No set of features is visited twice, so that no choice of levels can make it cycle.
  std::set<std::vector<bool>> visited{selector.taken()};
  std::vector<Step> steps;
  const auto attempt = [&](Index j, const auto& passes) {
    if (j < 0) return false;
    const Step step = selector.step(j);
    if (!passes(step.pvalue) || !visited.insert(selector.after(step)).second) return false;
    selector.take(step);
    steps.push_back(step);
    return true;
  };
  while (true) {
    const Index count = Index(selector.chosen().size());
    if (spec.removes && !selector.is_perfect() && attempt(selector.weakest_chosen(), [&](double p) {
          return p > p_stay || count > spec.most;
        }))
      continue;
    if (!spec.enters || count >= spec.most ||
        !attempt(selector.strongest_candidate(), [&](double p) { return p <= p_enter; }))
      break;
  }
  return {selector.chosen(), std::move(steps), p_enter, p_stay};
}

}  // namespace fisherlda
