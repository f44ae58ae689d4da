#include "core/analysis/background.hpp"

namespace fisherlda {

std::pair<Solution, Statistics> background(const Statistics& s, const Spec& spec,
                                           const Solution& solution) {
  const Statistics all = as_one_class(s);
  const Vector& amounts = solution.report.shrinkage;
  Spec alike;
  alike.decision.marginalize = spec.decision.marginalize;
  CovarianceRule& rule = alike.covariance = spec.covariance;
  rule.intensity = amounts.size() == 1 ? amounts[0] : amounts.dot(s.shares());
  rule.shrinkage = Shrinkage::fixed;
  rule.target = solution.report.target;
  return {fit(all, alike), all};
}

}  // namespace fisherlda
