#include "core/validate/training.hpp"

#include "core/rows/copies.hpp"
#include "core/statistics/accumulate.hpp"
#include "core/validate/temperature.hpp"

namespace fisherlda {
namespace {

// Pooling by priors and Ledoit and Wolf's shrinkage weigh each class's scatter. LDA keeps those
// only up to this many numbers, or where they are no larger than the pooled one, and otherwise
// reads the rows again.
constexpr Index kMostForClasses = 1 << 23;

// The logarithm of a tuned temperature is good to about 0.6.
constexpr double kTunedInformation = 3;

// So many held-out rows fix a temperature to a few per cent; fewer, if they are very large.
Index calibration_rows(Index classes, Index features) {
  return std::clamp<Index>((1 << 22) / std::max(classes, features), 200, 5000);
}

}  // namespace

Trained train(const Sample& sample, const Spec& spec, bool wants_classes) {
  const Index d = sample.rows.width, classes = sample.classes;
  wants_classes |= spec.pool_by_priors;
  const bool by_class = wants_classes || spec.regularisation.shrinkage == Shrinkage::ledoit_wolf;
  const bool affordable =
      double(classes) * double(d) * double(d) <= kMostForClasses || sample.rows.count - classes < d;
  Trained trained = train(
      sample, accumulate(sample, {spec.quadratic || (by_class && affordable), !spec.quadratic}),
      spec);
  if (trained.statistics.per_class && !spec.quadratic && !wants_classes)
    trained.statistics = pooled(std::move(trained.statistics));
  return trained;
}

Trained train(const Sample& sample, Statistics s, const Spec& spec) {
  Model m = fit(s, spec, estimate_covariances(s, spec, &sample));
  Trained trained{std::move(s), std::move(m)};
  if (spec.calibrate) calibrate(trained, *distinct_rows(sample));
  return trained;
}

void calibrate(Trained& trained, const Sample& distinct) {
  const Statistics& s = trained.statistics;
  const Subsample rows = thinned(distinct, calibration_rows(s.classes(), s.features()));
  const HeldOut scores = held_out(*rows, s, trained.model);
  const Index scored = rows->rows.count - scores.likelihoods.col(0).array().isNaN().count();
  trained.needs_refits = scores.singular > scored;
  const Calibration found = best_temperature(scores.likelihoods, *rows, s.shares());
  if (std::isnan(found.temperature)) return;
  // Tuned shrinkage has an estimate of its own, which steadies that from a few rows.
  const double own = trained.model.temperature;
  const double trust = own == 1 ? 1 : found.information / (found.information + kTunedInformation);
  trained.model =
      tempered(std::move(trained.model), own * std::pow(found.temperature / own, trust));
}

}  // namespace fisherlda
