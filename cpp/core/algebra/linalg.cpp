#include "core/algebra/linalg.hpp"

#include "core/algebra/moments.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {
namespace {

// Cuts one side of a result into about four blocks, where the work is worth sharing.
Index block_size(Index side, double work) {
  if (work < 1e6) return std::max<Index>(side, 1);
  return std::clamp<Index>(round_up(ceil_div(side, 4), 24), 48, work > 1e11 ? 192 : 384);
}

template <class Block>
Matrix by_blocks(Index rows, Index cols, Index depth, const Block& block) {
  if (depth == 0) return zeros(rows, cols);
  Matrix c = uninitialized(rows, cols);
  const double work = double(rows) * double(cols) * double(depth);
  const Index down = block_size(rows, work), across = block_size(cols, work);
  const Index columns = ceil_div(cols, across);
  parallel_for(ceil_div(rows, down) * columns, [&](Index task) {
    const Span i = piece(task / columns, down, rows), j = piece(task % columns, across, cols);
    block(c.block(i.begin, j.begin, i.size(), j.size()), i, j);
  });
  return c;
}

template <class Solve>
void by_rows(MatrixOut x, const Solve& solve) {
  if (x.size() == 0) return;
  const double row_work = double(x.cols()) * double(x.cols());
  const Index step = row_work > 2e7 ? 48 : block_size(x.rows(), double(x.rows()) * row_work);
  parallel_for(ceil_div(x.rows(), step), [&](Index task) {
    const Span rows = piece(task, step, x.rows());
    solve(x.middleRows(rows.begin, rows.size()));
  });
}

Matrix weighted_products(const DenseRows& rows, const double* weights) {
  const Index d = rows.width;
  if (rows.count == 0 || d == 0) return zeros(d, d);
  Moments total =
      moments<double>({rows, nullptr, weights}, Matrix::Zero(1, simd::padded(d)), false);
  return mirrored(std::move(total.products[0]), d);
}

// With so few rows, packing the other operand costs more than the arithmetic.
constexpr Index kFewRows = 4;

// What projecting a row out leaves behind, as a share of its length.
constexpr double kLostInRounding = 1e-13;

}  // namespace

Matrix product(MatrixIn a, MatrixIn b) {
  return by_blocks(a.rows(), b.cols(), a.cols(), [&](auto c, Span i, Span j) {
    c.noalias() = a.middleRows(i.begin, i.size()) * b.middleCols(j.begin, j.size());
  });
}

Matrix product_nt(MatrixIn a, MatrixIn b) {
  return by_blocks(a.rows(), b.rows(), a.cols(), [&](auto c, Span i, Span j) {
    c.noalias() = a.middleRows(i.begin, i.size()) * b.middleRows(j.begin, j.size()).transpose();
  });
}

Matrix cross_product(MatrixIn a, const double* weights) {
  return weighted_products(DenseRows(a), weights);
}

Matrix gram(MatrixIn a, const double* weights) {
  return weighted_products(DenseRows(a).transposed(), weights);
}

Matrix mirrored(Matrix&& lower, Index d) {
  const bool in_place = lower.cols() == d;
  Matrix full = in_place ? std::move(lower) : uninitialized(d, d);
  const Matrix& from = in_place ? full : lower;
  constexpr Index kSide = 8;
  parallel_rows(ceil_div(d, kSide), kSide * d, [&](Span bands) {
    for (Index band = bands.begin; band < bands.end; ++band) {
      const Span rows = piece(band, kSide, d);
      for (Index i = rows.begin; i < rows.end && !in_place; ++i) {
        full.row(i).head(i + 1) = from.row(i).head(i + 1);
      }
      for (Index j = rows.begin + 1; j < d; ++j) {
        for (Index i = rows.begin; i < std::min(rows.end, j); ++i) full(i, j) = from(j, i);
      }
    }
  });
  return full;
}

void subtract_upper_product(MatrixOut c, MatrixIn a) {
  const Index n = c.rows(), step = 96;
  parallel_for(ceil_div(n, step), [&](Index task) {
    const Span i = piece(task, step, n);
    c.block(i.begin, i.begin, i.size(), n - i.begin).noalias() -=
        a.middleCols(i.begin, i.size()).transpose() * a.rightCols(n - i.begin);
  });
}

void solve_upper(MatrixIn u, MatrixOut x) {
  const Index n = x.cols();
  by_rows(x, [&](MatrixOut rows) {
    if (rows.rows() > kFewRows) {
      return u.triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(rows);
    }
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < rows.rows(); ++i) {
        const double solved = rows(i, j) /= u(j, j);
        const double* const from = &u.coeffRef(j, 0);
        double* const to = &rows(i, 0);
        for (Index c = j + 1; c < n; ++c) to[c] -= solved * from[c];
      }
    }
  });
}

void solve_upper_transposed(MatrixIn u, MatrixOut x) {
  const Index n = x.cols();
  by_rows(x, [&](MatrixOut rows) {
    if (rows.rows() > kFewRows) {
      return u.transpose().triangularView<Eigen::Lower>().solveInPlace<Eigen::OnTheRight>(rows);
    }
    for (Index j = n - 1; j >= 0; --j) {
      for (Index i = 0; i < rows.rows(); ++i) {
        rows(i, j) =
            (rows(i, j) - rows.row(i).tail(n - j - 1).dot(u.row(j).tail(n - j - 1))) / u(j, j);
      }
    }
  });
}

Matrix rescaled(const Matrix& a, const Vector& scale, double factor) {
  Matrix result = uninitialized(a.rows(), a.cols());
  parallel_rows(a.rows(), a.cols(), [&](Span rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      result.row(i) = (factor * scale[i]) * a.row(i).cwiseProduct(scale);
    }
  });
  return result;
}

Matrix identity(Index size) {
  Matrix m = zeros(size, size);
  m.diagonal().setOnes();
  return m;
}

Vector column_medians(Matrix a) {
  const Index middle = a.rows() / 2;
  for (auto column : a.colwise())
    std::nth_element(column.begin(), column.begin() + middle, column.end());
  return a.row(middle);
}

// Block Gram-Schmidt, with both of its steps taken twice.
Matrix orthonormal_in_order(Matrix rows, double threshold) {
  constexpr Index kBlock = 48;
  Index rank = 0;
  for (Index b = 0; b * kBlock < rows.rows() && rank < rows.cols(); ++b) {
    checkpoint();
    const Span span = piece(b, kBlock, rows.rows());
    Matrix block = rows.middleRows(span.begin, span.size());
    for (const double least : {threshold, 0.5}) {
      block -= product(product_nt(block, rows.topRows(rank)), rows.topRows(rank));
      Index kept = 0;
      for (Index i = 0; i < block.rows() && rank + kept < rows.cols(); ++i) {
        for (Index j = 0; j < kept; ++j)
          block.row(i) -= block.row(i).dot(block.row(j)) * block.row(j);
        const double length = block.row(i).norm();
        if (length > least) block.row(kept++) = block.row(i) / length;
      }
      block.conservativeResize(kept, block.cols());
    }
    rows.middleRows(rank, block.rows()) = block;
    rank += block.rows();
  }
  return rows.topRows(rank);
}

// Gram-Schmidt with pivoting; each new row is cleaned a second time.
Matrix orthonormal_span(Matrix rows, double threshold) {
  Index rank = 0;
  for (; rank < std::min(rows.rows(), rows.cols()); ++rank) {
    checkpoint();
    Index longest;
    const double length = rows.bottomRows(rows.rows() - rank).rowwise().norm().maxCoeff(&longest);
    if (!(length > threshold)) break;
    threshold = std::max(threshold, kLostInRounding * length);
    rows.row(rank).swap(rows.row(rank + longest));
    auto unit = rows.row(rank);
    for (Index i = 0; i < rank; ++i) unit -= unit.dot(rows.row(i)) * rows.row(i);
    unit.normalize();
    for (Index i = rank + 1; i < rows.rows(); ++i) rows.row(i) -= rows.row(i).dot(unit) * unit;
  }
  return rows.topRows(rank);
}

}  // namespace fisherlda
