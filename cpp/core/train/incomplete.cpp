#include "core/train/incomplete.hpp"

#include <utility>

#include "core/covariance/conditioning.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/rows/patterns.hpp"
#include "core/statistics/accumulate.hpp"
#include "core/train/first_fill.hpp"
#include "core/train/fit.hpp"

namespace fisherlda {
namespace {

// It ends when a step moves no filled cell by this share of its column's spread, and no remaining
// variance by ten times this share of itself. Where tuning or rounding keeps them moving, it ends
// once so many steps have not come nearer.
constexpr double kSettled = 1e-7;
constexpr int kMostFillingSteps = 1000, kPatience = 25;

// Added to the correlations, so that redundant columns have a precision. It is below what the rank
// rule keeps.
constexpr double kStepRidge = 1e-10;

class Completer {
 public:
  Completer(const Sample& sample, const Spec& spec, bool per_class);

  // Returns how far it moved things, in the terms of kSettled.
  double step();

  Completion result;

 private:
  void weigh_evidence();
  void gather();
  double ridge(Index k) const;
  double fill(const Pattern& pattern, const DensePrecision& precision, const Vector& inverse_std,
              Matrix& remaining);

  const Sample& sample_;
  const Spec spec_;
  const bool per_class_;
  double varying_ = 0;    // how many columns vary; only their cells count in the next two
  Vector completeness_;   // K: the mean squared share of a row's cells that are there
  Vector complete_rows_;  // K: the number of rows that lack none
  std::vector<std::vector<Pattern>> patterns_;  // of each scatter's rows
  std::vector<Matrix> remaining_;               // what the missing cells' covariance adds to each
  // A row for each scatter: what the cells that stay at their means add to its diagonal.
  Matrix fixed_variances_;
};

// What a step adds to a column's variance must be in that column's own scale. So any shrinkage is
// towards the diagonal here, and a ridge counts as more of it.
Spec spec_of_steps(Spec spec) {
  CovarianceRule& rule = spec.covariance;
  rule.unbiased = false;
  rule.target = Target::diagonal;
  if (rule.shrinkage == Shrinkage::ledoit_wolf) rule.shrinkage = Shrinkage::oas;
  if (rule.shrinkage == Shrinkage::automatic && rule.ridge > 0) rule.shrinkage = Shrinkage::fixed;
  if (rule.shrinkage == Shrinkage::fixed) rule.intensity += (1 - rule.intensity) * rule.ridge;
  rule.ridge = 0;
  return spec;
}

Completer::Completer(const Sample& sample, const Spec& spec, bool per_class)
    : sample_(sample), spec_(spec_of_steps(spec)), per_class_(per_class) {
  const Index n = sample.rows.count;
  const auto by_scatter = [&](Matrix m) -> Matrix {
    if (per_class) return m;
    return m.colwise().sum();
  };
  const Indices all = numbers_in({0, n});
  Matrix& x = result.rows = cells_of(sample.rows, all.data(), n);
  if ((x.array().abs() == kInfinity).any()) sample.rows.reject_observed();
  const bool is_textbook =
      spec_.covariance.shrinkage == Shrinkage::fixed && !spec_.covariance.ridged();
  const Filling stay_at_means = is_textbook ? Filling::constant : Filling::constant_or_rare;
  fixed_variances_ = by_scatter(fill_with_means(x, sample, stay_at_means, spec.quadratic()));
  for (const Indices& members : per_class ? sample.members() : std::vector<Indices>(1, all))
    patterns_.push_back(patterns_of(DenseRows(x), members));
  weigh_evidence();
  const Matrix first = by_scatter(fill_with_means(x, sample, Filling::all, false));
  for (const auto variances : first.rowwise()) remaining_.push_back(variances.asDiagonal());
  gather();
}

// A covariance learns only from the rows that have both its columns.
void Completer::weigh_evidence() {
  const Matrix& x = result.rows;
  Vector low = Vector::Constant(x.cols(), kInfinity), high = -low;
  for (const auto row : x.rowwise()) {
    low = (row.array() < low.array()).select(row, low);
    high = (row.array() > high.array()).select(row, high);
  }
  const auto varies = low.array() < high.array();
  varying_ = double(varies.count());
  completeness_ = complete_rows_ = Vector::Zero(sample_.classes);
  for (Index i = 0; i < x.rows(); ++i) {
    const double lacking = double((varies && x.row(i).array().isNaN()).count());
    completeness_[sample_.label(i)] +=
        sample_.weight(i) * std::pow(1 - lacking / std::max(varying_, 1.0), 2);
    complete_rows_[sample_.label(i)] += lacking == 0;
  }
  const Vector counts = sample_.counts();
  completeness_ = (counts.array() > 0).select(completeness_.cwiseQuotient(counts), 1.0);
}

void Completer::gather() {
  Statistics& s = result.statistics;
  Gathering options{per_class_};
  options.finds_copies = spec_.covariance.may_tune();
  s = accumulate(sample_.with(DenseRows(result.rows)), options);
  s.from_float32 = sample_.rows.float32_columns();
  for (std::size_t g = 0; g < remaining_.size(); ++g) {
    Matrix added = remaining_[g];
    added.diagonal() += fixed_variances_.row(Index(g)).transpose();
    s.scatters[g] = Scatter::sum({s.scatters[g], Scatter::of_matrix(std::move(added))});
  }
  s.is_filled = true;
  if (!spec_.covariance.may_tune()) return;

  // If the rows are worth so few that the model is tuned, their sizes say so from now on.
  const auto lessened = [&](const Vector& sizes) -> Vector {
    return sizes.cwiseProduct(completeness_).cwiseMax(sizes.cwiseMin(1.0));
  };
  const Vector kish = lessened(s.relative ? s.sizes.kish : s.counts);
  const Index d = s.features();
  if (spec_.quadratic() ? !spec_.covariance.tunes_classes(kish(s.present()).minCoeff() - 1, d)
                        : !spec_.covariance.tunes_pooled(
                              joint_size(s.counts, kish) - double(s.present_classes()), d))
    return;
  s.sizes = {kish, lessened(s.relative ? s.sizes.hill : s.counts)};
  s.relative = true;
  if (!s.distinct.has_copies()) s.distinct = {};
}

// With few complete rows the likelihood has no bound: a covariance can collapse onto those. Unless
// the caller has chosen the shrinkage, a prior worth one row keeps it from that.
double Completer::ridge(Index k) const {
  const Statistics& s = result.statistics;
  const double complete = spec_.quadratic() ? complete_rows_[k] : complete_rows_.sum();
  const bool could_collapse = complete < 2 * varying_;
  if (!could_collapse || !spec_.covariance.may_tune()) return kStepRidge;
  return kStepRidge + 1 / (spec_.quadratic() ? s.size(k) : s.size());
}

// Sets the missing cells of a pattern's rows to their conditional means, and adds their conditional
// covariance to `remaining` (d x d). Returns the largest move of a cell, in standard deviations.
double Completer::fill(const Pattern& pattern, const DensePrecision& precision,
                       const Vector& inverse_std, Matrix& remaining) {
  const Conditional given(precision, pattern.missing);
  const Indices& missing = given.missing;
  const Index count = Index(missing.size());
  if (count == 0) return 0;
  const Matrix covariance = given.factor.directions(given.factor.whiten(identity(count)));
  double weight = 0, moved = 0;
  for (const Index i : pattern.rows) {
    const auto mean = result.statistics.means.row(sample_.label(i));
    Matrix v = result.rows.row(i) - mean;
    for (const Index j : pattern.missing) v(0, j) = 0;
    const Matrix pulls = given.pulls(v);
    for (Index a = 0; a < count; ++a) {
      const double value = mean[missing[a]] - pulls.row(0).dot(covariance.row(a));
      const double before = std::exchange(result.rows(i, missing[a]), value);
      moved = std::max(moved, std::abs(value - before) * inverse_std[missing[a]]);
    }
    weight += sample_.weight(i);
  }
  for (Index a = 0; a < count; ++a) {
    for (Index b = 0; b < count; ++b)
      remaining(missing[a], missing[b]) += weight * covariance(std::min(a, b), std::max(a, b));
  }
  return moved;
}

double Completer::step() {
  const Statistics& s = result.statistics;
  const Index d = s.features();
  const std::vector<Covariance> covariances = estimate_covariances(s, spec_);
  std::optional<DensePrecision> precision;
  Vector inverse_std;
  double moved = 0;
  for (Index g = 0; g < Index(patterns_.size()); ++g) {
    const std::vector<Pattern>& patterns = patterns_[g];
    if (patterns.empty()) continue;
    if (!precision || spec_.quadratic()) {
      const Covariance& c = covariances[spec_.quadratic() ? g : 0];
      inverse_std = spec_.quadratic() ? class_inverse_std(c.variances(), s, g)
                                      : column_inverse_std(c.variances(), s);
      precision = DensePrecision::of(c, inverse_std, ridge(g), 0);
      if (!precision) sample_.rows.reject_observed();
    }
    const Index count = Index(patterns.size());
    const Index tasks = std::clamp<Index>(std::min(count * d * d >> 15, (1 << 24) / (d * d)), 1,
                                          std::min<Index>(count, 32));
    std::vector<Matrix> parts(tasks);
    Vector moves = Vector::Zero(tasks);
    parallel_for(tasks, [&](Index t) {
      const MemoryReuse reuse;
      parts[t] = zeros(d, d);
      for (Index p = t; p < count; p += tasks)
        moves[t] = std::max(moves[t], fill(patterns[p], *precision, inverse_std, parts[t]));
    });
    for (Index t = 1; t < tasks; ++t) parts[0] += parts[t];
    moved = std::max(moved, moves.maxCoeff());
    for (Index j = 0; j < d; ++j) {
      if (parts[0](j, j) > 0)
        moved = std::max(moved, std::abs(1 - remaining_[g](j, j) / parts[0](j, j)) / 10);
    }
    remaining_[g] = std::move(parts[0]);
  }
  gather();
  return moved;
}

}  // namespace

Completion completion_of(const Sample& sample, const Spec& spec, bool per_class, const Warn& warn) {
  const Index d = sample.rows.width;
  if (d > kWidestPrecision) {
    throw TooLarge("X has missing cells and " + std::to_string(d) +
                   " features, and a fit to missing cells takes at most " +
                   std::to_string(kWidestPrecision) +
                   ". Impute the training rows; predictions can still be marginalised.");
  }
  require_memory(3, sample.rows.count, d, "Filling the missing cells", "Use fewer rows.");
  require_square_memory(4 + 4 * double(per_class ? sample.classes : 1), d);
  Completer completer(sample, spec, per_class);
  double least = kInfinity;
  int step = 0;
  for (int last_gain = 0; step < kMostFillingSteps && step - last_gain < kPatience; ++step) {
    checkpoint();
    const double moved = completer.step();
    if (moved < kSettled) break;
    if (moved < least) least = moved, last_gain = step;
  }
  if (step == kMostFillingSteps && least > 100 * kSettled && warn) {
    warn(
        "EM had not settled after 1,000 steps: the observed cells say too little of the missing "
        "ones. Drop the columns that few rows have, or use shrinkage.");
  }
  return std::move(completer.result);
}

}  // namespace fisherlda
