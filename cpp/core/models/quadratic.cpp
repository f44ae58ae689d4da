#include "core/models/quadratic.hpp"

#include "core/algebra/cholesky.hpp"
#include "core/covariance/whitener.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

struct Problem {
  const Statistics& s;
  const std::vector<Covariance>& covariances;
  double tol;
  Indices present;  // the classes that have rows
};

// Runs `factorise` on each class, which returns its log-determinant or NaN if it is singular.
template <class Factorise>
void factorise_classes(const Problem& p, QuadraticModel& model, const Factorise& factorise) {
  parallel_for(Index(p.present.size()),
               [&](Index i) { model.bias[p.present[i]] -= 0.5 * factorise(p.present[i]); });
  for (const Index k : p.present) {
    if (std::isnan(model.bias[k])) throw SingularClass{k};
  }
}

// The columns that are neither constant nor redundant, by the rank rule on the mean covariance.
Indices informative_columns(const Problem& p) {
  const Index d = p.s.features();
  Matrix sum = zeros(d, d);
  Vector ridge = Vector::Zero(d);
  for (const Index k : p.present) {
    checkpoint();
    const double part = p.s.counts[k] / p.s.counts.sum();
    sum += part * p.covariances[k].dense();
    ridge += part * p.covariances[k].ridge;
  }
  sum.diagonal() -= ridge.transpose();
  Covariance mean = Covariance::of(share(std::move(sum)));
  mean.ridge = std::move(ridge);
  const Whitener whitener(p.s, mean, p.tol);
  if (whitener.has_flat_separation() || whitener.rank() == 0) throw SingularClass{-1};
  const Cholesky pivots(mean.dense(whitener.units()), whitener.range().smallest_pivot() / 2);
  Indices columns(pivots.order().begin(), pivots.order().begin() + pivots.rank());
  std::sort(columns.begin(), columns.end());
  return columns;
}

// P = inv(U') for the Cholesky factor U of each class, in the columns' own order: P is then
// triangular, which halves the work of prediction.
void dense_factors(const Problem& p, QuadraticModel& model) {
  const Index d = p.s.features();
  require_square_memory(3 * double(p.s.classes()), d);
  const Indices columns = informative_columns(p);
  const Index rank = Index(columns.size());
  model.factors = zeros(p.s.classes() * rank, d);
  factorise_classes(p, model, [&](Index k) {
    const Covariance& c = p.covariances[k];
    const Vector variances = c.variances(), noise = kRoundingSpread * p.s.means.row(k);
    const Vector units =
        (variances.array() > noise.array().square()).select(variances.array().rsqrt(), 0.0);
    const bool regularised = c.ridge(columns).minCoeff() > 0;
    const double threshold = std::max(regularised ? 0 : p.tol * p.tol, rounding_variance(d));
    const Cholesky factor(c.dense(units)(columns, columns), threshold, false);
    if (factor.rank() < rank) return std::nan("");
    const Matrix inverse = factor.directions(identity(rank));
    double log_determinant = factor.log_determinant();
    for (Index j = 0; j < rank; ++j) {
      model.factors.col(columns[j]).segment(k * rank, rank) = inverse.col(j) * units[columns[j]];
      log_determinant -= 2 * std::log(units[columns[j]]);
    }
    return log_determinant;
  });
}

// Woodbury: in units of the ridge, inv(I + Z'Z) = I - Z' inv(I + Z Z') Z.
void low_rank_factors(const Problem& p, const Vector& informative, QuadraticModel& model) {
  const Index d = p.s.features();
  Index rows = 1;
  for (const Index k : p.present) rows = std::max(rows, p.covariances[k].base->rows());
  require_memory(3, p.s.classes() * rows, d, "QDA's factors for wide data", "Use LDA.");
  model.factors = zeros(p.s.classes() * rows, d);
  model.precisions = zeros(p.s.classes(), d);
  factorise_classes(p, model, [&](Index k) {
    const Covariance& c = p.covariances[k];
    const Index n = c.base->rows();
    const Vector precisions = (informative.array() > 0).select(c.ridge.cwiseInverse(), 0.0);
    if (c.variances().cwiseProduct(precisions).maxCoeff() * rounding_variance(d) > 1) {
      return std::nan("");
    }
    const Cholesky factor(c.row_products(precisions.cwiseSqrt()) + identity(n), 0, false);
    if (factor.rank() < n) return std::nan("");
    const Matrix mixing =
        factor.directions(identity(n)) * (c.scale * c.weights).cwiseSqrt().asDiagonal();
    model.factors.middleRows(k * rows, n) = product(mixing, *c.base) * precisions.asDiagonal();
    model.precisions.row(k) = precisions;
    return factor.log_determinant() +
           (informative.array() > 0).select(c.ridge, 1.0).array().log().sum();
  });
}

// Without a ridge, wide data can only fit if most of its columns are redundant. That is looked
// into up to this width.
constexpr Index kWidestWithoutRidge = 2048;

}  // namespace

QuadraticModel solve_quadratic(const Statistics& s, const std::vector<Covariance>& covariances,
                               const Vector& priors, double tol) {
  const Index classes = s.classes(), d = s.features();
  require(priors.size() == classes && Index(covariances.size()) == classes,
          "Each class needs a prior and a covariance.");
  Problem p{s, covariances, tol, {}};
  QuadraticModel model;
  model.centre = s.middle();
  model.means = s.means;
  model.bias.resize(classes);
  Vector spread = s.centred_means(model.centre).colwise().squaredNorm();
  for (Index k = 0; k < classes; ++k) {
    require(covariances[k].features() == d, "A covariance does not match the statistics.");
    model.bias[k] = std::log(priors[k]);
    if (s.counts[k] == 0) continue;
    p.present.push_back(k);
    spread += covariances[k].variances();
  }

  const Vector informative = column_units(spread, s);
  const auto unridged = std::find_if(p.present.begin(), p.present.end(), [&](Index k) {
    return (covariances[k].ridge.array() <= 0 && informative.array() > 0).any();
  });
  if (!covariances[0].factored) {
    dense_factors(p, model);
  } else if (unridged == p.present.end()) {
    low_rank_factors(p, informative, model);
  } else if (d <= kWidestWithoutRidge) {
    dense_factors(p, model);
  } else {
    throw SingularClass{*unridged};
  }
  return model;
}

}  // namespace fisherlda
