// Lanczos's method with full reorthogonalisation (Golub and Van Loan, section 10.3). One starting
// vector can miss a repeated eigenvalue, so a Cholesky factorisation then proves that none was.
#include "core/algebra/leading_eigenvectors.hpp"

#include "core/algebra/cholesky.hpp"
#include "core/algebra/probes.hpp"
#include "core/algebra/tridiagonal.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

// Shares of an eigenvalue: a residual that is as good as none, and a gap that is surely one.
constexpr double kNoResidual = 1e-13, kClearGap = 1e-6;

Vector times_symmetric(const Matrix& a, MatrixIn v) {
  Vector w(a.rows());
  parallel_rows(a.rows(), 2 * a.cols(), [&](Span rows) {
    w.segment(rows.begin, rows.size()) = product_nt(v, a.middleRows(rows.begin, rows.size()));
  });
  return w;
}

// With those eigenvectors taken out, all of a must be below the last of their eigenvalues.
bool are_the_largest(const Matrix& a, const Vector& values, const Matrix& vectors) {
  Matrix rest = -a;
  add_product_tn(rest, values.asDiagonal() * vectors, vectors);
  rest.diagonal().array() += values[values.size() - 1] * (1 - kClearGap);
  return Cholesky(std::move(rest), 0, false).rank() == a.rows();
}

}  // namespace

std::optional<Matrix> leading_eigenvectors(const Matrix& a, Index count, double least_share) {
  const Index n = a.rows();
  const double size = a.diagonal().maxCoeff();
  if (!(size > 1e-140 && size < 1e140)) return std::nullopt;  // squares must stay in range
  Matrix basis = uninitialized(n, n);
  Vector alphas(n), betas(n);
  basis.row(0) = probes({0, 1}, n).normalized();
  for (Index steps = 1, next_look = 2 * count;; ++steps) {
    checkpoint();
    const Index k = steps - 1;
    Vector w = times_symmetric(a, basis.row(k));
    alphas[k] = w.dot(basis.row(k));
    w -= alphas[k] * basis.row(k);
    if (k > 0) w -= betas[k - 1] * basis.row(k - 1);
    w -= product(product_nt(w, basis.topRows(steps)), basis.topRows(steps));
    betas[k] = w.norm();
    const bool is_exhausted = steps == n || !(betas[k] > kNoResidual * size);
    if (!is_exhausted) basis.row(steps) = w / betas[k];
    if (!is_exhausted && steps < next_look) continue;
    if (steps < count) return std::nullopt;

    // The residual of each estimate is beta times the last of its coordinates.
    Tridiagonal t(alphas.head(steps), betas.head(k), Vector::Unit(steps, k).transpose());
    t.diagonalise();
    const Vector values = t.diagonal.head(count);
    next_look = steps + std::max<Index>(steps / 6, 4);
    if (!is_exhausted && (betas[k] * t.basis.topRows(count).transpose().array().abs() >
                          kNoResidual * values.array().max(least_share * values[0]))
                             .any())
      continue;
    if (!(values[count - 1] > least_share * values[0])) return std::nullopt;
    t = {alphas.head(steps), betas.head(k), identity(steps)};
    t.diagonalise();
    Matrix vectors = product(t.basis.topRows(count), basis.topRows(steps));
    if (!are_the_largest(a, values, vectors)) return std::nullopt;
    return vectors;
  }
}

}  // namespace fisherlda
