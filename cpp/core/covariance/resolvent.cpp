#include "core/covariance/resolvent.hpp"

#include "core/algebra/linalg.hpp"
#include "core/algebra/probes.hpp"
#include "core/algebra/tridiagonal.hpp"
#include "core/covariance/krylov.hpp"
#include "core/covariance/rank_rule.hpp"
#include "core/machine/memory.hpp"

namespace fisherlda {
namespace {

// Beyond this order a reduction takes seconds, and quadrature is as good for a choice. The rule
// goes by shape alone, so that dense and sparse rows give one model.
constexpr double kLargestReduction = 2500;
constexpr Index kTraceProbes = 24, kSampledPairs = 24;
// Quadrature resolves no smaller amount.
constexpr double kLeastAmount = 1e-3;

bool iterates(const Scatter& scatter) {
  return scatter.is_sparse() && double(scatter.smaller_order()) > kLargestReduction;
}

// 1 / ((1 - a) value + a), one row to a value and one column to an amount.
Matrix inverses(const Vector& values, const Vector& amounts) {
  return ((values.transpose() * (1 - amounts.array()).matrix()).rowwise() + amounts).cwiseInverse();
}

}  // namespace

Resolvents::Resolvents(const Scatter& scatter, const Vector& inverse_std, const Matrix& x,
                       Pairs wanted, const Vector& amounts, double freedom)
    : pairs(std::move(wanted)), usable(amounts.size()) {
  if (std::min(freedom, double(inverse_std.size())) > kLargestReduction) {
    by_quadrature(scatter, inverse_std, x, amounts);
  } else {
    by_reduction(scatter, inverse_std, x, amounts);
  }
}

// Hutchinson's probes give the traces, scaled so that they give tr(S) exactly.
void Resolvents::by_quadrature(const Scatter& scatter, const Vector& inverse_std, const Matrix& x,
                               const Vector& amounts) {
  const Index all = Index(pairs.size()), count = std::min(all, kSampledPairs);
  for (Index p = 0; p < count; ++p) pairs[p] = pairs[p * all / count];
  pairs.resize(count);
  usable = (amounts.array() >= kLeastAmount).count();
  Matrix starts(kTraceProbes + count, x.cols());
  starts.topRows(kTraceProbes) = random_signs(kTraceProbes, x.cols());
  for (Index p = 0; p < count; ++p)
    starts.row(kTraceProbes + p) = x.row(pairs[p].first) - x.row(pairs[p].second);
  const Quadrature rule = quadrature(scatter, inverse_std, starts);
  const double scale = scatter.diagonal().dot(inverse_std.cwiseAbs2()) /
                       rule.nodes.cwiseProduct(rule.weights).topRows(kTraceProbes).sum();
  traces = squared_traces = Vector::Zero(amounts.size());
  forms = squared_forms = Matrix(count, amounts.size());
  for (Index i = 0; i < starts.rows(); ++i) {
    const Matrix q = inverses(rule.nodes.row(i), amounts), sq = rule.nodes.row(i).asDiagonal() * q;
    const auto integral = [&](const Matrix& f) { return product(rule.weights.row(i), f); };
    if (i < kTraceProbes) {
      traces += scale * integral(sq);
      squared_traces += scale * integral(sq.cwiseAbs2());
    } else {
      forms.row(i - kTraceProbes) = integral(q);
      squared_forms.row(i - kTraceProbes) = integral(sq.cwiseProduct(q));
    }
  }
}

void Resolvents::by_reduction(const Scatter& scatter, const Vector& inverse_std, const Matrix& x,
                              const Vector& amounts) {
  // Each g has a share of its squared length at each eigenvalue. A factor has one more, zero, for
  // all that lies outside its rows.
  const std::optional<Factor> z = scatter.factor();
  if (z) row_products = share(z->products(inverse_std));
  const Matrix reduced = z ? z->reduce(Matrix(x * inverse_std.asDiagonal())) : x;
  Tridiagonal t =
      z ? Tridiagonal(*row_products, &reduced) : Tridiagonal(scatter.dense(inverse_std), &reduced);
  t.diagonalise();
  const Index rank =
      z ? (t.diagonal.array() > rounding_variance(inverse_std.size()) * t.diagonal.sum()).count()
        : t.diagonal.size();
  Vector values = Vector::Zero(rank + 1);
  values.head(rank) = t.diagonal.head(rank).cwiseMax(0.0);
  Matrix coordinates = t.basis.topRows(rank).transpose();
  if (z) coordinates.array().rowwise() /= values.head(rank).array().sqrt();

  Matrix shares = zeros(Index(pairs.size()), rank + 1);
  for (Index p = 0; p < shares.rows(); ++p) {
    const auto [i, j] = pairs[p];
    shares.row(p).head(rank) = (coordinates.row(i) - coordinates.row(j)).cwiseAbs2();
    if (z)
      shares(p, rank) = std::max((x.row(i) - x.row(j)).squaredNorm() - shares.row(p).sum(), 0.0);
  }
  const Matrix q = inverses(values, amounts), sq = values.asDiagonal() * q;
  traces = sq.colwise().sum();
  squared_traces = sq.cwiseAbs2().colwise().sum();
  forms = product(shares, q);
  squared_forms = product(shares, Matrix(sq.cwiseProduct(q)));
}

// A shift must outweigh the solver's rounding errors. Those of a tridiagonal reduction go with the
// trace, and those of conjugate gradients with the largest variance.
double least_shift(const Scatter& scatter) {
  const Vector& variances = scatter.diagonal();
  return iterates(scatter) ? 2 * rounding_variance(variances.size()) * variances.maxCoeff()
                           : 1e-9 * variances.sum();
}

// In tridiagonal form each solve takes linear time. A factor's goes through Woodbury's identity.
Matrix shifted_solves(const Scatter& scatter, const Matrix& x, const Vector& keeps,
                      const Vector& shifts) {
  const Index rows = x.rows();
  if (iterates(scatter)) {
    const Vector safe = keeps.cwiseMax(kEpsilon);
    Matrix solved = solve_shifts_iteratively(scatter, x, shifts.cwiseQuotient(safe));
    for (Index a = 0; a < keeps.size(); ++a) solved.middleRows(a * rows, rows) /= safe[a];
    return solved;
  }
  const std::optional<Factor> z = scatter.factor();
  const Tridiagonal t(scatter.smaller_square(Vector::Ones(x.cols())));
  Matrix solved = product_nt(z ? z->reduce(x) : x, t.basis).replicate(keeps.size(), 1);
  for (Index a = 0; a < keeps.size(); ++a)
    t.solve(keeps[a], shifts[a], solved.middleRows(a * rows, rows));
  solved = product(solved, t.basis);
  if (!z) return solved;
  solved = z->expand(std::move(solved));
  for (Index a = 0; a < keeps.size(); ++a) {
    auto own = solved.middleRows(a * rows, rows);
    own = (x - keeps[a] * own) / shifts[a];
  }
  return solved;
}

}  // namespace fisherlda
