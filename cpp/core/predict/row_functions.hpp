// A Program's functions of one row u, which is centred and padded with zeros to whole vectors.
#pragma once

#include "core/machine/simd.hpp"
#include "core/predict/program.hpp"

namespace fisherlda {

// out[r] = u . rows[r], over a depth of whole vectors.
template <int Count>
FISHERLDA_INLINE void dots(const double* u, const double* rows, Index row_step, Index depth,
                           double* out) {
  using namespace simd;
  Vec<double> total[Count] = {};
  for (Index j = 0; j < depth; j += kLanes<double>) {
    const Vec<double> x = load(u + j);
    FISHERLDA_UNROLL
    for (int r = 0; r < Count; ++r)
      total[r] = simd::fma(x, load(rows + r * row_step + j), total[r]);
  }
  FISHERLDA_UNROLL
  for (int r = 0; r < Count; ++r) out[r] = sum(total[r]);
}

// The form q of one group.
double quadratic_form(const Functions<double>& f, const double* u, Index group);

// LDA's distances are differences, q(u) - 2 m . u + m . m. One that is below this share of the
// terms has lost its digits, and is taken again from the row less the class's mean.
constexpr double kCancelledDistance = 1e-4;

}  // namespace fisherlda
