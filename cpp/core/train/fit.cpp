#include "core/train/fit.hpp"

#include "core/machine/errors.hpp"
#include "core/solve/distances.hpp"
#include "core/solve/linear.hpp"
#include "core/solve/marginal.hpp"
#include "core/solve/quadratic.hpp"

namespace fisherlda {
namespace {

bool falls_back_on_tuning(const Spec& spec) {
  return spec.quadratic() && !spec.quadratic()->pooling && spec.covariance.may_tune() &&
         spec.covariance.shrinkage == Shrinkage::automatic;
}

// One number, if the classes that have rows all have it.
Vector without_repeats(Vector values, const Statistics& s) {
  if (values.size() <= 1) return values;
  const Vector present = values(s.present());
  return present.maxCoeff() - present.minCoeff() <= 1e-12 ? Vector(present.head(1)) : values;
}

}  // namespace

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

// Default QDA is the textbook's only where every class proves regular.
Solution fit(const Statistics& s, const Spec& spec, const Sample* rows) {
  try {
    return fit(s, spec, estimate_covariances(s, spec, rows));
  } catch (const ClassError& error) {
    if (!error.singular || !falls_back_on_tuning(spec)) throw;
  }
  Spec tuned = spec;
  tuned.covariance.shrinkage = Shrinkage::tuned;
  return fit(s, tuned);
}

Solution fit(const Statistics& s, const Spec& spec, std::vector<Covariance> covariances) {
  require(!covariances.empty() && s.counts.any(), "There are no rows.");
  const double temperature = covariances[0].temperature, tol = spec.covariance.tol;
  // A covariance may have been kept from before some classes were dropped.
  Vector offsets = covariances[0].offsets.size() == s.classes() ? covariances[0].offsets : Vector();
  const Target target = covariances[0].target;
  Vector priors = spec.decision.priors_for(s.counts);
  const LinearSpec* const linear = spec.linear();
  Solution m = linear ? linear_discriminant(s, std::move(covariances[0]), tol, std::move(priors),
                                            linear->axes, linear->reduced_rank)
                      : quadratic_discriminant(s, covariances, tol, std::move(priors));
  const Shrinkage rule = spec.covariance.shrinkage;
  if (rule != Shrinkage::oas && rule != Shrinkage::ledoit_wolf)
    m.report.shrinkage.conservativeResize(1);
  m.report.pooling = without_repeats(std::move(m.report.pooling), s);
  m.report.target = target;
  m.costs = spec.decision.costs;
  m.temper(temperature, std::move(offsets));
  if (spec.decision.marginalize)
    m.gaussians =
        std::make_shared<const Gaussians>(gaussians_of(m, s, tol, linear && linear->reduced_rank));
  return m;
}

Model model_of_columns(const Solution& whole, const Statistics& s, const Spec& spec,
                       const Indices& columns, bool distances) {
  const LinearSpec linear = spec.linear() ? *spec.linear() : LinearSpec();
  const double tol = spec.covariance.tol;
  const auto some = std::make_shared<const Gaussians>(
      restricted(gaussians_of(whole, s, tol, linear.reduced_rank), columns));
  Solution m = marginal_model(whole, *some, linear.axes, linear.reduced_rank);
  if (whole.gaussians) m.gaussians = some;
  if (!distances) return Model(std::move(m));
  return with_metric(m, some->statistics, tol);
}

std::vector<Covariance> reported_covariances(const Statistics& s, const Spec& spec,
                                             const Sample* rows) {
  if (falls_back_on_tuning(spec)) return fit(s, spec, rows).estimates();
  if (!spec.linear() || !spec.linear()->report_by_priors)
    return estimate_covariances(s, spec, rows);
  LinearSpec by_priors = *spec.linear();
  by_priors.pool_by_priors = true;
  return estimate_covariances(s, spec.as_linear(by_priors), rows);
}

}  // namespace fisherlda
