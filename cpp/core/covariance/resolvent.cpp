#include "core/covariance/resolvent.hpp"

#include "core/algebra/linalg.hpp"
#include "core/algebra/probes.hpp"
#include "core/covariance/krylov.hpp"
#include "core/covariance/rank_rule.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {
namespace {

// Beyond this order a reduction takes seconds, and quadrature is as good for a choice. Where most
// cells are zero, the rest of a fit is so quick that quadrature takes over sooner. The rule does
// not ask how the rows are stored, so that dense and sparse ones give one model.
constexpr double kLargestReduction = 2500, kLargestForRareColumns = 1000;
// Quadrature ends when a round of steps has changed no estimate by more than this share.
constexpr double kLeastChange = 1e-3;
constexpr Index kStepsInARound = 4, kMostLanczosSteps = 64;
constexpr Index kTraceProbes = 8, kSampledPairs = 16;
// Quadrature resolves no smaller amount.
constexpr double kLeastAmount = 1e-3;

bool iterates(const Scatter& scatter) {
  return scatter.is_sparse() && double(scatter.smaller_order()) > kLargestReduction;
}

// 1 / ((1 - a) value + a), one row to a value and one column to an amount.
Matrix inverses(const Vector& values, const Vector& amounts) {
  return ((values.transpose() * (1 - amounts.array()).matrix()).rowwise() + amounts).cwiseInverse();
}

// A number for each amount. The recurrences below are chains of dependent steps, and the processor
// overlaps those of the different vectors.
using ByAmount = Eigen::Array<double, 1, simd::padded(kMostAmounts)>;
using RowsByAmount =
    Eigen::Array<double, Eigen::Dynamic, ByAmount::ColsAtCompileTime, Eigen::RowMajor>;

ByAmount padded_amounts(const Vector& amounts) {
  ByAmount a = ByAmount::Ones();
  a.head(amounts.size()) = amounts;
  return a;
}

// (1 - a) T + a I as L diag(pivots) L', for every amount a. Solutions have a row for each of T's.
class ShrunkTridiagonal {
 public:
  // The traces are the first two derivatives of the log determinant by 1 - a, with a held.
  ShrunkTridiagonal(const Tridiagonal& t, const ByAmount& a)
      : n_(t.diagonal.size()), multipliers_(n_, a.size()), inverse_pivots_(n_, a.size()) {
    const ByAmount keep = 1 - a, keep_squared = keep.square();
    // One over the last pivot, and its derivatives over itself.
    ByAmount inverse = ByAmount::Zero(), slope = inverse, bend = inverse;
    for (Index j = 0; j < n_; ++j) {
      const double beta = j ? t.off_diagonal[j - 1] : 0, own = t.diagonal[j];
      const ByAmount part = beta * beta * inverse;
      multipliers_.row(j) = keep * beta * inverse;
      inverse_pivots_.row(j) = inverse = 1 / (keep * own + a - keep_squared * part);
      bend = inverse * part * (4 * keep * slope - 2 + keep_squared * (bend - 2 * slope * slope));
      slope = inverse * (own - keep * part * (2 - keep * slope));
      trace += slope;
      squared_trace += slope * slope - bend;
    }
  }

  // Of column k of x.
  void solve(const Matrix& x, Index k, Eigen::Ref<RowsByAmount> y) const {
    ByAmount last = ByAmount::Zero();
    for (Index j = 0; j < n_; ++j) y.row(j) = last = x(j, k) - multipliers_.row(j) * last;
    last.setZero();
    for (Index j = n_ - 1; j >= 0; --j) {
      const ByAmount own = y.row(j) * inverse_pivots_.row(j) - last;
      y.row(j) = own;
      last = multipliers_.row(j) * own;
    }
  }

  ByAmount trace = ByAmount::Zero(), squared_trace = trace;  // tr(T Q) and tr(T Q T Q)

 private:
  const Index n_;
  RowsByAmount multipliers_, inverse_pivots_;
};

}  // namespace

bool ScatterExtent::is_estimated(Index features) const {
  return std::min(freedom, double(features)) >
         (has_rare_columns ? kLargestForRareColumns : kLargestReduction);
}

Resolvents::Resolvents(const Scatter& scatter, const Vector& inverse_std, const Matrix& x,
                       Pairs wanted, const Vector& amounts, const ScatterExtent& extent)
    : pairs(std::move(wanted)), usable(amounts.size()) {
  if (extent.is_estimated(inverse_std.size())) {
    by_quadrature(scatter, inverse_std, x, amounts, extent);
  } else if (const std::optional<Factor> z = scatter.factor()) {
    row_products = share(z->products(inverse_std));
    const Matrix reduced = z->reduce(Matrix(x * inverse_std.asDiagonal()));
    by_reduction(Tridiagonal(*row_products, &reduced), true, x, amounts);
  } else {
    by_reduction(Tridiagonal(scatter.dense(inverse_std), &x), false, x, amounts);
  }
}

Resolvents::Resolvents(const Tridiagonal& t, bool of_factor, const Matrix& x, Pairs wanted,
                       const Vector& amounts)
    : pairs(std::move(wanted)), usable(amounts.size()) {
  by_reduction(t, of_factor, x, amounts);
}

// With k = 1 - a and q = 1 / (k values + a), Q b' = w q b' for w = 1 / (1 - k sum of b^2 q). The
// traces are again the derivatives of the log determinant, which is the diagonal's less log(w).
Resolvents::Resolvents(const Vector& values, const Vector& b, double length, const Vector& amounts)
    : pairs{{1, 0}}, usable(amounts.size()) {
  const ByAmount a = padded_amounts(amounts), keep = 1 - a;
  ByAmount trace = ByAmount::Zero(), squared_trace = trace;
  ByAmount bq = trace, bqq = trace, bvqq = trace, bvqqq = trace;  // sums of b^2 times the rest
  for (Index j = 0; j < values.size(); ++j) {
    const ByAmount q = 1 / (keep * values[j] + a), vq = values[j] * q, term = b[j] * b[j] * q;
    trace += vq;
    squared_trace += vq * vq;
    bq += term;
    bqq += term * q;
    bvqq += term * vq;
    bvqqq += term * vq * q;
  }
  const ByAmount w = 1 / (1 - keep * bq), slope = w * a * bqq;
  traces = trace - slope;
  squared_traces = (squared_trace + slope * slope - 2 * w * a * bvqqq).max(0.0);
  forms = length * length * w * bq;
  squared_forms = (length * w).square() * (bvqq - bq * bq);
}

// Hutchinson's probes give the traces, scaled so that they give tr(S) exactly. All the estimates
// are of the form g'S f(S) g, which for a factor Z is (Z g)'f(Z Z')(Z g), with far shorter vectors.
// So g'Q g comes from a g'Q g = g'g - (1 - a) g'S Q g.
void Resolvents::by_quadrature(const Scatter& scatter, const Vector& inverse_std, const Matrix& x,
                               const Vector& amounts, const ScatterExtent& extent) {
  const Index all = Index(pairs.size()), count = std::min(all, kSampledPairs);
  for (Index p = 0; p < count; ++p) pairs[p] = pairs[p * all / count];
  pairs.resize(count);
  const std::optional<Factor> z = scatter.factor();
  Matrix starts = uninitialized(kTraceProbes + count, x.cols());
  Vector lengths(starts.rows());
  parallel_for(starts.rows(), [&](Index i) {
    if (i < count) {
      starts.row(i) = x.row(pairs[i].first) - x.row(pairs[i].second);
    } else {
      starts.row(i) = probes({i - count, i - count + 1}, x.cols()).cwiseSign();
    }
    lengths[i] = starts.row(i).squaredNorm();
    if (z) starts.row(i).array() *= inverse_std.array();
  });
  const LinearMap among_columns = [&](const Matrix& v, Matrix& out) {
    out = inverse_std.asDiagonal() * scatter.times_columns(inverse_std.asDiagonal() * v);
  };
  Lanczos lanczos(z ? z->row_map(inverse_std) : among_columns,
                  transposed(z ? z->reduce(starts) : starts, simd::padded(starts.rows())));

  const double trace = scatter.diagonal().dot(inverse_std.cwiseAbs2());
  const Eigen::Array<double, 1, Eigen::Dynamic> kept = 1 - amounts.array();
  // Wide rows fit nearly all their degrees of freedom, and what counts is how many they leave. The
  // scale that gives the rank exactly gets that far better, and is taken within the other's noise.
  const double noise = std::sqrt(4 / (kTraceProbes * extent.rank));
  const auto estimate = [&] {
    Matrix once(starts.rows(), amounts.size()), twice = once;
    Vector totals(starts.rows()), ranks = totals;
    parallel_for(starts.rows(), [&](Index i) {
      auto [nodes, weights] = lanczos.rule(i);
      if (!z) weights.array() *= nodes.array();
      const Matrix q = inverses(nodes, amounts);
      totals[i] = weights.sum();
      ranks[i] = (nodes.array() > 0).select(weights.cwiseQuotient(nodes), 0.0).sum();
      once.row(i) = product(weights, q);
      twice.row(i) =
          product(i < count ? weights : Vector(weights.cwiseProduct(nodes)), q.cwiseAbs2());
    });
    const double by_trace = trace / totals.tail(kTraceProbes).sum();
    const double by_rank = extent.rank / ranks.tail(kTraceProbes).sum();
    const double scale =
        z ? std::clamp(by_rank, by_trace * (1 - noise), by_trace * (1 + noise)) : by_trace;
    traces = scale * once.bottomRows(kTraceProbes).colwise().sum();
    squared_traces = scale * twice.bottomRows(kTraceProbes).colwise().sum();
    forms.resize(count, amounts.size());
    for (Index p = 0; p < count; ++p)
      forms.row(p) = (lengths[p] - kept * once.row(p).array()) / amounts.array();
    squared_forms = twice.topRows(count);
    usable =
        (amounts.array() >= kLeastAmount && kept * traces.array() <= extent.most_fitted).count();
    Matrix all(2 * count + 2, amounts.size());
    all << traces, squared_traces, forms, squared_forms;
    return all;
  };
  Matrix last;
  for (Index step = 1; step <= kMostLanczosSteps; ++step) {
    lanczos.advance();
    if (step % kStepsInARound != 0) continue;
    const Matrix now = estimate();
    if (last.size() > 0 &&
        ((now - last).array().abs() <= kLeastChange * now.array().abs()).leftCols(usable).all())
      return;
    last = now;
  }
}

// With S reduced to a tridiagonal T, each amount takes linear time. For a factor Z it is Z Z' that
// is reduced, and by Woodbury's identity, with r = Z g and y = inv((1 - a) Z Z' + a I) r,
//
//     g'Q g = (g'g - (1 - a) r'y) / a        g'Q S Q g = y'y
void Resolvents::by_reduction(const Tridiagonal& t, bool of_factor, const Matrix& x,
                              const Vector& amounts) {
  const Index n = t.diagonal.size(), count = amounts.size();
  rank = t.count_above(rounding_variance(x.cols()) * t.diagonal.sum());
  const ByAmount a = padded_amounts(amounts);
  const ShrunkTridiagonal shrunk(t, a);
  traces = shrunk.trace;
  squared_traces = shrunk.squared_trace.max(0.0);
  RowsByAmount solved(x.rows() * n, a.size());
  for (Index k = 0; k < x.rows(); ++k) shrunk.solve(t.basis, k, solved.middleRows(k * n, n));

  Vector lengths(Index(pairs.size()));
  forms.resize(lengths.size(), a.size());
  squared_forms.resize(lengths.size(), a.size());
  for (Index p = 0; p < lengths.size(); ++p) {
    const auto [i, j] = pairs[p];
    lengths[p] = (x.row(i) - x.row(j)).squaredNorm();
    ByAmount form = ByAmount::Zero(), square = form, last = form;
    for (Index c = 0; c < n; ++c) {
      const ByAmount y = solved.row(i * n + c) - solved.row(j * n + c);
      form += (t.basis(c, i) - t.basis(c, j)) * y;
      if (of_factor) {
        square += y * y;
      } else {  // y'T y
        square += y * (t.diagonal[c] * y + (c ? 2 * t.off_diagonal[c - 1] : 0) * last);
        last = y;
      }
    }
    forms.row(p) = of_factor ? ByAmount((lengths[p] - (1 - a) * form) / a) : form;
    squared_forms.row(p) = square;
  }

  // This is |a Q g|^2, which as a goes to zero is what g has outside the span of S.
  constexpr double kNoPart = 1e-6;
  const double least = amounts[count - 1];
  const double outside =
      least * (forms.col(count - 1).sum() - (1 - least) * squared_forms.col(count - 1).sum());
  leaves_span = outside > kNoPart * lengths.sum();
}

// A shift must outweigh the solver's rounding errors. Those of a tridiagonal reduction go with the
// trace, and those of conjugate gradients with the largest variance.
double least_shift(const Scatter& scatter, const Vector& target) {
  if (target.size() > 0) return iterates(scatter) ? kInfinity : 1e-9 * double(target.size());
  const Vector& variances = scatter.diagonal();
  return iterates(scatter) ? 2 * rounding_variance(variances.size()) * variances.maxCoeff()
                           : 1e-9 * variances.sum();
}

// In tridiagonal form each solve takes linear time. A factor's goes through Woodbury's identity.
Matrix shifted_solves(const Scatter& scatter, const Vector& variances, const Matrix& given,
                      const Vector& keeps, const Vector& shifts) {
  const Index rows = given.rows();
  if (iterates(scatter)) {
    const Vector safe = keeps.cwiseMax(kEpsilon);
    Matrix solved = solve_shifts_iteratively(scatter, given, shifts.cwiseQuotient(safe));
    for (Index a = 0; a < keeps.size(); ++a) solved.middleRows(a * rows, rows) /= safe[a];
    return solved;
  }
  const std::optional<Factor> z = scatter.factor();
  Vector inverse_std = Vector::Ones(given.cols());
  if (variances.size() > 0) inverse_std = inverse_roots_or_zero(variances);
  const Tridiagonal t(scatter.smaller_square(inverse_std));
  const Vector scales = z ? Vector(inverse_std.cwiseAbs2()) : inverse_std;
  const Matrix x = given * scales.asDiagonal();
  Matrix solved = product_nt(z ? z->reduce(x) : x, t.basis).replicate(keeps.size(), 1);
  for (Index a = 0; a < keeps.size(); ++a)
    t.solve(keeps[a], shifts[a], solved.middleRows(a * rows, rows));
  solved = product(solved, t.basis);
  if (z) solved = z->expand(std::move(solved));
  for (Index a = 0; z && a < keeps.size(); ++a) {
    auto own = solved.middleRows(a * rows, rows);
    own = (given - keeps[a] * own) / shifts[a];
  }
  solved.array().rowwise() *= scales.array();
  return solved;
}

}  // namespace fisherlda
