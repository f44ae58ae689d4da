#include "core/covariance/class_tuning.hpp"

#include "core/algebra/f_distribution.hpp"
#include "core/algebra/tridiagonal.hpp"
#include "core/covariance/covariance_model.hpp"
#include "core/covariance/overfitting.hpp"
#include "core/covariance/tuning.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

// Real classes have heavier tails than Gaussians, which the likelihood takes for differences
// between them. They are classified best with this many times the rows that it chooses, about a
// pool whose odds of shrinkage are this many times LDA's.
constexpr double kPriorBoost = 2, kShrinkageBoost = 3;

// A column that is constant in a class, as a pixel at the edge of an image is, has rare large
// values, of which its variance says little. QDA suffers far more from that than LDA does.
constexpr double kIdentityStart = 4;

// The candidates for m are d times these powers of the root of two.
constexpr int kWeakestPrior = -8, kStrongestPrior = 14;

// On this many degrees of freedom a class's scale goes half the way to its estimate, in logarithms.
constexpr double kFreedomForScale = 25, kLeastScale = 1e-3;

// In the likelihood, so many classes stand for all.
constexpr Index kMostInLikelihood = 48;

bool has_rare_columns(const Statistics& s, const Vector& sizes) {
  constexpr double kEnoughRows = 10;
  const auto varies = (s.within_scatter().diagonal().array() > 0).eval();
  for (Index k = 0; k < s.classes(); ++k) {
    if (sizes[k] >= kEnoughRows && (varies && s.class_scatter(k).diagonal().array() == 0).any())
      return true;
  }
  return false;
}

// The eigenvalues of a class's scatter, relative to the prior that the other classes give.
struct RelativeSpectrum {
  double freedom;
  Vector values;
};

// The prior holds the class's own unbiased covariance, with the share `own`. Taking that out turns
// an eigenvalue v, relative to the whole prior, into (1 - own) v / (1 - own v).
RelativeSpectrum relative_spectrum(const Scatter& unbiased, double freedom, double own,
                                   const CovarianceModel& prior) {
  const std::optional<Factor> z = unbiased.factor();
  const Matrix square =
      z ? gram(prior.whiten(z->dense())) : prior.whiten(transposed(prior.whiten(unbiased.dense())));
  if (square.size() == 0) return {freedom, {}};
  const Matrix no_vectors = Matrix::Zero(1, square.rows());
  Tridiagonal t(square, &no_vectors);
  t.diagonalise();
  const auto values = t.diagonal.array().max(0.0);
  return {freedom, freedom * (1 - own) * values / (1 - own * values).max(1e-12)};
}

// Up to a constant, where the prior's mean is the identity of order d.
double log_marginal_likelihood(const RelativeSpectrum& c, double m, Index d) {
  const double prior_freedom = m + double(d) + 1;
  double sum = 0;
  for (Index j = 0; j < d; ++j)
    sum += log_gamma((prior_freedom + c.freedom - double(j)) / 2) -
           log_gamma((prior_freedom - double(j)) / 2);
  return sum - c.freedom * double(d) / 2 * std::log(m) -
         (prior_freedom + c.freedom) / 2 * (1 + c.values.array() / m).log().sum();
}

// A class that is tighter than the others in most directions would otherwise be pulled out to their
// size. This is the likeliest scale of a prior worth d rows, with the class counted as no more, so
// that no few directions can sway it. It is never raised: outlying rows make a class look wide.
double scale_of(const RelativeSpectrum& c, Index d) {
  const double rows = double(d), freedom = std::min(c.freedom, rows);
  const double wanted = freedom * rows / (2 * rows + 1 + freedom);
  const auto values = (c.values.array() * (freedom / c.freedom)).eval();
  double inverse = 1;  // Newton's method climbs to it, as the sum is concave
  for (int step = 0; step < 30 && inverse < 1 / kLeastScale; ++step) {
    const auto total = rows + inverse * values;
    const double change =
        (wanted - (inverse * values / total).sum()) / (rows * values / total.square()).sum();
    if (!(change > 1e-10 * inverse)) break;
    inverse += change;
  }
  return std::pow(std::max(1 / inverse, kLeastScale), c.freedom / (c.freedom + kFreedomForScale));
}

struct Prior {
  double rows;    // m
  Vector scales;  // c_k
};

Prior fitted_prior(const Statistics& s, const Vector& sizes, const Covariance& pool, double tol,
                   bool is_scaled) {
  const CovarianceModel model(s, pool, tol, false);
  const Index d = std::max<Index>(model.rank(), 1);
  Indices scattered;
  for (const Index k : s.present()) {
    if (sizes[k] > 1.5) scattered.push_back(k);
  }
  const Index count = Index(scattered.size()),
              step = std::max<Index>(ceil_div(count, kMostInLikelihood), 1);
  Matrix likelihoods = Matrix::Zero(count, kStrongestPrior - kWeakestPrior + 1);
  const auto candidate = [&](Index i) {
    return double(d) * std::exp2(double(kStrongestPrior - i) / 2);
  };
  Vector scales = Vector::Ones(s.classes());
  parallel_for(count, [&](Index i) {
    const Index k = scattered[i];
    const double divisor = s.counts[k] * (1 - 1 / sizes[k]);
    RelativeSpectrum c = relative_spectrum(s.class_scatter(k).scaled(1 / divisor), sizes[k] - 1,
                                           pool.weights[0] * divisor, model);
    if (is_scaled) c.values /= scales[k] = scale_of(c, d);
    for (Index a = 0; i % step == 0 && a < likelihoods.cols(); ++a)
      likelihoods(i, a) = log_marginal_likelihood(c, candidate(a), d);
  });
  Index best = 0;
  if (count > 0) likelihoods.colwise().sum().maxCoeff(&best);
  return {kPriorBoost * candidate(best), std::move(scales)};
}

}  // namespace

std::vector<Covariance> tuned_class_covariances(const Statistics& s, std::optional<double> pooling,
                                                const CovarianceRule& rule) {
  const Evidence evidence = Evidence::for_class_covariances(s);
  const Vector& sizes = evidence.sizes.kish;
  const double retained = RowWeights(s.shares(), evidence).retained();
  const double pooled_weight = 1 / (std::max(retained, kEpsilon) * s.counts.sum());
  Covariance pool(s.within_scatter().scaled(pooled_weight));
  pool.weights[0] = pooled_weight;
  Tuning t = tune(pool, s, rule.target, has_rare_columns(s, sizes) ? kIdentityStart : 0);
  const double amount = kShrinkageBoost * t.amount / (1 - t.amount + kShrinkageBoost * t.amount);
  Covariance shrunk = pool;
  shrunk.blend(pooling ? 1 : amount, t.variances);
  const Prior prior = fitted_prior(s, sizes, shrunk, rule.tol, !pooling);
  const double m = prior.rows;

  // LDA's temperature allows for the means' errors. The classes' own covariances add theirs, the
  // more so the weaker the prior.
  const double columns = double((t.variances.array() > 0).count());
  const double mean_freedom = std::max(evidence.freedom, 0.0) / double(s.present_classes());
  const double extra = std::sqrt(1 + columns / (m + mean_freedom / 8));
  t.temperature.value *= extra;
  t.temperature.flattening *= extra;
  // A tight class must not become surer about the rows outside it, nor may that favour the priors.
  t.temperature.value /= prior.scales.minCoeff();
  t.temperature.neutral /= prior.scales.minCoeff();

  std::vector<Covariance> covariances;
  for (Index k = 0; k < s.classes(); ++k) {
    checkpoint();
    const double freedom = std::max(sizes[k] - 1, 0.0), trust = freedom / (freedom + m);
    const double p = pooling.value_or(1 - trust), own = pooling ? (1 - p) * trust : trust;
    const double own_weight = freedom > 1e-9 ? own * sizes[k] / (freedom * s.counts[k]) : 0;
    const double pool_share = prior.scales[k] * p * (1 - amount);
    Covariance c(
        Scatter::sum({s.class_scatter(k).scaled(own_weight), pool.scatter.scaled(pool_share)}));
    c.ridge = prior.scales[k] * (1 - own - p * (1 - amount)) * t.variances;
    c.weights[0] = pool_share * pooled_weight;
    c.own_weight = own_weight;
    c.shrinkage[0] = amount;
    c.pooling = p;
    c.target = t.target;
    c.temperature = t.temperature.value;
    covariances.push_back(std::move(c));
  }
  covariances[0].offsets = t.temperature.offsets(s.counts);
  return covariances;
}

}  // namespace fisherlda
