#include "core/covariance/tuning.hpp"

#include "core/algebra/linalg.hpp"
#include "core/covariance/rank_rule.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

// Where one row of each class has all but this share of the weight, no estimate is steady enough.
constexpr double kLeastRetained = 1e-3;

// The diagonal does not depend on units, so the identity must beat it by a standard error; or by
// less, on not many more degrees of freedom than this, where the diagonal is itself uncertain.
constexpr double kFreedomForMargin = 40;

// The identity is not tried where the mean variance is this many times the median, as it is with
// mixed units, nor where it is within this factor of the geometric mean, so that the targets agree.
constexpr double kMixedUnits = 30, kSameTargets = 1.1;

// Whether a class lacks a tenth of the columns that vary, on average.
bool lacks_many_columns(const Statistics& s, const Indices& classes, const Vector& variances) {
  const Vector lacking =
      reduce_columns(Index(classes.size()), s.features(), 0, [&](auto count, Index i, Span j) {
        count.array() +=
            (s.means.row(classes[i]).segment(j.begin, j.size()).array() == 0).cast<double>();
      });
  const auto varies = variances.array() > 0;
  return 10 * varies.select(lacking, 0.0).sum() > double(Index(classes.size()) * varies.count());
}

// Rows that are blends or unrecorded copies of others show as a scatter of too low a rank, whose
// span the means leave. They then count as only so many.
std::optional<TuningSample> without_blends(const TuningSample& sample, const Resolvents& r,
                                           const Vector& within, const Vector& target) {
  const Index columns = (target.array() > 0).count();
  if ((within.array() > 0).count() != columns || sample.evidence.is_table || !r.leaves_span ||
      double(r.rank) >= std::min(sample.freedom - 0.5, double(columns)))
    return std::nullopt;
  Evidence evidence = sample.evidence;
  evidence.rows = double(r.rank + (sample.counts.array() > 0).count());
  evidence.sizes.kish *= evidence.rows / evidence.sizes.hill.sum();
  evidence.sizes.hill *= evidence.rows / evidence.sizes.hill.sum();
  return TuningSample(sample.counts, std::move(evidence));
}

}  // namespace

Vector diagonal_target(const Vector& variances, const Statistics& s) {
  const Vector inverse_std = column_inverse_std(variances, s);
  if ((inverse_std.array() > 0).all()) return variances;
  const double freedom = std::max(Evidence::for_pooled_covariance(s).freedom, 1.0);
  const Vector between = s.between_scatter().diagonal() / s.counts.sum();
  const Vector fallback_variances =
      (column_inverse_std(between, s).array() > 0).select(between / freedom, 0.0);
  return (inverse_std.array() > 0).select(variances, fallback_variances);
}

Vector identity_target(const Vector& within, const Vector& diagonal) {
  const Vector varies = (within.array() > 0 || diagonal.array() > 0).cast<double>();
  return varies * (within.sum() / std::max(varies.sum(), 1.0));
}

bool identity_may_win(const Vector& within) {
  const auto varies = within.array() > 0;
  const Index count = varies.count();
  const double mean = varies.select(within, 0.0).sum() / double(count);
  const Vector ratios = varies.select(within / mean, 1.0);
  return -ratios.array().log().sum() >= double(count) * std::log(kSameTargets) &&
         2 * (kMixedUnits * within.array() > mean).count() >= count;
}

bool identity_wins(const Tuning& identity, const Tuning& diagonal, const TuningSample& sample,
                   double start) {
  const double margin = sample.freedom / (sample.freedom + kFreedomForMargin);
  return identity.merit + start > diagonal.merit + margin;
}

Tuning tune(const Covariance& c, const Statistics& s, std::optional<Target> wanted,
            double identity_start) {
  const Vector& within = c.scatter.diagonal();
  require_representable(s, within);
  const TuningSample sample(s.counts, Evidence::for_pooled_covariance(s));
  const Vector diagonal = diagonal_target(within, s);
  const double retained = sample.weights.retained();
  if (sample.freedom < 0.5 || retained < kLeastRetained || sample.pairs.empty() ||
      !column_inverse_std(within, s).any()) {
    // With no spread to go by, differences of squared distances vary by about the root of d.
    const double columns = double((diagonal.array() > 0).count());
    return {Target::diagonal,
            1,
            diagonal,
            {std::sqrt(std::max(columns, 1.0)), kInfinity, 1, Vector::Zero(s.classes())},
            nullptr};
  }

  // The estimates are in units of the unbiased covariance, of which c is this share.
  const double unbiasing =
      s.counts.sum() * retained *
      s.shares().dot(c.weights.size() == 1 ? Vector::Constant(s.classes(), c.weights[0])
                                           : c.weights);
  Matrix means = s.centred_means(s.median_mean());
  if (Index(sample.classes.size()) < s.classes())
    means = Matrix(means(sample.classes, Eigen::placeholders::all));
  const ScatterExtent extent{sample.evidence.freedom,
                             sample.evidence.rows - double(s.present_classes()),
                             sample.most_fitted(), lacks_many_columns(s, sample.classes, within)};
  Tuning tried[2];
  const auto attempt = [&](Index i) {
    const Target target = i ? Target::identity : wanted.value_or(Target::diagonal);
    const Vector variances =
        target == Target::diagonal ? diagonal : identity_target(within, diagonal);
    const Vector inverse_std = inverse_roots_or_zero(variances);
    const Resolvents r(c.scatter, inverse_std,
                       scale_columns(copied(means), std::sqrt(unbiasing) * inverse_std),
                       sample.pairs, candidate_amounts(), extent);
    const std::optional<TuningSample> fewer = without_blends(sample, r, within, variances);
    tried[i] = best_tuning(fewer ? *fewer : sample, r, target, variances, unbiasing);
  };
  // A reduction keeps only one thread busy.
  const Index targets = !wanted && identity_may_win(within) ? 2 : 1;
  extent.is_estimated(s.features()) ? parallel_jobs(targets, attempt)
                                    : parallel_for(targets, attempt);
  return std::move(tried[identity_wins(tried[1], tried[0], sample, identity_start)]);
}

// Fixed shrinkage takes its mean variance over the constant columns too. Another amount then gives
// the same covariance but for a factor, which the temperature makes up.
Tuning as_fixed_shrinkage(Tuning t, const Vector& within) {
  if (t.target != Target::identity) return t;
  const double share = double((t.variances.array() > 0).count()) / double(within.size());
  t.amount = 1 / (1 + (1 - t.amount) / t.amount * share);
  const double factor = 1 - t.amount + t.amount * share;
  t.variances.setConstant(within.mean());
  t.temperature.value /= factor;
  t.temperature.biases /= factor;
  return t;
}

void shrink_as_tuned(Covariance& c, const Statistics& s, std::optional<Target> target) {
  Tuning t = tune(c, s, target);
  const double kept_odds = (1 - t.amount) / t.amount;
  t = as_fixed_shrinkage(std::move(t), c.scatter.diagonal());
  c.blend(t.amount, t.variances);
  c.shrinkage[0] = t.amount;
  c.target = t.target;
  c.temperature = t.temperature.value;
  c.offsets = t.temperature.offsets(s.counts);
  if (t.row_products && t.amount < 1) c.ridge_products = share(*t.row_products * kept_odds);
}

}  // namespace fisherlda
