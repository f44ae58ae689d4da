#include "core/train/fit.hpp"

#include "core/solve/linear.hpp"
#include "core/solve/quadratic.hpp"

namespace fisherlda {

std::vector<Covariance> estimate_covariances(const Statistics& s, const Spec& spec,
                                             const Sample* rows) {
  require(s.counts.any(), "There are no rows.");
  if (const QuadraticSpec* const quadratic = spec.quadratic())
    return class_covariances(s, quadratic->pooling, spec.covariance, rows);
  require(spec.linear(), "Only LDA and QDA are fitted to statistics.");
  const bool by_priors = spec.linear()->pool_by_priors;
  std::vector<Covariance> one;
  one.push_back(pooled_covariance(s, by_priors ? spec.decision.priors_for(s.counts) : s.shares(),
                                  spec.covariance, rows));
  return one;
}

Solution fit(const Statistics& s, const Spec& spec) {
  return fit(s, spec, estimate_covariances(s, spec));
}

Solution fit(const Statistics& s, const Spec& spec, std::vector<Covariance> covariances) {
  require(!covariances.empty() && s.counts.any(), "There are no rows.");
  const double temperature = covariances[0].temperature, tol = spec.covariance.tol;
  Vector priors = spec.decision.priors_for(s.counts);
  const LinearSpec* const linear = spec.linear();
  Solution m = linear ? linear_discriminant(s, std::move(covariances[0]), tol, std::move(priors),
                                            linear->axes, linear->reduced_rank)
                      : quadratic_discriminant(s, covariances, tol, std::move(priors));
  if (spec.covariance.shrinkage == Shrinkage::fixed) m.report.shrinkage.conservativeResize(1);
  m.costs = spec.decision.costs;
  m.temper(temperature);
  return m;
}

std::vector<Covariance> reported_covariances(const Statistics& s, const Spec& spec,
                                             const Sample* rows) {
  if (!spec.linear() || !spec.linear()->report_by_priors)
    return estimate_covariances(s, spec, rows);
  LinearSpec by_priors = *spec.linear();
  by_priors.pool_by_priors = true;
  return estimate_covariances(s, spec.as_linear(by_priors), rows);
}

}  // namespace fisherlda
