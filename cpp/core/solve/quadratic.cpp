#include "core/solve/quadratic.hpp"

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {

Model quadratic_discriminant(const Statistics& s, const Spec& spec,
                             const std::vector<Covariance>& covariances) {
  const Index classes = s.classes(), d = s.features();
  Model m;
  m.kind = Kind::quadratic;
  m.priors = spec.priors_for(s.counts);
  m.centre = s.median_mean();
  m.means = s.means;
  m.covariances = CovarianceModel::of_classes(s, covariances, spec.tol);

  // Class k scores log prior - (log determinant + squared distance) / 2.
  m.bias = m.priors.array().log();
  std::vector<Precision> precisions(classes);
  parallel_for(classes, [&](Index k) {
    if (!m.covariances[k]) return;
    m.bias[k] -= 0.5 * m.covariances[k]->log_determinant();
    precisions[k] = m.covariances[k]->precision();
  });

  // Every class gets as many rows of factors as the one with the most.
  Index rows = 1;
  for (const Precision& p : precisions) rows = std::max(rows, p.factors.rows());
  require_memory(3, classes * rows, d, "QDA's factors", "Use LDA.");
  m.factors = zeros(classes * rows, d);
  for (Index k = 0; k < classes; ++k) {
    if (!m.covariances[k]) continue;
    m.rank = m.covariances[k]->rank();
    m.factors.middleRows(k * rows, precisions[k].factors.rows()) = precisions[k].factors;
    if (precisions[k].diagonal.size() == 0) continue;
    if (m.precisions.size() == 0) m.precisions = zeros(classes, d);
    m.precisions.row(k) = precisions[k].diagonal;
  }

  m.shrinkage.resize(spec.regularisation.shrinkage == Shrinkage::fixed ? 1 : classes);
  for (Index k = 0; k < m.shrinkage.size(); ++k) m.shrinkage[k] = covariances[k].shrinkage[0];
  return m;
}

}  // namespace fisherlda
