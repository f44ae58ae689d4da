#include "core/covariance/error_estimates.hpp"

#include "core/covariance/shrinkage.hpp"

// The constants were chosen on the real data of bench/datasets.py, and bench/defaults.py checks
// them on the sets that it holds out as well.
namespace fisherlda {
namespace {

// Where Q fits more of the degrees of freedom than this, as near n = d with little shrinkage, the
// estimate is too unsteady to go by.
// It is a little over 0.9, which one degree of freedom can reach exactly.
constexpr double kMostFitted = 0.9 + 1e-9;
// The pairs among this many classes stand for all.
constexpr Index kMostClasses = 48;

// The best of many noisy estimates is mostly luck. So a candidate loses this many standard errors
// of its separation, times the root of how many powers of ten its odds a / (1 - a) lie from the
// usual ones. Those are three times the odds of OAS's amount, which suits the covariance itself.
constexpr double kOddsPenalty = 1.5, kUsualOverOas = 3;
// Columns in one unit, as of a spectrum, may be so smooth that they want any amount however small.
// So for the identity the penalty stops growing at this many powers of ten.
constexpr double kMostPenalisedPowers = 1;

// For the temperature, a signal is taken to be at least this many of its standard errors. Real
// classes have heavier tails than Gaussians, so the log-odds grow as for Student's t on about this
// many degrees of freedom.
constexpr double kLeastSignal = 0.5, kTailFreedom = 6;
// Classes farther apart than this, in standard deviations, are as good as certain.
constexpr double kCertain = 1e3;

// The logarithms of the candidates' odds, downwards by half powers of ten. The first stands for 1.
double log_odds_of(Index candidate) { return 2 - 0.5 * double(candidate); }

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

// The estimates for one target. `columns` is how many are not the same in every row.
class TargetEstimates {
 public:
  TargetEstimates(const TuningSample& sample, const Resolvents& r, Target target, Index columns)
      : sample_(sample),
        r_(r),
        columns_(columns),
        is_diagonal_(target == Target::diagonal),
        log_weights_(Index(r.pairs.size())),
        signals_(log_weights_.size()),
        noises_(log_weights_.size()),
        log_errors_(log_weights_.size()) {
    const Vector roots = sample.counts.cwiseSqrt();
    for (Index p = 0; p < log_weights_.size(); ++p)
      log_weights_[p] = roots[first_of(p)] * roots[second_of(p)];
    log_weights_ = (log_weights_ / log_weights_.sum()).array().log();
  }

  // The best candidate, and its separation less the penalty, in standard errors.
  std::pair<Index, double> best() {
    const double energy = r_.squared_traces[0] * std::pow(double(columns_) / r_.traces[0], 2);
    const double oas =
        std::min(oas_intensity(energy, columns_, sample_.freedom), candidate_amounts()[1]);
    const double usual = std::log10(kUsualOverOas * oas / (1 - oas));
    std::pair<Index, double> best{0, -kInfinity};
    for (Index a = 0; a < r_.usable && fitted(a) <= sample_.most_fitted(); ++a) {
      estimate(a);
      double log_error = log_errors_.maxCoeff();
      if (log_errors_.size() > 1)
        log_error += std::log((log_errors_.array() - log_error).exp().sum());
      const double merit =
          separation_for(log_error) / sample_.standard_error -
          kOddsPenalty * std::sqrt(std::min(std::abs(log_odds_of(a) - usual),
                                            is_diagonal_ ? kInfinity : kMostPenalisedPowers));
      if (merit > best.second + 1e-7) best = {a, merit};  // a tie goes to the stronger shrinkage
    }
    return best;
  }

  // What makes the log-odds honest. Each pair counts by its share of the errors.
  TunedTemperature temperature(Index a, double unbiasing) {
    estimate(a);
    const double tail = 1 / (1 / kTailFreedom + 1 / sample_.freedom);
    const Vector shares = (log_errors_.array() - log_errors_.maxCoeff()).exp();
    double scale = 0, gaussian = 0;  // of the log-odds, with heavy tails and without
    for (Index p = 0; p < shares.size(); ++p) {
      const double null_spread =
          uncertainty(p) * std::sqrt(2 * overfit_.noise * r_.squared_traces[a]);
      const double signal = std::max(signals_[p], kLeastSignal * null_spread);
      scale +=
          shares[p] * 2 * tail * std::log1p(signal * signal / (2 * noises_[p] * tail)) / signal;
      gaussian += shares[p] * signal / noises_[p];
    }
    TunedTemperature t;
    if (scale > 0) {
      t.value = shares.sum() / (scale * unbiasing);
      t.flattening = gaussian / scale;
    }
    // Half of what its mean's error adds to the squared distances of each class's new rows.
    t.biases = (sizes().array() > 0).select(new_distance_ / (2 * unbiasing * sizes().array()), 0.0);
    t.bound_biases(sample_.counts);
    return t;
  }

 private:
  Index first_of(Index p) const { return sample_.classes[r_.pairs[p].first]; }
  Index second_of(Index p) const { return sample_.classes[r_.pairs[p].second]; }
  double fitted(Index a) const { return (1 - candidate_amounts()[a]) * r_.traces[a]; }

  const Vector& sizes() const {
    return overfit_.sizes.size() > 0 ? overfit_.sizes : sample_.evidence.sizes.kish;
  }

  // 1 / n_i + 1 / n_j for pair p.
  double uncertainty(Index p) const { return 1 / sizes()[first_of(p)] + 1 / sizes()[second_of(p)]; }

  // A diagonal target comes from the same rows. One over a variance on v degrees of freedom is too
  // large by a share of 2 / (v - 2) for Gaussians, and about 3 / (v - 2) for real columns, and the
  // noise grows by 4 / (v - 2). This is 1 / (v - 2), times the square of the target's part in Q.
  double target_overfit(Index a) const {
    const double part = 1 - fitted(a) / double(columns_);
    return is_diagonal_ ? part * part / std::max(sample_.freedom - 2, 1.0) : 0;
  }

  void estimate(Index a) {
    overfit_ = sample_.weights.overfit(fitted(a));
    new_distance_ = r_.traces[a] * overfit_.distance * (1 + 3 * target_overfit(a));
    const double inflation = (1 + 4 * target_overfit(a)) * overfit_.noise;
    for (Index p = 0; p < signals_.size(); ++p) {
      const double signal = signals_[p] = r_.forms(p, a) - uncertainty(p) * new_distance_;
      noises_[p] = std::max(inflation * r_.squared_forms(p, a),
                            signal * signal / (kCertain * kCertain) + kEpsilon);
      log_errors_[p] = log_tail(signal / (2 * std::sqrt(noises_[p]))) + log_weights_[p];
    }
  }

  const TuningSample& sample_;
  const Resolvents& r_;
  const Index columns_;
  const bool is_diagonal_;
  Vector log_weights_;  // of each pair, by its share of the rows

  // Of the candidate that was last estimated.
  Overfit overfit_{};
  double new_distance_ = 0;  // tr(Sigma Q): a new row's mean squared distance from its true mean
  Vector signals_, noises_, log_errors_;  // of each pair; the errors are weighted
};

}  // namespace

const Vector& candidate_amounts() {
  static const Vector amounts = [] {
    Vector all = Vector::Ones(kMostAmounts);
    for (Index a = 1; a < all.size(); ++a) all[a] = 1 / (1 + std::pow(10.0, -log_odds_of(a)));
    return all;
  }();
  return amounts;
}

TuningSample::TuningSample(Vector of_classes, Evidence given)
    : counts(std::move(of_classes)),
      evidence(std::move(given)),
      weights(counts / counts.sum(), evidence) {
  const Indices present = where_positive(counts);
  // Light rows say little about a mean, but nearly as much as others about a covariance's shape.
  freedom = evidence.sizes.hill.sum() - double(present.size());
  const Index count = std::min(Index(present.size()), kMostClasses);
  for (Index i = 0; i < count; ++i) {
    classes.push_back(present[i * Index(present.size()) / count]);
    for (Index j = 0; j < i; ++j) pairs.push_back({i, j});
  }
  standard_error = std::sqrt(evidence.sizes.kish(classes).cwiseInverse().mean() / double(count));
}

double TuningSample::most_fitted() const { return kMostFitted * weights.most_fitted(); }

Tuning best_tuning(const TuningSample& sample, const Resolvents& r, Target target, Vector variances,
                   double unbiasing) {
  TargetEstimates all(sample, r, target, (variances.array() > 0).count());
  const auto [a, merit] = all.best();
  return {target,
          candidate_amounts()[a],
          std::move(variances),
          all.temperature(a, unbiasing),
          r.row_products,
          merit};
}

}  // namespace fisherlda
