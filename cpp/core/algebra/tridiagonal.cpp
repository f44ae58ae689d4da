// Householder's reduction and the implicit QR iteration (Golub and Van Loan, section 8.3). Most of
// their work is in the basis, whose columns are independent. So the reflections and rotations are
// recorded, and then applied to one cache-sized strip of columns at a time, on threads.
#include "core/algebra/tridiagonal.hpp"

#include <Eigen/Householder>

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/tile.hpp"

namespace fisherlda {
namespace {

using namespace simd;
using Strip = Eigen::Matrix<double, Eigen::Dynamic, kS, Eigen::RowMajor>;

// A strip's row is this many vectors. The loops over them are spelled out, since Clang passes the
// scalars of Eigen's expressions through the stack there.
constexpr Index kRowVectors = kS / kW;

constexpr double kSquareUnderflows = 1e-140;

// A power of two, so that dividing by it is exact.
double magnitude(double largest) { return largest > 0 ? std::ldexp(1.0, std::ilogb(largest)) : 1; }

// Subtracts v'w + w'v from the rows from `first` on, and returns u a, in one pass. It keeps up the
// upper triangle, and all of the squares of vectors that lie on the diagonal.
Vector update_and_multiply(Matrix& a, Index first, const double* v, const double* w,
                           const double* u) {
  const Index width = a.cols();
  Vector result = Vector::Zero(width);
  double* const p = result.data();
  for (Index i = first; i < a.rows(); ++i) {
    double* const row = &a(i, 0);
    const Vec<double> vi = broadcast(v[i]), wi = broadcast(w[i]), ui = broadcast(u[i]);
    const auto update = [&](Index j) {
      const Vec<double> x = load(row + j) - vi * load(w + j) - wi * load(v + j);
      store(row + j, x);
      return x;
    };
    Index j = i / kW * kW;
    Vec<double> dot = update(j) * load(u + j);
    for (j += kW; j < width; j += kW) {
      const Vec<double> x = update(j);
      dot += x * load(u + j);
      store(p + j, load(p + j) + ui * x);
    }
    p[i] += sum(dot);
  }
  return result;
}

// Reflection k is I - taus[k] u'u, where u is row k of `reflectors` right of the diagonal.
void reflect(const Matrix& reflectors, const Vector& taus, Index k, Strip& strip) {
  const double* const u = &reflectors.coeffRef(k, 0);
  double* const rows = strip.data();
  const Index n = strip.rows();
  Vec<double> along[kRowVectors] = {};
  for (Index i = k + 1; i < n; ++i) {
    FISHERLDA_UNROLL
    for (Index v = 0; v < kRowVectors; ++v) along[v] += u[i] * load(rows + i * kS + v * kW);
  }
  for (Vec<double>& sums : along) sums *= taus[k];
  for (Index i = k + 1; i < n; ++i) {
    const double factor = u[i];
    double* const row = rows + i * kS;
    FISHERLDA_UNROLL
    for (Index v = 0; v < kRowVectors; ++v)
      store(row + v * kW, load(row + v * kW) - factor * along[v]);
  }
}

// The product of the reflections, transposed.
Matrix reflected_identity(const Matrix& reflectors, const Vector& taus) {
  const Index n = reflectors.rows();
  Matrix basis = uninitialized(n, n);
  parallel_for(ceil_div(n, kS), [&](Index s) {
    const Span columns = piece(s, kS, n);
    Strip strip = Strip::Zero(n, kS);
    strip.middleRows(columns.begin, columns.size()).diagonal().setOnes();
    for (Index k = columns.end - 2; k >= 0; --k) reflect(reflectors, taus, k, strip);
    basis.middleRows(columns.begin, columns.size()) = strip.leftCols(columns.size()).transpose();
  });
  return basis;
}

// The same times x'.
Matrix reflected_rows(const Matrix& reflectors, const Vector& taus, const Matrix& x) {
  const Index n = reflectors.rows();
  Matrix result = uninitialized(n, x.rows());
  parallel_for(ceil_div(x.rows(), kS), [&](Index s) {
    const Span rows = piece(s, kS, x.rows());
    Strip strip = Strip::Zero(n, kS);
    strip.leftCols(rows.size()) = x.middleRows(rows.begin, rows.size()).transpose();
    for (Index k = 0; k < n - 1; ++k) reflect(reflectors, taus, k, strip);
    result.middleCols(rows.begin, rows.size()) = strip.leftCols(rows.size());
  });
  return result;
}

// Rotations of rows (first, first + 1), (first + 1, first + 2) and so on: a cosine and a sine each.
struct Sweep {
  Index first;
  Eigen::Matrix<double, Eigen::Dynamic, 2, Eigen::RowMajor> rotations;

  void apply(Strip& strip) const {
    double* row = &strip(first, 0);
    const double *pair = rotations.data(), *const end = pair + rotations.size();
    Vec<double> carried[kRowVectors];
    for (Index v = 0; v < kRowVectors; ++v) carried[v] = load(row + v * kW);
    for (; pair < end; pair += 2, row += kS) {
      const double c = pair[0], s = pair[1];
      FISHERLDA_UNROLL
      for (Index v = 0; v < kRowVectors; ++v) {
        const Vec<double> next = load(row + kS + v * kW);
        store(row + v * kW, c * carried[v] + s * next);
        carried[v] = c * next - s * carried[v];
      }
    }
    for (Index v = 0; v < kRowVectors; ++v) store(row + v * kW, carried[v]);
  }
};

// One QR step with Wilkinson's shift on rows `low` to `high`, chasing the bulge z down the matrix.
Sweep qr_step(Vector& d, Vector& e, Index low, Index high) {
  const double half = (d[high - 1] - d[high]) / 2, last = e[high - 1];
  const double shift = d[high] - last * last / (half + std::copysign(std::hypot(half, last), half));
  Sweep sweep{low, {high - low, 2}};
  double x = d[low] - shift, z = e[low];
  for (Index k = low; k < high; ++k) {
    const double r = std::sqrt(x * x + z * z);
    const bool underflows = r < kSquareUnderflows;  // then both are negligible
    const double c = underflows ? 1 : x / r, s = underflows ? 0 : z / r;
    sweep.rotations.row(k - low) << c, s;
    if (k > low) e[k - 1] = r;
    const double t = s * (d[k + 1] - d[k]) + 2 * c * e[k];
    d[k] += s * t;
    d[k + 1] -= s * t;
    x = e[k] = c * t - e[k];
    if (k + 1 == high) break;
    z = s * e[k + 1];
    e[k + 1] *= c;
  }
  return sweep;
}

// Iterates until e, whose numbers and d's are of order one at most, is negligible.
std::vector<Sweep> qr_iteration(Vector& d, Vector& e) {
  const auto negligible = [&](Index k) {
    return std::abs(e[k]) <= kEpsilon * (std::abs(d[k]) + std::abs(d[k + 1]) + kEpsilon);
  };
  std::vector<Sweep> sweeps;
  for (Index high = d.size() - 1; high > 0;) {
    Index low = high;
    while (low > 0 && !negligible(low - 1)) --low;
    if (low > 0) e[low - 1] = 0;
    if (low == high) {
      --high;
      continue;
    }
    require(Index(sweeps.size()) < 30 * d.size(), "The eigenvalue iteration did not converge.");
    checkpoint();
    sweeps.push_back(qr_step(d, e, low, high));
  }
  return sweeps;
}

}  // namespace

Tridiagonal::Tridiagonal(const Matrix& a, const Matrix* x) {
  const Index n = a.rows();
  if (x) basis.resize(0, x->rows());
  if (n == 0) return;
  require_square_memory(6, n);  // with the rotations, which take as much as two or three
  const double scale = magnitude(a.cwiseAbs().maxCoeff());
  Matrix work = zeros(n, padded(n));
  work.leftCols(n) = a / scale;
  diagonal.resize(n);
  off_diagonal.resize(n - 1);

  // Each reflection changes the rest by -(v'w + w'v), which waits for the next pass over it.
  Vector taus(n - 1), v = Vector::Zero(work.cols()), w = v, u = v;
  for (Index k = 0;; ++k) {
    checkpoint();
    work.row(k) -= v[k] * w + w[k] * v;
    diagonal[k] = work(k, k);
    if (k + 1 == n) break;
    auto reflector = work.row(k).segment(k + 1, n - k - 1);
    reflector.makeHouseholderInPlace(taus[k], off_diagonal[k]);
    reflector[0] = 1;
    u.setZero();
    u.segment(k + 1, n - k - 1) = reflector;
    w = taus[k] * update_and_multiply(work, k + 1, v.data(), w.data(), u.data());
    w -= taus[k] / 2 * w.dot(u) * u;
    v.swap(u);
  }
  diagonal *= scale;
  off_diagonal *= scale;
  basis = x ? reflected_rows(work, taus, *x) : reflected_identity(work, taus);
}

// An LDL' factorisation, then a substitution each way.
void Tridiagonal::solve(double scale, double shift, MatrixOut x) const {
  const Index n = diagonal.size();
  Vector inverse_pivots = scale * diagonal.array() + shift, multipliers = scale * off_diagonal;
  for (Index j = 0; j < n; ++j) {
    inverse_pivots[j] = 1 / inverse_pivots[j];
    if (j + 1 == n) break;
    const double coupling = multipliers[j];
    multipliers[j] *= inverse_pivots[j];
    inverse_pivots[j + 1] -= coupling * multipliers[j];
  }
  for (Index i = 0; i < x.rows(); ++i) {
    auto own = x.row(i);
    for (Index j = 1; j < n; ++j) own[j] -= multipliers[j - 1] * own[j - 1];
    own.array() *= inverse_pivots.array();
    for (Index j = n - 2; j >= 0; --j) own[j] -= multipliers[j] * own[j + 1];
  }
}

// By Sylvester's law, as many as T less the threshold has positive pivots.
Index Tridiagonal::count_above(double threshold) const {
  Index count = 0;
  double pivot = 1;
  for (Index j = 0; j < diagonal.size(); ++j) {
    const double beta = j ? off_diagonal[j - 1] : 0;
    pivot = diagonal[j] - threshold - beta * beta / (pivot == 0 ? -kSquareUnderflows : pivot);
    count += pivot > 0;
  }
  return count;
}

void Tridiagonal::diagonalise() {
  const Index n = diagonal.size();
  if (n < 2) return;
  const double scale =
      magnitude(std::max(diagonal.cwiseAbs().maxCoeff(), off_diagonal.cwiseAbs().maxCoeff()));
  Vector values = diagonal / scale, coupling = off_diagonal / scale;
  const std::vector<Sweep> sweeps = qr_iteration(values, coupling);
  Indices order = numbers_in({0, n});
  std::stable_sort(order.begin(), order.end(),
                   [&](Index i, Index j) { return values[i] > values[j]; });

  parallel_for(ceil_div(basis.cols(), kS), [&](Index s) {
    const Span span = piece(s, kS, basis.cols());
    auto columns = basis.middleCols(span.begin, span.size());
    Strip strip = Strip::Zero(n, kS);
    strip.leftCols(span.size()) = columns;
    for (const Sweep& sweep : sweeps) sweep.apply(strip);
    for (Index i = 0; i < n; ++i) columns.row(i) = strip.row(order[i]).head(span.size());
  });
  for (Index i = 0; i < n; ++i) diagonal[i] = scale * values[order[i]];
  off_diagonal.setZero();
}

}  // namespace fisherlda
