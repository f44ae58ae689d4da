#include "core/train/fit.hpp"

#include "core/solve/linear.hpp"
#include "core/solve/quadratic.hpp"

namespace fisherlda {

Vector Spec::priors_for(const Vector& counts) const {
  if (priors.size() == 0) return counts / (counts.any() ? counts.sum() : 1);
  require(priors.size() == counts.size(), "Each class needs a prior.");
  if (counts.all() || !counts.any()) return counts.any() ? priors : counts;
  const Vector possible = (counts.array() > 0).select(priors, 0.0);
  require(possible.any(), "Every class that has rows has a prior of zero.");
  return possible / possible.sum();
}

std::vector<Covariance> estimate_covariances(const Statistics& s, const Spec& spec,
                                             const Sample* rows) {
  require(s.counts.any(), "There are no rows.");
  if (spec.quadratic) return class_covariances(s, spec.regularisation, rows);
  std::vector<Covariance> one;
  one.push_back(pooled_covariance(s, spec.pool_by_priors ? spec.priors_for(s.counts) : s.shares(),
                                  spec.regularisation, rows));
  return one;
}

Solution fit(const Statistics& s, const Spec& spec) {
  return fit(s, spec, estimate_covariances(s, spec));
}

Solution fit(const Statistics& s, const Spec& spec, std::vector<Covariance> covariances) {
  require(!covariances.empty() && s.counts.any(), "There are no rows.");
  const double temperature = covariances[0].temperature;
  Vector priors = spec.priors_for(s.counts);
  Solution m = spec.quadratic
                   ? quadratic_discriminant(s, covariances, spec.tol, std::move(priors))
                   : linear_discriminant(s, std::move(covariances[0]), spec.tol, std::move(priors),
                                         spec.axes, spec.reduced_rank);
  if (spec.regularisation.shrinkage == Shrinkage::fixed) m.report.shrinkage.conservativeResize(1);
  m.costs = spec.costs;
  m.temper(temperature);
  return m;
}

}  // namespace fisherlda
