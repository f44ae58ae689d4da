#include "core/train/gaussian.hpp"

#include "core/covariance/class_pass.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/plans.hpp"
#include "core/rows/copies.hpp"
#include "core/rows/patterns.hpp"
#include "core/statistics/accumulate.hpp"
#include "core/statistics/sparse_statistics.hpp"
#include "core/train/calibration.hpp"
#include "core/train/incomplete.hpp"

namespace fisherlda {
namespace {

// LDA gathers the scatter of each class only up to this many numbers, or where they are no larger
// than the pooled one. Otherwise it reads the rows again.
constexpr double kMostForClasses = 1 << 23;

bool can_afford_class_scatters(const Sample& sample) {
  const double d = double(sample.rows.width);
  return double(sample.classes) * d * d <= kMostForClasses ||
         sample.rows.count - sample.classes < sample.rows.width ||
         plan_sparse_statistics(sample.rows);
}

// Whether Ledoit and Wolf's estimate forms and drops the scatter of one class after another.
bool plan_class_pass(const Sample& sample, const Spec& spec) {
  return spec.covariance.shrinkage == Shrinkage::ledoit_wolf && !needs(spec).class_scatters &&
         chosen(Path::class_pass, !can_afford_class_scatters(sample));
}

// The squared length of a full-rank linear model's untempered weights, on standardised columns;
// else 0.
double squared_weights(const Model& m, const Statistics& s) {
  if (!m.linear() || m.linear()->on_axes) return 0;
  const double squares =
      (m.linear()->weights.cwiseAbs2() * s.within_scatter().diagonal().transpose()).sum();
  return squares * m.report.temperature * m.report.temperature;
}

GaussianFit calibrated(GaussianFit f, const Sample& sample, const Spec& spec,
                       bool is_complete = true) {
  if (!spec.decision.calibrate) return f;
  const Subsample distinct = distinct_rows(sample);
  if (!is_complete || !temper_by_formula(f.solution, f.statistics, spec,
                                         *calibration_rows(*distinct, f.statistics))) {
    double total = 0, folds = 0;
    temper_by_refits(f.solution, *distinct, [&, plain = spec.uncalibrated()](const Sample& rows) {
      Solution own = fit_rows(rows, plain).solution;
      total += squared_weights(own, f.statistics);
      ++folds;
      return own;
    });
    // With about as many rows as features, an unshrunk model's weights are mostly noise, and far
    // larger than those of folds that have fewer rows. Its scores must be flattened by the square
    // of that.
    const double noise = squared_weights(f.solution, f.statistics) / (total / folds);
    if (spec.linear() && !spec.linear()->reduced_rank && noise > 1 && noise < kInfinity)
      f.solution.temper(f.solution.report.temperature * noise);
  }
  return f;
}

// `s` with the scatters that the caller's estimator gives, which are regularised as any others.
Statistics estimated_statistics(const Sample& sample, const Statistics& s,
                                const Callbacks& callbacks) {
  require(bool(callbacks.covariance), "There is no covariance estimator.");
  require(!s.relative, "A covariance_estimator takes only whole numbers as sample_weight.");
  const Index d = s.features(), kept = Index(s.scatters.size());
  require_memory(4 * double(kept), d, d, "A covariance_estimator's result", "Use shrinkage.");
  std::vector<Matrix> scatters(kept, zeros(d, d));
  const std::vector<Indices> members = sample.members();
  for (const Index k : s.present()) {
    require_memory(2 * s.counts[k], 1, d + 1, "Repeating the rows by their weights",
                   "Use shrinkage.");
    Indices repeated;
    for (const Index i : members[k]) repeated.insert(repeated.end(), Index(sample.weight(i)), i);
    const SelectedRows rows(sample.rows, repeated.data(), Index(repeated.size()));
    const Matrix covariance = callbacks.covariance(rows.copy({0, rows.count}));
    require(covariance.rows() == d && covariance.cols() == d,
            "The covariance_estimator's covariance_ does not match the features.");
    scatters[k % kept] += s.counts[k] * covariance;
  }
  Statistics estimated;
  estimated.counts = s.counts;
  estimated.sizes = {s.counts, s.counts};
  estimated.means = s.means;
  estimated.rows = s.rows;
  estimated.per_class = s.per_class;
  for (Matrix& scatter : scatters)
    estimated.scatters.push_back(Scatter::restored(std::move(scatter)));
  return estimated;
}

bool reports_by_priors(const Spec& spec) {
  return spec.linear() && spec.linear()->report_by_priors;
}

GaussianFit fit_complete(const Sample& sample, const Spec& spec) {
  if (plan_class_pass(sample, spec)) {
    auto [s, covariance] = ledoit_wolf_pass(sample, spec.covariance);
    Solution solution = fit(s, spec, {std::move(covariance)});
    return calibrated({std::move(s), std::move(solution)}, sample, spec);
  }
  const bool quadratic = spec.quadratic();
  Gathering options;
  options.per_class =
      quadratic || (needs(spec).prefers_class_scatters && can_afford_class_scatters(sample));
  options.allow_single = !quadratic;
  options.finds_copies = spec.covariance.may_tune();
  return fit_rows(sample, accumulate(sample, options), spec);
}

bool lacks_cells(const Sample& sample, const Spec& spec) {
  return spec.decision.marginalize &&
         any_row_is_incomplete(Subsample::nonzero_weight(sample)->rows);
}

// With the covariance to report, if that differs from the model's.
std::pair<GaussianFit, std::optional<Covariance>> fit_incomplete(const Sample& sample,
                                                                 const Spec& spec,
                                                                 const Warn& warn = {}) {
  const Subsample distinct = distinct_rows(sample);
  auto [x, s] = completion_of(*distinct, spec, needs(spec).prefers_class_scatters, warn);
  const DenseRows rows(x);
  const Sample completed = distinct->with(rows);
  Solution solution = fit(s, spec, &completed);
  std::optional<Covariance> reported;
  if (reports_by_priors(spec)) reported = reported_covariances(s, spec, &completed)[0];
  return {calibrated({std::move(s), std::move(solution)}, sample, spec, false),
          std::move(reported)};
}

Trained train_by_estimator(const Sample& sample, const Spec& spec, const Callbacks& callbacks) {
  require(!lacks_cells(sample, spec),
          "X contains NaN, and a covariance_estimator cannot be fitted to missing cells. Use "
          "shrinkage.");
  GaussianState state{accumulate(sample, {needs(spec).class_scatters})};
  const Statistics estimated = estimated_statistics(sample, state.statistics, callbacks);
  state.covariances = estimate_covariances(estimated, spec);
  if (reports_by_priors(spec)) state.reported = reported_covariances(estimated, spec)[0];
  Solution solution = fit(state.statistics, spec, state.covariances);
  if (spec.decision.calibrate) {
    temper_by_refits(solution, *distinct_rows(sample), [&](const Sample& rows) {
      return train_by_estimator(rows, spec.uncalibrated(), callbacks).solution;
    });
  }
  return {std::move(solution), std::move(state)};
}

Trained with_state(GaussianFit fitted, const std::optional<Covariance>& reported,
                   const Sample& sample, const Spec& spec) {
  auto& [s, solution] = fitted;
  const Needs needed = needs(spec);
  GaussianState state{s.per_class && !needed.class_scatters ? pooled(std::move(s)) : std::move(s)};
  if (spec.covariance.shrinkage == Shrinkage::ledoit_wolf ||
      (needed.class_scatters && !state.statistics.per_class)) {
    state.covariances = solution.estimates();
    if (reports_by_priors(spec))
      state.reported =
          reported ? *reported : reported_covariances(state.statistics, spec, &sample)[0];
  }
  return {std::move(solution), std::move(state)};
}

}  // namespace

GaussianFit fit_rows(const Sample& sample, const Spec& spec) {
  return lacks_cells(sample, spec) ? fit_incomplete(sample, spec).first
                                   : fit_complete(sample, spec);
}

GaussianFit fit_rows(const Sample& sample, Statistics s, const Spec& spec) {
  Solution solution = fit(s, spec, &sample);
  return calibrated({std::move(s), std::move(solution)}, sample, spec);
}

Trained train_gaussian(const Sample& sample, const Spec& spec, const Callbacks& callbacks) {
  if (spec.covariance.estimated) return train_by_estimator(sample, spec, callbacks);
  if (!lacks_cells(sample, spec))
    return with_state(fit_complete(sample, spec), std::nullopt, sample, spec);
  auto [fitted, reported] = fit_incomplete(sample, spec, callbacks.warn);
  return with_state(std::move(fitted), reported, sample, spec);
}

bool takes_pooled_statistics(const Sample& sample, const Spec& spec) {
  using namespace option;
  return spec.uses_only(kPlainLinear | reduced_rank | diagonal_shrinkage | oas | tuned |
                        calibrate) &&
         !needs(spec).prefers_class_scatters && !lacks_cells(sample, spec);
}

Trained train_gaussian(const Sample& sample, Statistics s, const Spec& spec) {
  return with_state(fit_rows(sample, std::move(s), spec), std::nullopt, sample, spec);
}

}  // namespace fisherlda
