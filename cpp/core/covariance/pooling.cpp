#include "core/covariance/pooling.hpp"

#include "core/covariance/class_tuning.hpp"
#include "core/covariance/rank_rule.hpp"
#include "core/covariance/shrinkage.hpp"
#include "core/covariance/tuning.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {
namespace {

// Weights that differ by no more than the rounding of share / count are the same.
constexpr double kSameWeight = 1 - 1e-13;

// `fallback_variances` are the variances for columns that have none of their own, which
// `inverse_std` mark by zero.
void shrink_by_oas(Covariance& c, double size, const Vector& inverse_std,
                   const Vector& fallback_variances) {
  const bool wide = !c.scatter.is_sparse() && c.scatter.smaller_order() < c.features();
  // The products of wide rows are kept, as the solve needs them too.
  Matrix square = wide ? c.scatter.smaller_square(inverse_std) : Matrix();
  const double energy = wide ? square.squaredNorm() : c.scatter.squared_norm(inverse_std);
  const double amount = oas_intensity(energy, (inverse_std.array() > 0).count(), size);
  c.blend(amount, (inverse_std.array() > 0).select(c.scatter.diagonal(), fallback_variances));
  c.shrinkage[0] = amount;
  c.target = Target::diagonal;
  if (wide && amount < 1) {
    c.ridge_products = share(std::move(square *= (1 - amount) / amount));
  }
}

void shrink_by_amount(Covariance& c, const Statistics& s, const CovarianceRule& rule) {
  const Index d = c.features();
  const double mean_variance = c.variances().sum() / double(rule.dimension ? rule.dimension : d);
  c.target = rule.target.value_or(Target::identity);
  Vector target = c.target == Target::diagonal ? diagonal_target(c.scatter.diagonal(), s)
                                               : Vector::Constant(d, mean_variance);
  if (rule.target_scales.size() > 0) target.array() *= rule.target_scales.array();
  c.blend(rule.intensity, target);
  c.shrinkage[0] = rule.intensity;
}

void add_ridge(Covariance& c, const CovarianceRule& rule) {
  if (rule.ridge > 0) c.blend(rule.ridge, Vector::Ones(c.features()));
}

Scatter reweighted_scatter(const Sample& sample, const Vector& weights) {
  Vector row_weights(sample.rows.count);
  for (Index i = 0; i < row_weights.size(); ++i)
    row_weights[i] = sample.weight(i) * weights[sample.label(i)];
  return accumulate({sample.rows, sample.labels, row_weights.data(), sample.classes}).scatters[0];
}

bool tunes_classes(const Statistics& s, std::optional<double> pooling, const CovarianceRule& rule) {
  if (pooling && rule.shrinkage == Shrinkage::automatic) return false;
  const double smallest = Evidence::for_class_covariances(s).sizes.kish(s.present()).minCoeff();
  return rule.tunes_classes(smallest - 1, s.features());
}

}  // namespace

Covariance weighted_scatter(const Statistics& s, const Vector& weights, const Sample* sample) {
  const auto present = s.counts.array() > 0;
  const double most = present.select(weights, 0.0).maxCoeff();
  Scatter sum;
  if (present.select(weights, most).minCoeff() >= most * kSameWeight) {
    sum = s.within_scatter().scaled(most);
  } else if (s.per_class) {
    std::vector<Scatter> terms;
    for (Index k = 0; k < s.classes(); ++k) terms.push_back(s.scatters[k].scaled(weights[k]));
    sum = Scatter::sum(terms);
  } else {
    require(sample,
            "With these priors the solver weighs each class's covariance by its prior, which needs "
            "the scatter of each class. Use ClassStatistics(per_class=True), or solver='svd'.");
    sum = reweighted_scatter(*sample, weights / most).scaled(most);
  }
  Covariance c(sum);
  c.weights = weights;
  return c;
}

Covariance pooled_covariance(const Statistics& s, const Vector& shares, const CovarianceRule& rule,
                             const Sample* sample) {
  require(shares.size() == s.classes(), "Each class needs a share.");
  const double n = s.counts.sum(), size = s.size();
  const Shrinkage shrinkage = rule.shrinkage;
  const Vector parts = shares * (n / rule.divisor(n, size, s.present_classes()));
  Vector weights = (s.counts.array() > 0).select(parts.cwiseQuotient(s.counts), 0.0);

  // Ledoit and Wolf's shrinkage is for each class, and so comes before the pooling.
  std::optional<LedoitWolf> by_class;
  if (shrinkage == Shrinkage::ledoit_wolf)
    weights.array() *= 1 - by_class.emplace(s, sample).intensities.array();
  Covariance c = weighted_scatter(s, weights, sample);
  c.target = rule.target.value_or(Target::identity);
  if (rule.penalty) c.scatter = Scatter::sum({c.scatter, *rule.penalty});
  if (by_class) {
    c.shrinkage = by_class->intensities;
    c.target = Target::diagonal;
    for (Index k = 0; k < s.classes(); ++k)
      c.ridge += parts[k] * c.shrinkage[k] * by_class->targets.row(k);
  } else if (shrinkage == Shrinkage::oas) {
    // A column that is constant but for rounding keeps what it has, and is left out later.
    shrink_by_oas(c, size, column_inverse_std(c.scatter.diagonal(), s), c.scatter.diagonal());
  } else if (rule.tunes_pooled(Evidence::for_pooled_covariance(s).freedom, s.features())) {
    shrink_as_tuned(c, s, rule.target);
  } else if (rule.intensity > 0) {
    shrink_by_amount(c, s, rule);
  }
  add_ridge(c, rule);
  return c;
}

std::vector<Covariance> class_covariances(const Statistics& s, std::optional<double> given_pooling,
                                          const CovarianceRule& rule, const Sample* sample) {
  const double pooling = given_pooling.value_or(0);
  const bool tunes = tunes_classes(s, given_pooling, rule);
  if (tunes || pooling > 0)
    require_memory(3 * double(s.classes()), std::min(Index(s.rows), s.features()), s.features(),
                   "Pooling into each class's covariance", "Use fewer features, or LDA.");
  if (tunes) {
    std::vector<Covariance> tuned = tuned_class_covariances(s, given_pooling, rule);
    for (Covariance& c : tuned) add_ridge(c, rule);
    return tuned;
  }
  const double n = s.counts.sum();
  const double pooled = pooling > 0 ? pooling / rule.divisor(n, s.size(), s.present_classes()) : 0;
  const Scatter within = pooled > 0 ? s.within_scatter().gathered() : Scatter(s.features());
  std::optional<LedoitWolf> by_class;
  if (rule.shrinkage == Shrinkage::ledoit_wolf) by_class.emplace(s, sample);
  Vector fallback_variances = Vector::Zero(s.features());
  for (const Scatter& scatter : s.scatters) fallback_variances += scatter.diagonal() / n;

  std::vector<Covariance> covariances;
  for (Index k = 0; k < s.classes(); ++k) {
    checkpoint();
    // A class of one row has no scatter, so its divisor does not matter.
    const bool scattered = s.counts[k] > 0 && !(rule.unbiased && s.size(k) <= 1);
    const double own = scattered ? (1 - pooling) / rule.divisor(s.counts[k], s.size(k), 1) : 0;
    Covariance c(Scatter::sum({s.class_scatter(k).scaled(own), within.scaled(pooled)}));
    c.weights[0] = pooled;
    c.own_weight = own;
    c.pooling = pooling;
    if (by_class) {
      c.target = Target::diagonal;
      c.shrinkage[0] = by_class->intensities[k];
      c.blend(c.shrinkage[0], pooled > 0 ? LedoitWolf::target(c.variances())
                                         : Vector(by_class->targets.row(k) * (own * s.counts[k])));
    } else if (rule.shrinkage == Shrinkage::oas) {
      shrink_by_oas(c, s.size(k), class_inverse_std(c.scatter.diagonal(), s, k),
                    fallback_variances);
    } else if (rule.intensity > 0) {
      shrink_by_amount(c, s, rule);
    }
    add_ridge(c, rule);
    covariances.push_back(std::move(c));
  }
  return covariances;
}

}  // namespace fisherlda
