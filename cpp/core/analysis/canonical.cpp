#include "core/analysis/canonical.hpp"

namespace fisherlda {
namespace {

// With W and T the within-class and total scatters, it is inv(T)_jj / inv(W)_jj.
Vector partial_wilks(const Statistics& s, const Indices& columns) {
  const Scatter within = s.within_scatter();
  const Vector inverse_std = column_inverse_std(within.diagonal() / s.counts.sum(), s);
  const auto inverse_diagonal = [&](const Scatter& scatter) -> Vector {
    const Cholesky factor(scatter.dense(inverse_std)(columns, columns), 0, false);
    return factor.directions(identity(factor.rank())).colwise().squaredNorm();
  };
  Vector ratios = Vector::Constant(s.features(), kNaN);
  ratios(columns) = inverse_diagonal(Scatter::sum({within, s.between_scatter()}))
                        .cwiseQuotient(inverse_diagonal(within))
                        .cwiseMin(1.0);
  return ratios;
}

void describe_axes(Canonical& c, const Statistics& s, const Model& m) {
  const Axes& a = *m.axes.all;
  c.axes = a.axes;
  c.eigenvalues = a.eigenvalues;
  c.centroids = a.positions;
  c.constants = a.origin - product_nt(m.centre, a.axes);
  const Matrix crossed = s.within_scatter().times(a.axes);
  const Vector along = crossed.cwiseProduct(a.axes).rowwise().sum().transpose().cwiseMax(0.0);
  const Vector apart =
      (product_nt(s.centred_means(s.centre(s.counts)), a.axes).cwiseAbs2().transpose() *
       s.counts.asDiagonal())
          .rowwise()
          .sum()
          .transpose();
  c.structure = (crossed.array() / (along.transpose() * c.within).array().sqrt()).matrix();
  c.structure = c.structure.array().isFinite().select(c.structure, kNaN);
  c.correlations =
      (apart.array() > 0).select((apart.array() / (apart + along).array()).sqrt(), 0.0);
}

Matrix classification_functions(const Solution& m) {
  const Vector common = m.covariances[0]->solve(m.centre) / m.report.temperature;
  const Matrix weights = with_full_weights(m).linear()->weights;
  Matrix functions(m.classes(), m.width() + 1);
  functions.leftCols(m.width()) = weights.rowwise() + common;
  functions.col(m.width()) =
      ((m.bias - product_nt(m.centre, weights)).array() - common.dot(m.centre) / 2).transpose();
  return functions;
}

}  // namespace

Canonical canonical_analysis(const Statistics& s, const Spec& spec, const Solution& solution,
                             bool regularised) {
  require(solution.width() == s.features(), "The model does not match the statistics.");
  Canonical c;
  const double n = s.counts.sum();
  c.within = s.within_scatter().diagonal();
  c.between = s.between_scatter().diagonal();
  const Vector inverse_std = column_inverse_std(c.within / n, s);
  c.between =
      (column_inverse_std((c.within + c.between) / n, s).array() > 0).select(c.between, 0.0);
  c.within = (inverse_std.array() > 0).select(c.within, 0.0);

  std::optional<Solution> plain;
  if (s.size() - double(s.present_classes()) >=
      double(std::max<Index>((inverse_std.array() > 0).count(), 1))) {
    Spec textbook;
    textbook.covariance.tol = spec.covariance.tol;
    std::get<LinearSpec>(textbook.kind).axes.uncentred =
        spec.linear() && spec.linear()->axes.uncentred;
    textbook.covariance.unbiased = spec.covariance.unbiased;
    std::vector<Covariance> pooled = estimate_covariances(s, textbook);
    pooled[0].scatter = Scatter::of_matrix(pooled[0].dense());
    plain = fit(s, textbook, std::move(pooled));
    const CovarianceModel& covariance = *plain->covariances[0];
    c.rank = covariance.has_flat_separation() || plain->report.rank == 0 ? -1 : plain->report.rank;
  }
  if (c.rank > 0) {
    // The eigenvalues of inv(Sw) Sb have no divisor in them.
    c.test_eigenvalues = plain->axes.all->eigenvalues *
                         (n / spec.covariance.divisor(n, s.size(), s.present_classes()));
    c.partial_wilks = partial_wilks(s, plain->covariances[0]->independent_columns());
  }
  if (spec.quadratic()) return c;

  c.classical = c.rank > 0 && !regularised;
  describe_axes(c, s, c.classical ? *plain : solution);
  if (c.classical) c.eigenvalues = c.test_eigenvalues;
  c.functions = classification_functions(solution);
  return c;
}

}  // namespace fisherlda
