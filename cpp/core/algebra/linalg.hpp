// Dense products and triangular solves, threaded.
#pragma once

#include "core/machine/parallel.hpp"

namespace fisherlda {

Matrix product(MatrixIn a, MatrixIn b);     // a b
Matrix product_nt(MatrixIn a, MatrixIn b);  // a b'

// a' diag(weights) a, where null weights are ones.
Matrix cross_product(MatrixIn a, const double* weights = nullptr);

// a diag(weights) a'
Matrix gram(MatrixIn a, const double* weights = nullptr);

// The symmetric d x d matrix whose lower triangle is that of `lower`.
Matrix mirrored(Matrix&& lower, Index d);

// c += sign a'b
void add_product_tn(MatrixOut c, MatrixIn a, MatrixIn b, double sign = 1);

// c -= a'a, on and above the diagonal at least.
void subtract_upper_product(MatrixOut c, MatrixIn a);

void solve_upper(MatrixIn u, MatrixOut x);             // x = x inv(u)
void solve_upper_transposed(MatrixIn u, MatrixOut x);  // x = x inv(u')

// factor diag(scale) a diag(scale)
Matrix rescaled(const Matrix& a, const Vector& scale, double factor = 1);

// x diag(scales)
Matrix scale_columns(Matrix x, const Vector& scales);

// a', with its rows padded by zeros to `width`, if that is given.
Matrix transposed(MatrixIn a, Index width = 0);

// m with each row padded by zeros to whole vectors. Any `spare_rows` below it are uninitialised.
Matrix padded_rows(MatrixIn m, Index spare_rows = 0);
// 1 / v and 1 / sqrt(v) where v is positive, and zero elsewhere.
Vector inverses_or_zero(const Vector& v);
Vector inverse_roots_or_zero(const Vector& v);
// These columns of a, in this order.
Matrix columns_of(MatrixIn a, const Indices& chosen);

// Subtracts cross_product(a, weights) from the lower triangle of c.
void subtract_cross_product(Matrix& c, MatrixIn a, const double* weights);

bool all_finite(const Matrix& a);  // cells_are_finite, on all the threads

Matrix identity(Index size);

// A number for each of `width` columns, from `start`. For each of `count` rows in order,
// step(numbers, row, columns) updates those of some columns.
template <class Step>
Vector reduce_columns(Index count, Index width, double start, const Step& step) {
  Vector result(width);
  parallel_rows(width, std::max<Index>(count, 16), [&](Span columns) {
    auto own = result.segment(columns.begin, columns.size());
    own.setConstant(start);
    for (Index i = 0; i < count; ++i) step(own, i, columns);
  });
  return result;
}

Vector column_sums(const Matrix& a);

// Of an even number of rows it takes the upper of the two middle values. There must be a row.
Vector column_medians(Matrix a);

// Orthonormal rows that span those of `rows`, taken in order. A row is skipped if the earlier ones
// leave no more of it than `threshold`.
Matrix orthonormal_in_order(Matrix rows, double threshold);

// Orthonormal rows that span those of `rows`, leaving out parts no longer than `threshold`.
Matrix orthonormal_span(Matrix rows, double threshold);

}  // namespace fisherlda
