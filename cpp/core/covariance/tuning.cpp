#include "core/covariance/tuning.hpp"

#include "core/algebra/linalg.hpp"
#include "core/covariance/overfitting.hpp"
#include "core/covariance/rank_rule.hpp"
#include "core/covariance/resolvent.hpp"
#include "core/covariance/shrinkage.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

// The constants were chosen on the real data of bench/datasets.py, and bench/defaults.py checks
// them on the sets that it holds out as well.
namespace fisherlda {
namespace {

// Where Q fits more of the degrees of freedom than this, as near n = d with little shrinkage, the
// estimate is too unsteady to go by.
constexpr double kMostFitted = 0.9;
// So it is where one row of each class has all but this share of the weight.
constexpr double kLeastRetained = 1e-3;
// The pairs among this many classes stand for all.
constexpr Index kMostClasses = 48;

// The best of many noisy estimates is mostly luck. So a candidate loses this many standard errors
// of its separation, times the root of how many powers of ten its odds a / (1 - a) lie from the
// usual ones. Those are three times the odds of OAS's amount, which suits the covariance itself.
constexpr double kPull = 1.5, kUsualOverOas = 3;
// Columns in one unit, as of a spectrum, may be so smooth that they want any amount however small.
// So for the identity the pull stops growing at this many powers of ten.
constexpr double kFarthestPull = 1;
// The diagonal does not depend on units, so the identity must beat it by a standard error; or by
// less, on not many more degrees of freedom than this, where the diagonal is itself uncertain.
constexpr double kFreedomForMargin = 40;

// For the temperature, a signal is taken to be at least this many of its standard errors. Real
// classes have heavier tails than Gaussians, so the log-odds grow as for Student's t on about this
// many degrees of freedom.
constexpr double kLeastSignal = 0.5, kTailFreedom = 6;
// Classes farther apart than this, in standard deviations, are as good as certain.
constexpr double kCertain = 1e3;

// The identity is not tried where the mean variance is this many times the median, as it is with
// mixed units, nor where it is within this factor of the geometric mean, so that the targets agree.
constexpr double kMixedUnits = 30, kSameTargets = 1.1;

// The logarithms of the candidates' odds, downwards by half powers of ten. The first stands for 1.
constexpr Index kCandidates = 19;
double log_odds_of(Index candidate) { return 2 - 0.5 * double(candidate); }

const Vector& candidate_amounts() {
  static const Vector amounts = [] {
    Vector all = Vector::Ones(kCandidates);
    for (Index a = 1; a < kCandidates; ++a) all[a] = 1 / (1 + std::pow(10.0, -log_odds_of(a)));
    return all;
  }();
  return amounts;
}

// log Phi(-z)
double log_tail(double z) {
  return z < 30 ? std::log(std::erfc(z / std::sqrt(2.0)) / 2)
                : -z * z / 2 - std::log(z * 2.5066282746);
}

// Its inverse, roughly, by Polya's approximation. It is only compared with others.
double separation_for(double log_error) {
  const double error = std::min(std::exp(log_error), 1 - kEpsilon);
  const double z = std::sqrt(std::max(-1.5707963 * (log_error + std::log(4 * (1 - error))), 0.0));
  return error < 0.5 ? z : -z;
}

struct ClassPairs {
  explicit ClassPairs(const Statistics& s) {
    const Indices present = s.present();
    const Index count = std::min(Index(present.size()), kMostClasses);
    for (Index i = 0; i < count; ++i) classes.push_back(present[i * Index(present.size()) / count]);
    for (Index i = 0; i < count; ++i) {
      for (Index j = 0; j < i; ++j) ends.push_back({i, j});
    }
  }

  Indices classes;
  std::vector<std::pair<Index, Index>> ends;  // places in `classes`
};

// Light rows say little about a mean, but nearly as much as others about the shape of a covariance.
double generous_freedom(const Evidence& evidence, const Statistics& s) {
  return evidence.sizes.hill.sum() - double(s.present_classes());
}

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

// The estimates for one target.
class TargetEstimates {
 public:
  // `means` are those of the pairs' classes. The scatter is `unbiasing` times the unbiased
  // covariance.
  TargetEstimates(const Scatter& scatter, const Statistics& s, const ClassPairs& pairs,
                  const Matrix& means, double unbiasing, Target target, const Vector& variances,
                  Evidence evidence, const ScatterExtent& extent)
      : inverse_std_((variances.array() > 0).select(variances.array().rsqrt(), 0.0)),
        r_(scatter, inverse_std_, scale_columns(copied(means), std::sqrt(unbiasing) * inverse_std_),
           pairs.ends, candidate_amounts(), extent),
        columns_((variances.array() > 0).count()),
        is_diagonal_(target == Target::diagonal),
        classes_(pairs.classes),
        freedom_(generous_freedom(evidence, s)) {
    // Rows that are blends or unrecorded copies of others show as a scatter of too low a rank,
    // whose span the means leave.
    const bool all_vary = (scatter.diagonal().array() > 0).count() == columns_;
    if (all_vary && !evidence.is_table && r_.leaves_span &&
        double(r_.rank) < std::min(freedom_ - 0.5, double(columns_))) {
      evidence.rows = double(r_.rank + s.present_classes());
      evidence.sizes.kish *= evidence.rows / evidence.sizes.hill.sum();
      evidence.sizes.hill *= evidence.rows / evidence.sizes.hill.sum();
      freedom_ = double(r_.rank);
    }
    const RowWeights weights(s.shares(), evidence);
    for (Index a = 0; a < r_.usable; ++a) {
      const double fitted = (1 - candidate_amounts()[a]) * r_.traces[a];
      if (fitted > kMostFitted * weights.most_fitted()) break;
      overfits_.push_back(weights.overfit(fitted));
    }
    const Vector sizes = evidence.sizes.kish(classes_), counts = s.counts(classes_);
    standard_error_ = std::sqrt(sizes.cwiseInverse().mean() / double(sizes.size()));
    log_weights_.resize(Index(r_.pairs.size()));
    const Vector logs = (counts / counts.maxCoeff()).array().log();
    for (Index p = 0; p < log_weights_.size(); ++p) {
      const auto [i, j] = r_.pairs[p];
      log_weights_[p] = (logs[i] + logs[j]) / 2;
    }
    log_weights_.array() -= std::log(log_weights_.array().exp().sum());
  }

  // The best candidate, and its separation less the pull, in standard errors.
  std::pair<Index, double> best() const {
    const double energy = r_.squared_traces[0] * std::pow(double(columns_) / r_.traces[0], 2);
    const double oas = std::min(oas_intensity(energy, columns_, freedom_), candidate_amounts()[1]);
    const double usual = std::log10(kUsualOverOas * oas / (1 - oas));
    std::pair<Index, double> best{0, -kInfinity};
    for (Index a = 0; a < Index(overfits_.size()); ++a) {
      const Vector log_errors = estimate(a).log_errors;
      const double largest = log_errors.maxCoeff();
      const double log_error = largest + std::log((log_errors.array() - largest).exp().sum());
      const double merit = separation_for(log_error) / standard_error_ -
                           kPull * std::sqrt(std::min(std::abs(log_odds_of(a) - usual),
                                                      is_diagonal_ ? kInfinity : kFarthestPull));
      if (merit > best.second + 1e-7) best = {a, merit};  // a tie goes to the stronger shrinkage
    }
    return best;
  }

  // What makes the log-odds honest, and what would for Gaussian classes. Each pair counts by its
  // share of the errors.
  std::pair<double, double> scales(Index a) const {
    const Estimate e = estimate(a);
    const double tail = 1 / (1 / kTailFreedom + 1 / freedom_);
    const Vector shares = (e.log_errors.array() - e.log_errors.maxCoeff()).exp();
    double sum = 0, gaussian = 0;
    for (Index p = 0; p < shares.size(); ++p) {
      const double null_spread =
          uncertainty(p, a) * std::sqrt(2 * overfits_[a].noise * r_.squared_traces[a]);
      const double signal = std::max(e.signals[p], kLeastSignal * null_spread);
      sum += shares[p] * 2 * tail * std::log1p(signal * signal / (2 * e.noises[p] * tail)) / signal;
      gaussian += shares[p] * signal / e.noises[p];
    }
    return {sum / shares.sum(), gaussian / shares.sum()};
  }

  // Half of what its mean's error adds to the squared distances of each class's new rows.
  Vector biases(Index a) const {
    const auto sizes = overfits_[a].sizes.array();
    return (sizes > 0).select(new_distance(a) / (2 * sizes), 0.0);
  }

  const SharedMatrix& row_products() const { return r_.row_products; }

 private:
  struct Estimate {
    Vector signals, noises, log_errors;  // of each pair; the errors are weighted
  };

  // tr(Sigma Q) for the true covariance Sigma: the mean squared distance of a new row from its
  // mean.
  double new_distance(Index a) const {
    return r_.traces[a] * overfits_[a].distance * (1 + 3 * target_overfit(a));
  }

  // 1 / n_i + 1 / n_j for pair p.
  double uncertainty(Index p, Index a) const {
    const Vector& sizes = overfits_[a].sizes;
    return 1 / sizes[classes_[r_.pairs[p].first]] + 1 / sizes[classes_[r_.pairs[p].second]];
  }

  // A diagonal target comes from the same rows. One over a variance on v degrees of freedom is too
  // large by a share of 2 / (v - 2) for Gaussians, and about 3 / (v - 2) for real columns, and the
  // noise grows by 4 / (v - 2). This is 1 / (v - 2), times the square of the target's part in Q.
  double target_overfit(Index a) const {
    const double part = 1 - (1 - candidate_amounts()[a]) * r_.traces[a] / double(columns_);
    return is_diagonal_ ? part * part / std::max(freedom_ - 2, 1.0) : 0;
  }

  Estimate estimate(Index a) const {
    const Index count = log_weights_.size();
    const double distance = new_distance(a),
                 inflation = (1 + 4 * target_overfit(a)) * overfits_[a].noise;
    Estimate e{Vector(count), Vector(count), Vector(count)};
    for (Index p = 0; p < count; ++p) {
      const double signal = e.signals[p] = r_.forms(p, a) - uncertainty(p, a) * distance;
      e.noises[p] = std::max(inflation * r_.squared_forms(p, a),
                             signal * signal / (kCertain * kCertain) + kEpsilon);
      e.log_errors[p] = log_tail(signal / (2 * std::sqrt(e.noises[p]))) + log_weights_[p];
    }
    return e;
  }

  const Vector inverse_std_;
  const Resolvents r_;
  const Index columns_;  // that are not the same in every row
  const bool is_diagonal_;
  const Indices& classes_;
  double freedom_, standard_error_;
  std::vector<Overfit> overfits_;  // of the candidates that can be judged
  Vector log_weights_;             // of each pair, by its share of the rows
};

// The mean variance, for the columns that are not the same in every row.
Vector identity_target(const Covariance& c, const Vector& diagonal) {
  const Vector varies = (c.scatter.diagonal().array() > 0 || diagonal.array() > 0).cast<double>();
  return varies * (c.scatter.diagonal().sum() / std::max(varies.sum(), 1.0));
}

bool identity_may_win(const Vector& variances) {
  std::vector<double> positive;
  for (const double v : variances) {
    if (v > 0) positive.push_back(v);
  }
  const Eigen::Map<Vector> all(positive.data(), Index(positive.size()));
  const double mean = all.mean();
  if (std::log(mean) - all.array().log().mean() < std::log(kSameTargets)) return false;
  std::nth_element(positive.begin(), positive.begin() + all.size() / 2, positive.end());
  return mean < kMixedUnits * positive[all.size() / 2];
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

Tuning tune(const Covariance& c, const Statistics& s, std::optional<Target> wanted,
            double identity_start) {
  require_representable(s, c.scatter.diagonal());
  const Evidence evidence = Evidence::for_pooled_covariance(s);
  const ClassPairs pairs(s);
  const Vector diagonal = diagonal_target(c.scatter.diagonal(), s);
  const RowWeights weights(s.shares(), evidence);
  const double freedom = generous_freedom(evidence, s), retained = weights.retained();
  if (freedom < 0.5 || retained < kLeastRetained || pairs.ends.empty() ||
      !column_inverse_std(c.scatter.diagonal(), s).any()) {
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
  if (Index(pairs.classes.size()) < s.classes())
    means = Matrix(means(pairs.classes, Eigen::placeholders::all));
  const ScatterExtent extent{evidence.freedom, evidence.rows - double(s.present_classes()),
                             kMostFitted * weights.most_fitted(),
                             lacks_many_columns(s, pairs.classes, c.scatter.diagonal())};
  Tuning tried[2];
  double merits[2] = {-kInfinity, -kInfinity};
  const auto attempt = [&](Index i) {
    Tuning& t = tried[i];
    t.target = i ? Target::identity : wanted.value_or(Target::diagonal);
    t.variances = t.target == Target::diagonal ? diagonal : identity_target(c, diagonal);
    const TargetEstimates all(c.scatter, s, pairs, means, unbiasing, t.target, t.variances,
                              evidence, extent);
    const auto [a, merit] = all.best();
    merits[i] = merit;
    t.amount = candidate_amounts()[a];
    if (const auto [scale, gaussian] = all.scales(a); scale > 0) {
      t.temperature.value = 1 / (scale * unbiasing);
      t.temperature.flattening = gaussian / scale;
    }
    t.temperature.biases = all.biases(a) / unbiasing;
    t.temperature.bound_biases(s.counts);
    t.row_products = all.row_products();
  };
  // A reduction keeps only one thread busy.
  const Index targets = !wanted && identity_may_win(c.scatter.diagonal()) ? 2 : 1;
  extent.is_estimated(s.features()) ? parallel_jobs(targets, attempt)
                                    : parallel_for(targets, attempt);
  const double margin = freedom / (freedom + kFreedomForMargin);
  return std::move(tried[merits[1] + identity_start > merits[0] + margin]);
}

void shrink_as_tuned(Covariance& c, const Statistics& s, std::optional<Target> target) {
  Tuning t = tune(c, s, target);
  const double kept_odds = (1 - t.amount) / t.amount;
  if (t.target == Target::identity) {
    // Fixed shrinkage takes its mean variance over the constant columns too. Another amount then
    // gives the same covariance but for this factor, which the temperature makes up.
    const double share = double((t.variances.array() > 0).count()) / double(c.features());
    t.amount = 1 / (1 + kept_odds * share);
    const double factor = 1 - t.amount + t.amount * share;
    t.variances.setConstant(c.scatter.diagonal().mean());
    t.temperature.value /= factor;
    t.temperature.biases /= factor;
  }
  c.blend(t.amount, t.variances);
  c.shrinkage[0] = t.amount;
  c.target = t.target;
  c.temperature = t.temperature.value;
  c.offsets = t.temperature.offsets(s.counts);
  if (t.row_products && t.amount < 1) c.ridge_products = share(*t.row_products * kept_odds);
}

}  // namespace fisherlda
