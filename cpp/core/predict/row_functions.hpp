// A Program's functions of rows that lie as rows. Each is centred, and padded with zeros to whole
// vectors.
#pragma once

#include "core/predict/program.hpp"
#include "core/rows/row_block.hpp"

namespace fisherlda {

// u = x - centre, where `u` may be `x`.
template <class T, class In>
FISHERLDA_INLINE void centre_row(const In* x, const T* centre, Index width, T* u) {
  constexpr Index kW = simd::kLanes<T>;
  Index j = 0;
  for (; j + kW <= width; j += kW) simd::store(u + j, centred_cells<true>(x + j, centre + j, kW));
  if (j < width) simd::store(u + j, centred_cells<false>(x + j, centre + j, width - j));
}

// The size of each column's largest weight.
Vector largest_weights(const Functions<double>& f);

// Rows of weights are multiplied this many at a time.
constexpr Index kDotsAtOnce = 4;

// Writes the products of n rows u with the first `count` rows of `weights`, which are as wide, in
// whole groups of kDotsAtOnce. With `depths`, a row of weights is read only that far.
void multiply_rows(const Matrix& weights, Index count, const Index* depths, const double* u,
                   Index n, double* out, Index out_step);

// Writes out[k] = u . weights[k] for each of the `count` chosen rows k, to the same bits.
void multiply_chosen(const Matrix& weights, const Label* chosen, Index count, const double* u,
                     double* out);

// The sum of a group's signed squares, from the products of a row with all the factors.
template <class T>
FISHERLDA_INLINE T signed_squares(const Forms<T>& forms, const T* products, Index group) {
  using namespace simd;
  const auto squares = [&](Index r, Index end) {
    const T* const constants = forms.factors.constants.data();
    Vec<T> total{};
    for (; r + kLanes<T> <= end; r += kLanes<T>) {
      const Vec<T> z = load(products + r) + load(constants + r);
      total = simd::fma(z, z, total);
    }
    T rest = sum(total);
    for (; r < end; ++r) rest += (products[r] + constants[r]) * (products[r] + constants[r]);
    return rest;
  };
  const Index first = group * forms.group, end = first + forms.group;
  if (forms.precisions.size() == 0) return squares(first, end);
  return squares(end - forms.added, end) - squares(first, end - forms.added);
}

// The diagonal part of a group's form, which is zero if there are no precisions.
double diagonal_form(const Functions<double>& f, const double* u, Index group);

// LDA's distances are differences, q(u) - 2 m . u + m . m. One that is below this share of the
// terms has lost its digits, and is taken again from the row less the class's mean.
constexpr double kCancelledDistance = 1e-4;
inline bool has_cancelled(const Functions<double>& halves, Index k, double distance, double form) {
  return halves.has_weights() &&
         distance < kCancelledDistance * (form - 2 * halves.linear.constants[k]);
}

// That distance from row i to class k. The scratch has room for a row and for its products with
// the factors.
double distance_from_mean(const Distances& d, const Rows& rows, Index i, Index k, double* scratch);
inline Index distance_scratch_size(const Functions<double>& f) {
  return f.centre.size() + round_up(f.forms.factors.size(), kDotsAtOnce);
}

}  // namespace fisherlda
