#include "core/train/calibration.hpp"

#include "core/heldout/temperature.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/plans.hpp"
#include "core/predict/predictor.hpp"
#include "core/rows/copies.hpp"

namespace fisherlda {
namespace {

constexpr Index kCalibrationFolds = 10;

bool plan_calibration_formula(const Spec& spec) {
  using namespace option;
  return spec.uses_only(kPlainLinear | quadratic | pooling | pool_by_priors | diagonal_shrinkage |
                        oas | ledoit_wolf | tuned | penalty | calibrate) &&
         chosen(Path::calibration_formula);
}

}  // namespace

Subsample calibration_rows(const Sample& distinct, const Statistics& s) {
  return thinned(distinct,
                 std::clamp<Index>((1 << 22) / std::max(s.classes(), s.features()), 200, 5000));
}

bool temper_by_formula(Solution& solution, const Statistics& s, const Spec& spec,
                       const Sample& rows) {
  if (!plan_calibration_formula(spec)) return false;
  note_taken(Path::calibration_formula);
  const HeldOut scores = held_out(rows, s, solution);
  const Index scored = rows.rows.count - scores.likelihoods.col(0).array().isNaN().count();
  best_calibration(scores.likelihoods, rows, s.shares()).apply(solution, s.counts);
  return scores.singular <= scored;
}

// The rows are sorted by class, and dealt to the folds in turn.
void temper_by_refits(Model& model, const Sample& distinct,
                      const std::function<Model(const Sample&)>& refit) {
  const Index n = distinct.rows.count, classes = distinct.classes;
  std::vector<Split> splits(std::min(kCalibrationFolds, n));
  Index dealt = 0;
  for (const Indices& members : distinct.members()) {
    for (const Index i : members) splits[dealt++ % kCalibrationFolds].test.push_back(i);
  }
  Matrix likelihoods = uninitialized(n, classes);
  likelihoods.setConstant(kNaN);
  for (const Split& split : splits) {
    const Subsample rest(distinct.as_fold(), split.training_rows(n));
    if ((rest->counts().array() > 0).count() < 2) continue;
    Model own = refit(*rest);
    own.temper(1);
    const Vector log_priors =
        (own.report.priors.array() > 0).select(own.report.priors, 1.0).array().log();
    const SelectedRows test(distinct.rows, split.test.data(), Index(split.test.size()));
    Matrix logs = uninitialized(test.count, classes);
    Predictor(std::move(own)).evaluate(test, Output::log_probabilities, logs.data());
    for (Index i = 0; i < test.count; ++i)
      likelihoods.row(split.test[i]) = logs.row(i) - log_priors;
  }
  const Vector counts = distinct.counts();
  best_calibration(likelihoods, distinct, counts / counts.sum()).apply(model, counts);
}

}  // namespace fisherlda
