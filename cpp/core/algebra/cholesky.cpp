#include "core/algebra/cholesky.hpp"

#include <utility>

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {
namespace {

constexpr Index kPanel = 64;

// A column keeps its turn unless another has this many times its residual. Well-conditioned
// matrices then need no exchanges, and of two equal columns the first is the one kept.
constexpr double kPivotSlack = 16;

// Some columns of row j of the factor, from its pivot and the rows of its panel above it.
void eliminate(Matrix& u, Index panel, Index j, double pivot, Span columns, double* residuals) {
  using namespace simd;
  constexpr Index kW = kLanes<double>, kVectors = 4;
  const Index n = u.cols();
  const double inverse = 1 / pivot;
  double* const row = u.row(j).data();
  const double* const top = u.row(panel).data();
  // Vectors run back from the last column. In the panel's square they may spill left of the
  // diagonal, where nothing is kept, but not out of the row.
  const Index first = columns.begin, leftmost = columns.end <= panel + kPanel ? 0 : first;
  Index end = columns.end;
  const auto finish = [&](auto vectors) {
    for (; end > first + (vectors - 1) * kW && end >= leftmost + vectors * kW;
         end -= vectors * kW) {
      const Index c = end - vectors * kW;
      Vec<double> v[vectors];
      for (Index i = 0; i < vectors; ++i) v[i] = load(row + c + i * kW);
      for (const double* above = top; above != row; above += n) {
        for (Index i = 0; i < vectors; ++i) v[i] -= above[j] * load(above + c + i * kW);
      }
      for (Index i = 0; i < vectors; ++i) {
        v[i] *= inverse;
        store(row + c + i * kW, v[i]);
        store(residuals + c + i * kW, load(residuals + c + i * kW) - v[i] * v[i]);
      }
    }
  };
  finish(std::integral_constant<Index, kVectors>());
  finish(std::integral_constant<Index, 1>());
  for (Index c = first; c < end; ++c) {
    for (const double* above = top; above != row; above += n) row[c] -= above[j] * above[c];
    row[c] *= inverse;
    residuals[c] -= row[c] * row[c];
  }
}

// These rows of a panel, right of its square.
void finish_rows(Matrix& u, Index panel, Span rows, double* residuals) {
  constexpr Index kWidth = 64;
  const Index first = panel + kPanel, width = u.cols() - first;
  if (width <= 0 || rows.size() == 0) return;
  parallel_rows(ceil_div(width, kWidth), kWidth * rows.size() * kPanel / 8, [&](Span some) {
    for (Index b = some.begin; b < some.end; ++b) {
      const Span own = piece(b, kWidth, width);
      for (Index j = rows.begin; j < rows.end; ++j)
        eliminate(u, panel, j, u(j, j), {first + own.begin, first + own.end}, residuals);
    }
  });
}

// Calls move(old row, new row) for each row, in x's own memory if its width stays.
template <class Move>
Matrix rearranged(Matrix x, Index width, const Move& move) {
  const bool in_place = width == x.cols();
  Matrix other = uninitialized(in_place ? 0 : x.rows(), width);
  parallel_rows(x.rows(), width, [&](Span rows) {
    Vector row;
    for (Index i = rows.begin; i < rows.end; ++i) {
      row = x.row(i);
      move(row.data(), (in_place ? x : other).row(i).data());
    }
  });
  return std::move(in_place ? x : other);
}

}  // namespace

Cholesky::Cholesky(Matrix a, double threshold, bool pivoting, double preferred)
    : u_(std::move(a)), order_(numbers_in({0, u_.rows()})) {
  const Index n = u_.rows();
  Vector residuals = u_.diagonal().transpose();
  for (Index panel = 0; panel < n; panel += kPanel) {
    checkpoint();
    const Index end = std::min(panel + kPanel, n);
    // Right of the panel's square, the rows from `waiting` on are not yet computed, so that one
    // threaded pass can do them all. Residuals only fall, so a column that keeps its turn against
    // the stale `largest` would also keep it against the true one. Only when a column does not are
    // the rows finished and a pivot searched for.
    Index waiting = panel;
    double largest = pivoting ? residuals.tail(n - panel).maxCoeff() : 0;
    for (Index j = panel; j < end; rank_ = ++j) {
      if (!(residuals[j] > std::max(preferred, threshold) &&
            residuals[j] * kPivotSlack >= largest)) {
        finish_rows(u_, panel, {std::exchange(waiting, j), j}, residuals.data());
        largest = pivoting ? residuals.tail(n - j).maxCoeff() : residuals[j];
        if (!(largest > threshold)) return;
        Index p = j;
        const double least = largest > preferred ? std::max(preferred, threshold) : threshold;
        while (p < n - 1 && !(residuals[p] > least && residuals[p] * kPivotSlack >= largest)) ++p;
        if (p != j) {
          exchange(j, p);
          std::swap(residuals[j], residuals[p]);
        }
      }
      const double pivot = std::sqrt(residuals[j]);
      eliminate(u_, panel, j, pivot, {j + 1, end}, residuals.data());
      u_(j, j) = pivot;
    }
    finish_rows(u_, panel, {waiting, end}, residuals.data());
    subtract_upper_product(u_.bottomRightCorner(n - end, n - end),
                           u_.block(panel, end, end - panel, n - end));
  }
}

void Cholesky::exchange(Index j, Index p) {
  std::swap(order_[j], order_[p]);
  for (Index i = 0; i < j; ++i) std::swap(u_(i, j), u_(i, p));
  for (Index i = j + 1; i < p; ++i) std::swap(u_(j, i), u_(i, p));
  for (Index i = p + 1; i < u_.cols(); ++i) std::swap(u_(j, i), u_(p, i));
}

double Cholesky::smallest_pivot() const {
  return rank_ ? triangle().diagonal().cwiseAbs2().minCoeff() : kInfinity;
}

double Cholesky::log_determinant() const {
  double sum = 0;
  for (Index j = 0; j < rank_; ++j) sum += 2 * std::log(u_(j, j));
  return sum;
}

Matrix Cholesky::whiten(Matrix x) const {
  if (rank_ < x.cols() || !std::is_sorted(order_.begin(), order_.end())) {
    x = rearranged(std::move(x), rank_, [&](const double* from, double* to) {
      for (Index j = 0; j < rank_; ++j) to[j] = from[order_[j]];
    });
  }
  solve(x);
  return x;
}

Matrix Cholesky::whiten_scatter(MatrixIn scatter) const {
  return mirrored(whiten(transposed(whiten(scatter))), rank_);
}

Matrix Cholesky::directions(Matrix z) const {
  solve_transposed(z);
  if (rank_ == u_.cols() && std::is_sorted(order_.begin(), order_.end())) return z;
  return rearranged(std::move(z), u_.cols(), [&](const double* from, double* to) {
    for (Index j = 0; j < u_.cols(); ++j) to[order_[j]] = j < rank_ ? from[j] : 0;
  });
}

Matrix Cholesky::root() const {
  Matrix f = zeros(u_.cols(), rank_);
  parallel_rows(u_.cols(), rank_, [&](Span columns) {
    for (Index c = columns.begin; c < columns.end; ++c) {
      for (Index j = 0; j < std::min(rank_, c + 1); ++j) f(order_[c], j) = u_(j, c);
    }
  });
  return f;
}

}  // namespace fisherlda
