#include "core/train/search.hpp"

#include <deque>

#include "core/rows/copies.hpp"
#include "core/train/default_tuning.hpp"
#include "core/train/gaussian.hpp"
#include "core/train/shrinkage_path.hpp"

namespace fisherlda {
namespace {

// From 0 to 1, and closest together at the ends: evenly spaced in the log-odds between those.
Vector spaced_shrinkages(Index count, bool wide) {
  Vector path(count);
  // Unshrunk, wide data gets timid probabilities, which win on log loss with poor labels.
  path[0] = wide ? 1e-5 : 0;
  for (Index a = 1; a < count - 1; ++a) {
    const double odds = std::pow(10.0, double(a) * (6 / double(count - 1)) - 4);
    path[a] = odds / (1 + odds);
  }
  path[count - 1] = 1;
  return path;
}

Index largest_class(const Sample& sample) {
  return Index(Sample{sample.rows, sample.labels, nullptr, sample.classes}.counts().maxCoeff());
}

class Search {
 public:
  Search(const Sample& rows, Spec linear, const SearchSpec& search, const Folds& folds,
         const Warn& warn)
      : rows_(rows),
        linear_(std::move(linear)),
        search_(search),
        splits_(make_splits(folds, rows.labels, rows.rows.count, warn)) {}

  Candidates candidates() const {
    const Index n = rows_.rows.count;
    Index fewest = n;
    bool lacks_class = false;
    for (const Split& split : splits_) {
      fewest =
          std::min(fewest, split.train ? Index(split.train->size()) : n - Index(split.test.size()));
      lacks_class =
          lacks_class || (!split.test.empty() && !Subsample(rows_, split.test)->counts().all());
    }
    const Index* const count = std::get_if<Index>(&search_.shrinkages);
    const Vector path = count ? spaced_shrinkages(*count, fewest - rows_.classes < rows_.rows.width)
                              : std::get<Vector>(search_.shrinkages);
    // A mean over rows means the same on any test fold. Other scores need every class in it.
    const bool is_mean_over_rows =
        search_.scoring == Scoring::accuracy || search_.scoring == Scoring::neg_log_loss;
    return {path, Vector::Ones(path.size()), linear_.covariance.target.value_or(Target::identity),
            lacks_class && !is_mean_over_rows, [this](const FoldVisitor& visit) {
              for_each_fold([&](const Statistics& train, Indices test) {
                visit(train, *Subsample(rows_, std::move(test)));
              });
            }};
  }

  ShrinkagePath::Result score_path(const Candidates& c, Scoring scoring) {
    const bool in_parts = c.pooled && scoring == Scoring::balanced_accuracy;
    Index tested = 0;
    for (const Split& split : splits_) tested += Index(split.test.size());
    ShrinkagePath& path = path_.emplace(linear_, c.shrinkages, scoring, std::max<Index>(tested, 1),
                                        search_.single, in_parts ? balanced_shares() : Vector());

    // Small folds run side by side, and large ones one at a time, to bound the memory.
    const Index d = rows_.rows.width;
    const Index at_once = std::clamp<Index>((1 << 22) / (d * std::min(rows_.rows.count, d)), 1, 16);
    std::deque<Statistics> trains;
    std::deque<Subsample> tests;
    const auto flush = [&] {
      std::vector<ShrinkagePath::Fold> folds;
      for (std::size_t f = 0; f < trains.size(); ++f) folds.push_back({&trains[f], *tests[f]});
      path.add(folds);
      trains.clear();
      tests.clear();
    };
    for_each_fold([&](Statistics train, Indices test) {
      trains.push_back(std::move(train));
      tests.emplace_back(rows_, std::move(test));
      if (Index(trains.size()) == at_once) flush();
    });
    flush();

    ShrinkagePath::Result result = path.result(shares());
    if (in_parts && result.scores.size() > 0) result.scores = result.scores.rowwise().sum().eval();
    return result;
  }

  // Once the path has been scored.
  Calibration calibration(Index a) const {
    return path_->calibration(a, shares(), best_calibration);
  }

 private:
  Vector shares() const {
    const Vector counts = rows_.counts();
    return counts / counts.sum();
  }

  // For each split that has test rows of positive weight: its training statistics, and those rows.
  void for_each_fold(const std::function<void(Statistics, Indices)>& visit) const {
    const bool per_class = search_.linear.pool_by_priors;
    for_each_training_set(rows_, splits_, per_class, [&](Index s, Statistics train) {
      require(train.present_classes() > 1,
              "A training fold has only one class. Use more rows or other folds.");
      Indices test;
      for (const Index i : splits_[s].test) {
        if (rows_.weight(i) > 0) test.push_back(i);
      }
      if (!test.empty()) visit(std::move(train), std::move(test));
    });
  }

  // What a unit of each class's weight is worth in the balanced accuracy of all the folds.
  Vector balanced_shares() const {
    Vector totals = Vector::Zero(rows_.classes);
    for (const Split& split : splits_) {
      for (const Index i : split.test) totals[rows_.label(i)] += rows_.weight(i);
    }
    const double present = double((totals.array() > 0).count());
    for (double& total : totals) total = total > 0 ? 1 / (total * present) : 0;
    return totals;
  }

  const Sample& rows_;
  const Spec linear_;
  const SearchSpec& search_;
  const std::vector<Split> splits_;
  std::optional<ShrinkagePath> path_;
};

// Scores from few rows cannot tell distant amounts apart, and the best of them is luck. So the path
// keeps about the tuned amount, within a number of powers of ten of its odds that grows with the
// rows. Nothing once that would be about the whole of the usual path.
std::optional<Vector> shrinkages_about(double amount, Index count, double rows) {
  constexpr double kRowsToAPower = 150, kLeastReach = 0.25, kMostReach = 3, kLargestOdds = 100;
  const double reach = kLeastReach + rows / kRowsToAPower;
  if (reach > kMostReach) return std::nullopt;
  const double centre = std::log10(std::min(amount / (1 - amount), kLargestOdds));
  const Vector odds =
      Eigen::pow(10.0, Vector::LinSpaced(count, centre - reach, centre + reach).array());
  return odds.array() / (1 + odds.array());
}

Index first_best(const Vector& scores) {
  Index best = -1;
  for (Index a = 0; a < scores.size(); ++a) {
    if (!std::isnan(scores[a]) && (best < 0 || scores[a] > scores[best])) best = a;
  }
  require(best >= 0, "The scoring gave NaN for every shrinkage.");
  return best;
}

}  // namespace

Trained train_search(const Sample& sample, const Spec& spec, const SearchSpec& search,
                     const Callbacks& callbacks) {
  // Listed splits number the rows as they came. Folds that are made here pass over rows of weight
  // zero, and for calibration keep copies together, if that leaves rows enough to split.
  Folds folds = search.folds;
  Stratified* const stratified = std::get_if<Stratified>(&folds);
  const Subsample present = stratified ? Subsample::nonzero_weight(sample) : Subsample(sample);
  bool merges_copies =
      spec.decision.calibrate && (stratified ? stratified->count <= largest_class(*present)
                                             : std::holds_alternative<LeaveOneOut>(folds));
  const Index* const count = std::get_if<Index>(&search.shrinkages);
  const Subsample distinct = merges_copies || count ? distinct_rows(*present) : Subsample(*present);
  if (merges_copies && stratified) {
    const Index most = largest_class(*distinct);
    merges_copies = most > 1;
    if (merges_copies) stratified->count = std::min(stratified->count, most);
  }

  Spec linear = spec.as_linear(search.linear);
  SearchSpec own = search;
  const auto tuned = count ? default_tuning(*distinct, linear.covariance) : std::nullopt;
  std::optional<Vector> nearby;
  if (tuned) {
    linear.covariance.target = tuned->covariance.target;
    nearby = shrinkages_about(tuned->covariance.shrinkage[0], *count, tuned->size);
    if (nearby) own.shrinkages = *nearby;
  }
  Search validation(merges_copies ? *distinct : *present, linear, own, folds, callbacks.warn);
  Candidates candidates = validation.candidates();
  Matrix scores;
  if (search.scoring || spec.decision.calibrate) {
    auto result = validation.score_path(candidates, search.scoring.value_or(Scoring::neg_log_loss));
    scores = std::move(result.scores);
    candidates.temperatures = std::move(result.temperatures);
  }
  if (!search.scoring) {
    require(bool(callbacks.score), "There is no scorer.");
    scores = callbacks.score(candidates);
  }
  require(scores.size() > 0, "No split has test rows of positive weight.");
  require(scores.rows() == candidates.shrinkages.size(), "Each shrinkage needs its scores.");
  const Vector means = scores.rowwise().sum().transpose() / double(scores.cols());
  const Index best = first_best(means);

  Spec chosen = linear.uncalibrated();
  chosen.covariance.intensity = candidates.shrinkages[best];
  Trained trained = train_gaussian(sample, chosen, callbacks);
  if (spec.decision.calibrate && nearby)
    trained.solution.temper(tuned->covariance.temperature, tuned->covariance.offsets);
  if (spec.decision.calibrate)
    validation.calibration(best).apply(trained.solution, sample.counts());
  trained.search = {std::move(candidates.shrinkages), std::move(scores), means, best};
  return trained;
}

}  // namespace fisherlda
