#include "core/statistics/single_precision.hpp"

#include "core/algebra/cholesky.hpp"
#include "core/algebra/linalg.hpp"
#include "core/algebra/multiply.hpp"
#include "core/algebra/probes.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/plans.hpp"
#include "core/machine/simd.hpp"
#include "core/rows/copies.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {
namespace {

// Narrower or fewer rows spend their time elsewhere.
constexpr Index kNarrowest = 128, kFewestRowsToAColumn = 16;

// Products are summed in float32 over panels of this many rows. A panel's sum is off by about this
// share of its size, and the errors of different panels average out.
constexpr double kPanelRows = 256, kPanelError = 2.2 * kSingleEpsilon;

// Of the log-odds. Four times this moves a probability by 5e-4, which is half its limit.
constexpr double kMostError = 5e-4;

// Added to R so that it has a factor. A direction within ten times this must be taken again.
constexpr double kFloor = 1e-6;

constexpr Index kProbes = 8, kMostWeak = 24, kMostGaps = 24;

// The standardised class means that lie farthest from their centre.
Matrix farthest_means(const Statistics& s, const Vector& inverse_std) {
  const Matrix means =
      s.centred_means(s.centre(s.counts)) * (std::sqrt(s.counts.sum()) * inverse_std).asDiagonal();
  Vector lengths = means.rowwise().squaredNorm().transpose();
  Indices chosen(std::min(kMostGaps, s.classes()));
  for (Index& k : chosen) {
    lengths.maxCoeff(&k);
    lengths[k] = -1;
  }
  return means(chosen, Eigen::placeholders::all);
}

// The weak directions of the correlation matrix R, as orthonormal rows, along which the products of
// so many `rows` must be taken in float64, for float32 to serve along all the others. Nothing if
// that takes too many. `bias` is how much too large inv(R) is for having come from a sample.
std::optional<Matrix> weak_directions(const Statistics& s, const Vector& squares, double rows,
                                      double bias) {
  const Index d = s.features();
  const Vector inverse_std = inverse_roots_or_zero(squares);
  Matrix r = s.scatters[0].dense(inverse_std);
  // An entry's error goes with its size, which is at least that of a panel's own noise.
  const double size = r.norm() / double(d) * squares.sum() / s.scatters[0].diagonal().sum() +
                      1 / std::sqrt(kPanelRows);
  const double error = kPanelError * size / std::sqrt(rows / kPanelRows);
  r.diagonal() =
      (inverse_std.array() > 0).select(r.diagonal().transpose().array() + kFloor, 1.0).transpose();
  const Cholesky factor(std::move(r), 0, false);
  if (factor.rank() < d) return std::nullopt;
  const auto solved = [&](const Matrix& x) { return factor.directions(factor.whiten(x)); };

  const Matrix residuals = factor.directions(random_signs(kProbes, d)),
               gaps = 2 * solved(farthest_means(s, inverse_std));
  Matrix weak = probes({0, kMostWeak + 1}, d);
  for (int step = 0; step < 3; ++step) weak = orthonormal_in_order(solved(weak), 0);
  for (const Index count : {Index(0), kProbes, kMostWeak}) {
    if (weak.rows() <= count) break;
    const auto exact = weak.topRows(count);
    const auto rest = [&](const Matrix& x) -> Matrix {
      return x - product(product_nt(x, exact), exact);
    };
    const double a = rest(residuals).norm() / std::sqrt(double(kProbes)),
                 b = rest(gaps).rowwise().norm().maxCoeff();
    const bool resolved = rest(solved(weak.row(count))).norm() * 10 * kFloor < bias;
    if (resolved && error * a * b < kMostError * bias * std::sqrt(bias)) return Matrix(exact);
  }
  return std::nullopt;
}

// v S, from the rows and in float64.
Matrix exact_products(const Sample& sample, const Statistics& s, const Matrix& v) {
  const Index n = sample.rows.count, d = s.features(), height = 48,
              step = round_up(ceil_div(n, 64), height);
  std::vector<Matrix> parts(ceil_div(n, step), Matrix::Zero(v.rows(), simd::padded(d)));
  const Matrix across = padded_rows(v).transpose();
  parallel_for(Index(parts.size()), [&](Index p) {
    const Span mine = piece(p, step, n);
    Matrix x(height, simd::padded(d)), along(height, v.rows());
    for (Index first = mine.begin; first < mine.end; first += height) {
      checkpoint();
      const Index count = std::min(height, mine.end - first);
      sample.rows.read({first, first + count}, {0, d}, x.data(), x.cols());
      x.rightCols(x.cols() - d).setZero();
      for (Index i = 0; i < count; ++i) x.row(i).head(d) -= s.means.row(sample.label(first + i));
      along.setZero();
      multiply_add(along.topRows(count), Strided(x.topRows(count)), Strided(across));
      for (Index i = 0; i < count; ++i) along.row(i) *= sample.weight(first + i);
      multiply_add(parts[p], Strided(along.topRows(count)).transposed(), Strided(x.topRows(count)));
    }
  });
  for (std::size_t p = 1; p < parts.size(); ++p) parts[0] += parts[p];
  return parts[0].leftCols(d);
}

// R is the standardised scatter (d x d), and V has the weak directions as rows (m x d). With E the
// exact R V' less the float32 one (d x m), R gains E V + V'E' - V'(V E)V: the least change that
// makes R V' exact.
void correct_weak_directions(Statistics& s, const Vector& squares, const Matrix& weak,
                             const Sample& sample) {
  const Vector inverse_std = inverse_roots_or_zero(squares);
  const Matrix v = weak * inverse_std.asDiagonal();
  Matrix errors =
      (exact_products(sample, s, v) - s.scatters[0].times(v)) * inverse_std.asDiagonal();
  errors -= product(product_nt(errors, weak), weak) / 2;
  const Vector spreads = squares.cwiseSqrt();
  const Matrix left = errors * spreads.asDiagonal(), right = weak * spreads.asDiagonal();
  Matrix scatter = s.scatters[0].dense();
  add_product_tn(scatter, left, right);
  add_product_tn(scatter, right, left);
  s.scatters[0] = Scatter::of_matrix(mirrored(std::move(scatter), s.features()));
}

}  // namespace

bool plan_float32_products(const Sample& sample) {
  const Index n = sample.rows.count, d = sample.rows.width;
  if (!sample.rows.fits_single() || d < kNarrowest || n < kFewestRowsToAColumn * d ||
      !chosen(Path::float32_products))
    return false;
  // Rows from few enough classes that most of them show a spread.
  const Index classes = std::min(sample.classes, d / 8);
  Indices rows;
  for (Index i = 0; i < n; ++i) {
    if (sample.label(i) < classes) rows.push_back(i);
  }
  const Subsample some(sample, std::move(rows)), few = thinned(*some, 3 * d / 2 + classes);
  const double freedom = double(few->rows.count - classes);
  if (freedom < 1.4 * double(d)) return true;
  const Statistics s = accumulate({few->rows, few->labels, nullptr, classes}, kOfFeatures);
  return weak_directions(s, s.scatters[0].diagonal(), kish_size(sample),
                         freedom / (freedom - double(d)))
      .has_value();
}

bool accept_single(Statistics& s, const Vector& squares, const Sample& sample) {
  const std::optional<Matrix> weak = weak_directions(s, squares, kish_size(sample), 1);
  if (!weak) return false;
  s.arithmetic = weak->rows() > 0 ? Arithmetic::mixed : Arithmetic::float32;
  if (weak->rows() > 0) correct_weak_directions(s, squares, *weak, sample);
  return true;
}

}  // namespace fisherlda
