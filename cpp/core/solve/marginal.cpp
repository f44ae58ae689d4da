#include "core/solve/marginal.hpp"

#include "core/solve/linear.hpp"
#include "core/solve/quadratic.hpp"

namespace fisherlda {
namespace {

// The means, with only the parts that lie along the kept axes. Those parts are uncorrelated under
// the priors, so each is a regression of the means on their positions.
Matrix means_along_axes(const Model& m, const Statistics& s) {
  const Matrix apart = s.centred_means(m.report.mean);
  const Matrix positions = product_nt(m.axes.leading->axes.topRows(m.axes.leading->kept), apart);
  Matrix weights = positions * m.report.priors.asDiagonal();
  for (Index a = 0; a < weights.rows(); ++a) {
    const double variance = weights.row(a).dot(positions.row(a));
    weights.row(a) *= m.axes.leading->eigenvalues[a] > 0 && variance > 0 ? 1 / variance : 0;
  }
  return product(transposed(positions), product(weights, apart)).rowwise() + m.report.mean;
}

}  // namespace

Gaussians gaussians_of(const Solution& m, Statistics s, double tol, bool reduced_rank) {
  Matrix means = reduced_rank ? means_along_axes(m, s) : Matrix();
  return {std::move(s), m.estimates(), tol, std::move(means)};
}

Gaussians restricted(const Gaussians& g, const Indices& columns) {
  Gaussians some{restricted(g.statistics, columns), g.covariances, g.tol, {}};
  if (g.means.size() > 0) some.means = columns_of(g.means, columns);
  for (Covariance& c : some.covariances) {
    c.scatter = c.scatter.restricted(columns).gathered();
    c.ridge = columns_of(c.ridge, columns);
    c.ridge_products = nullptr;
  }
  return some;
}

Vector marginal_offsets(const Model& whole, Index columns) {
  return whole.report.offsets * (double(columns) / double(whole.width()));
}

Solution marginal_model(const Model& whole, const Gaussians& some, AxisSpec axes,
                        bool reduced_rank) {
  Statistics s = some.statistics;
  s.means = some.scored_means();
  if (reduced_rank) axes.share = 0, axes.components = whole.axes.leading->kept;
  const Vector& priors = whole.report.priors;
  Solution m = whole.linear() ? linear_discriminant(s, some.covariances[0], some.tol, priors, axes,
                                                    reduced_rank)
                              : quadratic_discriminant(s, some.covariances, some.tol, priors);
  m.costs = whole.costs;
  m.temper(whole.report.temperature, marginal_offsets(whole, s.features()));
  return m;
}

}  // namespace fisherlda
