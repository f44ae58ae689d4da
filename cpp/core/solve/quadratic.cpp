#include "core/solve/quadratic.hpp"

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {

Solution quadratic_discriminant(const Statistics& s, const std::vector<Covariance>& covariances,
                                double tol, Vector priors) {
  const Index classes = s.classes(), d = s.features();
  Solution m;
  m.report.priors = std::move(priors);
  m.centre = s.median_mean();
  m.covariances = CovarianceModel::of_classes(s, covariances, tol);

  // Class k scores log prior - (log determinant + squared distance) / 2.
  m.bias = m.report.priors.array().log();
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
  InverseCovariances inverses{uninitialized(classes * rows, d), std::nullopt};
  parallel_rows(classes, rows * d, [&](Span some) {
    for (Index k = some.begin; k < some.end; ++k) {
      const Matrix own = std::move(precisions[k].factors);
      if (own.size() > 0) inverses.factors.middleRows(k * rows, own.rows()) = own;
      inverses.factors.middleRows(k * rows + own.rows(), rows - own.rows()).setZero();
    }
  });
  for (Index k = 0; k < classes; ++k) {
    if (!m.covariances[k]) continue;
    m.report.rank = m.covariances[k]->rank();
    if (precisions[k].diagonal.size() == 0) continue;
    if (!inverses.diagonals) inverses.diagonals = zeros(classes, d);
    inverses.diagonals->row(k) = precisions[k].diagonal;
  }
  m.scores = QuadraticScores{s.means, std::move(inverses)};

  m.report.shrinkage.resize(classes);
  m.report.pooling.resize(classes);
  for (Index k = 0; k < classes; ++k) {
    m.report.shrinkage[k] = covariances[k].shrinkage[0];
    m.report.pooling[k] = covariances[k].pooling;
  }
  return m;
}

}  // namespace fisherlda
