#include "core/algebra/linalg.hpp"

#include <atomic>

#include "core/algebra/moments.hpp"
#include "core/algebra/multiply.hpp"
#include "core/algebra/shares.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/simd.hpp"
#include "core/machine/tile.hpp"

namespace fisherlda {
namespace {

// Cuts one side of a result into a few blocks for each thread, where the work is worth sharing.
Index block_size(Index side, double work) {
  if (work < 1e6) return std::max<Index>(side, 1);
  return std::clamp<Index>(round_up(ceil_div(side, std::max(4, available_threads())), 24), 48, 384);
}

// Calls block(c's block, its rows, its columns) all over c.
template <class Block>
void by_blocks(MatrixOut c, Index depth, const Block& block) {
  const double work = double(c.size()) * double(depth);
  const Index down = block_size(c.rows(), work), across = c.rows() > c.cols() && c.cols() <= 192
                                                              ? std::max<Index>(c.cols(), 1)
                                                              : block_size(c.cols(), work);
  const Index columns = ceil_div(c.cols(), across);
  parallel_for(ceil_div(c.rows(), down) * columns, [&](Index task) {
    const Span i = piece(task / columns, down, c.rows()),
               j = piece(task % columns, across, c.cols());
    block(c.block(i.begin, j.begin, i.size(), j.size()), i, j);
  });
}

template <class Solve>
void by_rows(MatrixOut x, const Solve& solve) {
  if (x.size() == 0) return;
  const double row_work = double(x.cols()) * double(x.cols());
  const Index step = double(x.rows()) * row_work < 1e6 ? x.rows() : row_work > 1e5 ? kS : 96;
  parallel_for(ceil_div(x.rows(), step), [&](Index task) {
    const Span rows = piece(task, step, x.rows());
    solve(x.middleRows(rows.begin, rows.size()));
  });
}

Matrix lower_products_of(const DenseRows& rows, const double* weights) {
  const Matrix no_shift = Matrix::Zero(1, simd::padded(rows.width));
  return std::move(moments<double>({rows, nullptr, weights}, no_shift, false).products[0]);
}

Matrix weighted_products(const DenseRows& rows, const double* weights) {
  const Index d = rows.width;
  return rows.count == 0 || d == 0 ? zeros(d, d) : mirrored(lower_products_of(rows, weights), d);
}

// With so few rows, packing the other operand costs more than the arithmetic.
constexpr Index kFewRows = 4;

// out[r * few_step + k * many_step] = few[r] . many[k], reading `many` once.
template <int Few>
void dots_of(MatrixIn few, MatrixIn many, double* out, Index few_step, Index many_step) {
  using namespace simd;
  constexpr Index kW = kLanes<double>, kMany = 3;
  const Index depth = few.cols(), whole = depth / kW * kW;
  for (Index first = 0; first < many.rows(); first += kMany) {
    const double* rows[kMany];
    for (Index k = 0; k < kMany; ++k)
      rows[k] = many.row(std::min(first + k, many.rows() - 1)).data();
    Vec<double> totals[Few][kMany] = {};
    const auto add = [&](Index p, const auto& read) {
      FISHERLDA_UNROLL
      for (int r = 0; r < Few; ++r) {
        const Vec<double> factor = read(few.row(r).data() + p);
        FISHERLDA_UNROLL
        for (Index k = 0; k < kMany; ++k)
          totals[r][k] = simd::fma(factor, read(rows[k] + p), totals[r][k]);
      }
    };
    for (Index p = 0; p < whole; p += kW) add(p, [](const double* x) { return load(x); });
    if (whole < depth)
      add(whole, [&](const double* x) { return load_first<double>(x, depth - whole); });
    FISHERLDA_UNROLL
    for (Index t = 0; t < Few * kMany; ++t) {
      const Index r = t / kMany, k = t % kMany;
      if (first + k < many.rows()) out[r * few_step + (first + k) * many_step] = sum(totals[r][k]);
    }
  }
}

void few_dots(MatrixIn few, MatrixIn many, double* out, Index few_step, Index many_step) {
  constexpr decltype(&dots_of<1>) kByRows[kFewRows] = {dots_of<1>, dots_of<2>, dots_of<3>,
                                                       dots_of<4>};
  kByRows[few.rows() - 1](few, many, out, few_step, many_step);
}

// Zeros stand for any rows that `from` lacks.
void transpose_into(MatrixIn from, MatrixOut to) {
  using namespace simd;
  const Index rows = from.rows() / kW * kW, cols = from.cols() / kW * kW;
  for (Index j = 0; j < cols; j += kW) {
    for (Index i = 0; i < rows; i += kW) {
      Square<double> square;
      FISHERLDA_UNROLL
      for (Index v = 0; v < kW; ++v) square.packet[v] = load(&from.coeffRef(i + v, j));
      transpose(square);
      FISHERLDA_UNROLL
      for (Index v = 0; v < kW; ++v) store(&to(j + v, i), square.packet[v]);
    }
  }
  for (Index j = 0; j < to.rows(); ++j) {
    for (Index i = j < cols ? rows : 0; i < to.cols(); ++i)
      to(j, i) = i < from.rows() ? from(i, j) : 0;
  }
}

// What projecting a row out leaves behind, as a share of its length.
constexpr double kLostInRounding = 1e-13;

}  // namespace

Matrix product(MatrixIn a, MatrixIn b) {
  Matrix result = uninitialized(a.rows(), b.cols());
  by_blocks(result, a.cols(), [&](MatrixOut c, Span i, Span j) {
    c.setZero();
    if (a.rows() > kFewRows)
      return multiply_add(c, Strided(a.middleRows(i.begin, i.size())),
                          Strided(b.middleCols(j.begin, j.size())));
    const auto row = [&](Index p) { return b.row(p).segment(j.begin, j.size()); };
    Index p = 0;
    for (; p + 4 <= a.cols(); p += 4) {
      for (Index r = 0; r < i.size(); ++r) {
        const double* const w = &a.coeffRef(i.begin + r, p);
        c.row(r) += (w[0] * row(p) + w[1] * row(p + 1)) + (w[2] * row(p + 2) + w[3] * row(p + 3));
      }
    }
    for (; p < a.cols(); ++p) {
      for (Index r = 0; r < i.size(); ++r) c.row(r) += a(i.begin + r, p) * row(p);
    }
  });
  return result;
}

Matrix product_nt(MatrixIn a, MatrixIn b) {
  // A small result has no blocks for threads to share, so they take pieces of a long depth.
  constexpr Index kSmallSide = 48, kDepthOfAPiece = 1 << 12;
  if (std::max(a.rows(), b.rows()) <= kSmallSide && a.cols() > 2 * kDepthOfAPiece &&
      a.rows() * b.rows() >= 16) {
    std::vector<Matrix> parts(ceil_div(a.cols(), kDepthOfAPiece));
    parallel_for(Index(parts.size()), [&](Index p) {
      const Span depth = piece(p, kDepthOfAPiece, a.cols());
      parts[p] = product_nt(a.middleCols(depth.begin, depth.size()),
                            b.middleCols(depth.begin, depth.size()));
    });
    for (std::size_t p = 1; p < parts.size(); ++p) parts[0] += parts[p];
    return std::move(parts[0]);
  }
  Matrix result = uninitialized(a.rows(), b.rows());
  by_blocks(result, a.cols(), [&](MatrixOut c, Span i, Span j) {
    if (std::min(a.rows(), b.rows()) > kFewRows) {
      c.setZero();
      return multiply_add(c, Strided(a.middleRows(i.begin, i.size())),
                          Strided(b.middleRows(j.begin, j.size())).transposed());
    }
    const auto left = a.middleRows(i.begin, i.size()), right = b.middleRows(j.begin, j.size());
    if (a.rows() <= kFewRows) return few_dots(left, right, c.data(), c.outerStride(), 1);
    few_dots(right, left, c.data(), 1, c.outerStride());
  });
  return result;
}

void add_product_tn(MatrixOut result, MatrixIn a, MatrixIn b, double sign) {
  by_blocks(result, a.rows(), [&](MatrixOut c, Span i, Span j) {
    multiply_add(c, Strided(a.middleCols(i.begin, i.size())).transposed(),
                 Strided(b.middleCols(j.begin, j.size())), sign);
  });
}

Matrix cross_product(MatrixIn a, const double* weights) {
  return weighted_products(DenseRows(a), weights);
}

void subtract_cross_product(Matrix& c, MatrixIn a, const double* weights) {
  const Index d = a.cols();
  if (a.rows() > kFewRows) {
    const Matrix whole = lower_products_of(DenseRows(a), weights);
    return parallel_rows(d, d, [&](Span s) {
      for (Index i = s.begin; i < s.end; ++i) c.row(i).head(i + 1) -= whole.row(i).head(i + 1);
    });
  }
  Matrix rooted = a;
  for (Index p = 0; p < a.rows(); ++p) rooted.row(p) *= std::sqrt(weights[p]);
  parallel_rows(d, d, [&](Span s) {
    for (Index i = s.begin; i < s.end; ++i) {
      for (Index p = 0; p < a.rows(); ++p)
        c.row(i).head(i + 1) -= rooted(p, i) * rooted.row(p).head(i + 1);
    }
  });
}

Matrix gram(MatrixIn a, const double* weights) {
  return weighted_products(DenseRows(a).transposed(), weights);
}

Matrix mirrored(Matrix&& lower, Index d) {
  const bool in_place = lower.cols() == d && lower.rows() == d;
  Matrix full = in_place ? std::move(lower) : uninitialized(d, d);
  const Matrix& from = in_place ? full : lower;
  constexpr Index kSide = 8;
  parallel_rows(ceil_div(d, kSide), kSide * d, [&](Span bands) {
    for (Index band = bands.begin; band < bands.end; ++band) {
      const Span rows = piece(band, kSide, d);
      for (Index i = rows.begin; i < rows.end && !in_place; ++i) {
        std::copy_n(from.row(i).data(), i + 1, full.row(i).data());
      }
      for (Index j = rows.begin + 1; j < d; ++j) {
        for (Index i = rows.begin; i < std::min(rows.end, j); ++i) full(i, j) = from(j, i);
      }
    }
  });
  return full;
}

void subtract_upper_product(MatrixOut c, MatrixIn a) {
  if (c.rows() == 0) return;
  const Matrix left = transposed(a);
  const std::vector<TriangleBlock> blocks = triangle_blocks(c.rows(), available_threads());
  // Those of a lower triangle, turned about the centre.
  const auto turned = [n = c.rows()](Span s) { return Span{n - s.end, n - s.begin}; };
  parallel_for(Index(blocks.size()), [&](Index b) {
    const Span i = turned(blocks[b].rows), j = turned(blocks[b].columns);
    multiply_add(c.block(i.begin, j.begin, i.size(), j.size()),
                 Strided(left.middleRows(i.begin, i.size())),
                 Strided(a.middleCols(j.begin, j.size())), -1);
  });
}

void solve_upper(MatrixIn u, MatrixOut x) {
  const Index n = x.cols();
  const Vector panels = x.rows() > kFewRows ? column_panels(u) : Vector();
  by_rows(x, [&](MatrixOut rows) {
    if (x.rows() > kFewRows) return substitute_forward(u, panels, rows);
    for (Index j = 0; j < n; ++j) {
      for (Index i = 0; i < rows.rows(); ++i) {
        const double solved = rows(i, j) *= 1 / u(j, j);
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
    if (x.rows() > kFewRows) return substitute_backward(u, rows);
    for (Index j = n - 1; j >= 0; --j) {
      for (Index i = 0; i < rows.rows(); ++i) {
        rows(i, j) = (rows(i, j) - rows.row(i).tail(n - j - 1).dot(u.row(j).tail(n - j - 1))) *
                     (1 / u(j, j));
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

Matrix scale_columns(Matrix x, const Vector& scales) {
  parallel_rows(x.rows(), x.cols(), [&](Span s) {
    x.middleRows(s.begin, s.size()).array().rowwise() *= scales.array();
  });
  return x;
}

Matrix padded_rows(MatrixIn m, Index spare_rows) {
  Matrix result = uninitialized(m.rows() + spare_rows, simd::padded(m.cols()));
  parallel_rows(m.rows(), m.cols(), [&](Span s) {
    result.block(s.begin, 0, s.size(), m.cols()) = m.middleRows(s.begin, s.size());
    result.block(s.begin, m.cols(), s.size(), result.cols() - m.cols()).setZero();
  });
  return result;
}

Vector inverses_or_zero(const Vector& v) { return (v.array() > 0).select(v.cwiseInverse(), 0.0); }

Vector inverse_roots_or_zero(const Vector& v) {
  return (v.array() > 0).select(v.array().rsqrt(), 0.0);
}

Matrix columns_of(MatrixIn a, const Indices& chosen) {
  Matrix result = uninitialized(a.rows(), Index(chosen.size()));
  for (Index i = 0; i < result.rows(); ++i) {
    for (Index j = 0; j < result.cols(); ++j) result(i, j) = a(i, chosen[j]);
  }
  return result;
}

Matrix transposed(MatrixIn a, Index width) {
  constexpr Index kSide = 32;
  Matrix result = uninitialized(a.cols(), std::max(width, a.rows()));
  const Index down = ceil_div(result.cols(), kSide);
  parallel_rows(ceil_div(a.cols(), kSide) * down, kSide * kSide, [&](Span squares) {
    for (Index s = squares.begin; s < squares.end; ++s) {
      const Span i = piece(s % down, kSide, result.cols()), j = piece(s / down, kSide, a.cols());
      const Index rows = std::clamp<Index>(a.rows() - i.begin, 0, i.size());
      transpose_into(a.block(std::min(i.begin, a.rows()), j.begin, rows, j.size()),
                     result.block(j.begin, i.begin, j.size(), i.size()));
    }
  });
  return result;
}

bool all_finite(const Matrix& a) {
  std::atomic<bool> finite(true);
  parallel_rows(a.rows(), a.cols(), [&](Span s) {
    if (!cells_are_finite(Eigen::Map<const Vector>(a.row(s.begin).data(), s.size() * a.cols())))
      finite = false;
  });
  return finite;
}

Matrix identity(Index size) {
  Matrix m = zeros(size, size);
  m.diagonal().setOnes();
  return m;
}

Vector column_sums(const Matrix& a) {
  return reduce_columns(a.rows(), a.cols(), 0, [&](auto sums, Index i, Span j) {
    sums += a.row(i).segment(j.begin, j.size());
  });
}

Vector column_medians(Matrix a) {
  const Index middle = a.rows() / 2;
  parallel_rows(a.cols(), 8 * a.rows(), [&](Span columns) {
    for (Index j = columns.begin; j < columns.end; ++j)
      std::nth_element(a.col(j).begin(), a.col(j).begin() + middle, a.col(j).end());
  });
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
