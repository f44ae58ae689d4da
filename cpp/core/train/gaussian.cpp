#include "core/train/gaussian.hpp"

#include "core/covariance/class_pass.hpp"
#include "core/heldout/temperature.hpp"
#include "core/rows/copies.hpp"
#include "core/statistics/accumulate.hpp"
#include "core/statistics/sparse_statistics.hpp"

namespace fisherlda {
namespace {

// Pooling by priors and Ledoit and Wolf's shrinkage weigh each class's scatter. LDA keeps those
// only up to this many numbers, or where they are no larger than the pooled one, and otherwise
// reads the rows again.
constexpr Index kMostForClasses = 1 << 23;

// The logarithm of a tuned temperature is good to about 0.6.
constexpr double kTunedInformation = 3;

Trained calibrated(Trained trained, const Sample& sample, const Spec& spec) {
  if (!spec.calibrate) return trained;
  calibrate(trained, *calibration_rows(*distinct_rows(sample), trained.statistics));
  trained.needs_refits |= spec.reduced_rank;  // the held-out scores are those of the full rank
  return trained;
}

Trained train_class_by_class(const Sample& sample, const Spec& spec) {
  auto [s, covariance] = ledoit_wolf_pass(sample, spec.regularisation);
  Solution m = fit(s, spec, {std::move(covariance)});
  return calibrated({std::move(s), std::move(m)}, sample, spec);
}

}  // namespace

Trained train(const Sample& sample, const Spec& spec, bool wants_classes) {
  const Index d = sample.rows.width, classes = sample.classes;
  wants_classes |= spec.pool_by_priors;
  const bool by_class = wants_classes || spec.regularisation.shrinkage == Shrinkage::ledoit_wolf;
  const bool affordable = double(classes) * double(d) * double(d) <= kMostForClasses ||
                          sample.rows.count - classes < d || suits_sparse(sample.rows);
  if (!spec.quadratic && !wants_classes && by_class && !affordable)
    return train_class_by_class(sample, spec);
  Trained trained = train(
      sample, accumulate(sample, {spec.quadratic || (by_class && affordable), !spec.quadratic}),
      spec);
  if (trained.statistics.per_class && !spec.quadratic && !wants_classes)
    trained.statistics = pooled(std::move(trained.statistics));
  return trained;
}

Trained train(const Sample& sample, Statistics s, const Spec& spec) {
  Solution m = fit(s, spec, estimate_covariances(s, spec, &sample));
  return calibrated({std::move(s), std::move(m)}, sample, spec);
}

Subsample calibration_rows(const Sample& distinct, const Statistics& s) {
  return thinned(distinct,
                 std::clamp<Index>((1 << 22) / std::max(s.classes(), s.features()), 200, 5000));
}

void calibrate(Trained& trained, const Sample& rows) {
  const Statistics& s = trained.statistics;
  const HeldOut scores = held_out(rows, s, trained.model);
  const Index scored = rows.rows.count - scores.likelihoods.col(0).array().isNaN().count();
  trained.needs_refits = scores.singular > scored;
  const Calibration found = best_temperature(scores.likelihoods, rows, s.shares());
  if (std::isnan(found.temperature)) return;
  // Tuned shrinkage has an estimate of its own, which steadies that from a few rows.
  const double own = trained.model.report.temperature;
  const double trust = own == 1 ? 1 : found.information / (found.information + kTunedInformation);
  trained.model.temper(own * std::pow(found.temperature / own, trust));
}

}  // namespace fisherlda
