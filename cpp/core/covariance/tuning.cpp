#include "core/covariance/tuning.hpp"

#include "core/algebra/linalg.hpp"
#include "core/covariance/rank_rule.hpp"
#include "core/covariance/resolvent.hpp"

namespace fisherlda {
namespace {

// Beyond this f, as near n = d with little shrinkage, the estimate is too unsteady to go by.
constexpr double kMostInflation = 10;
// The pairs among this many classes stand for all.
constexpr Index kMostClasses = 48;
// Errors this close, as logarithms, are a tie, which the stronger shrinkage wins.
constexpr double kErrorTie = 1e-7;
// A signal is taken to be at least this many of its standard errors.
constexpr double kLeastSignal = 0.25;
// The separation is itself uncertain, by a share of about sqrt(f / 2 v). Candidates are compared
// this many of those below their estimates, which keeps a lucky one from winning.
constexpr double kCaution = 0.7;
// Real classes have heavier tails than Gaussians. Where rows are few, the log-odds are taken to
// grow as for Student's t on about this many degrees of freedom.
constexpr double kTailFreedom = 8;
// Classes farther apart than this, in standard deviations, are as good as certain.
constexpr double kCertain = 1e3;

// From 1 downwards, four to a power of ten of the odds a / (1 - a).
const Vector& candidates() {
  static const Vector amounts = [] {
    const Vector odds = Eigen::pow(10.0, Vector::LinSpaced(35, 1.5, -7).array());
    Vector all(odds.size() + 1);
    all << 1, odds.array() / (1 + odds.array());
    return all;
  }();
  return amounts;
}

// log Phi(-z)
double log_tail(double z) {
  return z < 30 ? std::log(std::erfc(z / std::sqrt(2.0)) / 2)
                : -z * z / 2 - std::log(z * 2.5066282746);
}

// The variances to shrink towards. A column that has none within the classes, but whose means
// differ, gets as much as if one row had strayed between them.
Vector targets(const Covariance& c, const Statistics& s, double freedom) {
  const Vector inverse_std = column_inverse_std(c.scatter.diagonal(), s);
  if ((inverse_std.array() > 0).all()) return c.scatter.diagonal();
  const Vector between = s.between_scatter().diagonal() / s.counts.sum();
  const Vector fallback_variances =
      (column_inverse_std(between, s).array() > 0).select(between / std::max(freedom, 1.0), 0.0);
  return (inverse_std.array() > 0).select(c.scatter.diagonal(), fallback_variances);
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

struct Estimate {
  double log_error, scale;
};

// For candidate `a`. The scale weighs each pair by its share of the errors.
Estimate estimate(const Statistics& s, const ClassPairs& pairs, const Resolvents& r, Index a,
                  double f, double freedom) {
  const double tail = 1 / (1 / (kTailFreedom + 2 * freedom / double(s.features())) + 1 / freedom);
  const double caution = std::exp(-kCaution * std::sqrt(f / (2 * freedom)));
  const Index count = Index(r.pairs.size());
  Vector log_errors(count), scales(count);
  for (Index p = 0; p < count; ++p) {
    const Index i = pairs.classes[r.pairs[p].first], j = pairs.classes[r.pairs[p].second];
    const double uncertainty = (1 / s.size(i) + 1 / s.size(j)) * f;
    const double signal = r.forms(p, a) - uncertainty * r.traces[a];
    const double noise =
        std::max(f * f * r.squared_forms(p, a), std::pow(signal / kCertain, 2) + kEpsilon);
    log_errors[p] = log_tail(caution * signal / (2 * std::sqrt(noise))) +
                    (std::log(s.counts[i]) + std::log(s.counts[j])) / 2;

    // A signal that is small beside its own standard error is mostly luck.
    const double null_variance = 2 * uncertainty * uncertainty * r.squared_traces[a];
    const double found = std::max(signal, kLeastSignal * std::sqrt(null_variance));
    const double believed =
        found / (1 + (null_variance + 4 * uncertainty * noise / f) / (found * found));
    const double log_odds = believed * believed / (2 * noise);
    scales[p] = 2 * tail * std::log1p(log_odds / tail) / believed;
  }
  const double largest = log_errors.maxCoeff();
  const Vector shares = (log_errors.array() - largest).exp();
  return {largest + std::log(shares.sum() / s.counts.sum()), shares.dot(scales) / shares.sum()};
}

}  // namespace

void shrink_as_tuned(Covariance& c, const Statistics& s) {
  const double size = s.size(), freedom = size - double(s.present_classes());
  const Vector target = targets(c, s, freedom);
  const Vector inverse_std = (target.array() > 0).select(target.array().rsqrt(), 0.0);
  const ClassPairs pairs(s);
  double amount = 1;
  SharedMatrix products;
  if (freedom < 0.5 || pairs.ends.empty() ||
      !c.scatter.diagonal().cwiseProduct(inverse_std).any()) {
    // With no spread to go by, differences of squared distances vary by about the root of d.
    c.temperature = std::sqrt(std::max(double((inverse_std.array() > 0).count()), 1.0));
  } else {
    // The estimate is in units of the unbiased covariance, of which c is this share.
    const double unbiasing =
        s.counts.sum() * freedom / size *
        s.shares().dot(c.weights.size() == 1 ? Vector::Constant(s.classes(), c.weights[0])
                                             : c.weights);
    const Matrix means = s.centred_means(s.median_mean())(pairs.classes, Eigen::placeholders::all) *
                         (std::sqrt(unbiasing) * inverse_std).asDiagonal();
    const Resolvents r(c.scatter, inverse_std, means, pairs.ends, candidates(), freedom);
    double least = kInfinity;
    for (Index a = 0; a < r.usable; ++a) {
      const double left = 1 - (1 - candidates()[a]) * r.traces[a] / freedom;
      if (left * kMostInflation < 1) break;
      const Estimate e = estimate(s, pairs, r, a, 1 / left, freedom);
      if (!(e.log_error < least - kErrorTie) || !(e.scale > 0)) continue;
      least = e.log_error;
      amount = candidates()[a];
      c.temperature = 1 / (e.scale * unbiasing);
    }
    products = r.row_products;
  }
  c.blend(amount, target);
  c.shrinkage[0] = amount;
  if (products && amount < 1) c.ridge_products = share(*products * ((1 - amount) / amount));
}

}  // namespace fisherlda
