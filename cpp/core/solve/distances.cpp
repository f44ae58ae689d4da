#include "core/solve/distances.hpp"

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/solve/null_space.hpp"

namespace fisherlda {

Model with_metric(Model m, const Solution& solution, const Statistics& s, double tol,
                  NullSpace null) {
  require(!m.map && m.classes() == s.classes() && m.width() == s.features(),
          "Only LDA and QDA that were fitted to statistics give distances.");
  Metric& metric = m.metric.emplace();
  metric.null = std::move(null);
  metric.scales = (s.counts.array() > 0).cast<double>();
  if (m.quadratic()) {
    metric.scales *= m.report.temperature;
    // The medians of the means need not obey a relation between columns, but each mean does.
    if (metric.null.axes.size() > 0) {
      Index nearest;
      const Vector gaps = s.centred_means(m.centre).rowwise().squaredNorm().transpose();
      (s.counts.array() > 0).select(gaps, kInfinity).minCoeff(&nearest);
      m.centre = s.means.row(nearest);
    }
    return m;
  }
  std::shared_ptr<const CovarianceModel> covariance = solution.covariances[0];
  const Scatter& scatter = covariance->covariance().scatter;
  require_memory(6, scatter.smaller_order(), s.features(), "What distances need",
                 "Use the estimator's own mahalanobis or novelty.");
  if (covariance->is_iterative())
    covariance = std::make_shared<CovarianceModel>(s, covariance->covariance(), tol, false);
  Precision precision = covariance->precision();
  PooledMetric& pooled = metric.pooled.emplace();
  pooled.means = s.means;
  pooled.inverse.factors = std::move(precision.factors);
  if (precision.diagonal.size() > 0) pooled.inverse.diagonals = precision.diagonal;
  pooled.flat_axes = covariance->flat_axes();

  // With one precision A for all, (u - m)'A(u - m) = u'A u - 2 (A m) . u + m'A m.
  const Matrix means = s.centred_means(m.centre), solved_means = covariance->solve(means);
  pooled.solved_means.resize(s.classes(), s.features() + 1);
  pooled.solved_means << solved_means, -0.5 * solved_means.cwiseProduct(means).rowwise().sum();
  return m;
}

Model with_metric(const Solution& solution, const Statistics& s, double tol) {
  return with_metric(solution, solution, s, tol, null_space(s, solution, tol));
}

Matrix solved_distances(const Solution& solution, const Statistics& s, const NullSpace& null,
                        const Rows& rows) {
  require(solution.covariances.size() == 1 && rows.width == s.features(),
          "The rows do not match the model.");
  const auto covariance = CovarianceModel::for_rows(solution.covariances[0], s, rows.count);
  const Matrix means = s.centred_means(solution.centre), solved_means = covariance->solve(means);
  const Vector lengths =
      (s.counts.array() > 0)
          .select(solved_means.cwiseProduct(means).rowwise().sum().transpose(), kInfinity);
  Matrix distances = uninitialized(rows.count, s.classes());
  const Index step = 24 * std::clamp<Index>((1 << 18) / rows.width, 1, 8);
  for (Index b = 0; b * step < rows.count; ++b) {
    checkpoint();
    const Span span = piece(b, step, rows.count);
    const Matrix u = rows.copy(span).rowwise() - solution.centre;
    Eigen::VectorXd forms = covariance->forms(u).transpose();
    if (null.weights.size() > 0) forms += product_nt(Matrix(u.cwiseAbs2()), null.weights);
    if (null.axes.size() > 0) forms += product_nt(u, null.axes).rowwise().squaredNorm();
    distances.middleRows(span.begin, span.size()) =
        (((-2 * product_nt(u, solved_means)).rowwise() + lengths).colwise() + forms).cwiseMax(0.0);
  }
  return distances;
}

}  // namespace fisherlda
