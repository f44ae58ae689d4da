// A model in float32, with a bound on what that costs. Batches are classified by it first, and
// again in float64 where rounding could have decided, so the labels are always those of float64.
//
// Let r be float32's unit of rounding. Rounding u and a row w of weights, and summing d products,
// moves w . u by at most (d + 4) r |w| . |u|. Rounding its constant c, and adding it, cost 3 r |c|.
// The largest weights and constant of any class make that one bound, e, for all classes.
//
// A linear margin is between two scores, so it moves by at most 2 e. In a quadratic model the same
// holds of column norms, so e bounds the error in the length of the whitened row. Its square q then
// moves by 2 e sqrt(q) + e^2, and by (d + 4) r q in the summing, and a score by half as much.
//
// Probabilities and distances need only be close, and that bound is far too wide for them.
// Roundings have random signs, so a sum S of d terms is likely off by r sqrt(d) (S + their root sum
// square) / 3.
#pragma once

#include <optional>

#include "core/machine/tile.hpp"
#include "core/predict/program.hpp"

namespace fisherlda {

class Screen {
 public:
  // Nothing if the functions do not suit float32.
  static std::optional<Screen> of(const Functions<double>& f);

  // How far rounding can have moved the margin over `second`, the runner-up's score, for the rows
  // in one vector's lanes of a RowBlock.
  simd::Vec<float> margin_error(const float* u, simd::Vec<float> second) const {
    using namespace simd;
    Vec<float> sums[4] = {broadcast(floor_)};
    for (Index j = 0; j < width_; j += 4) {
      FISHERLDA_UNROLL
      for (Index i = 0; i < 4; ++i)
        sums[i] += weights_[j + i] * simd::abs(load(u + (j + i) * kStrip<float>));
    }
    const Vec<float> e = sums[0] + sums[1] + sums[2] + sums[3];
    if (!quadratic_) return 2 * e;
    const Vec<float> q = 2 * simd::abs(largest_bias_ - second);  // at least that of either class
    return e * (2 * simd::sqrt(q) + 3 * e) + unit_ * q + bias_error_;
  }

  // Four times the likely error in a function whose value is of this size, and whose form is q. The
  // sum behind a small value may be as large as the constant that cancels it.
  simd::Vec<float> likely_error(const float* u, simd::Vec<float> size, simd::Vec<float> q) const {
    using namespace simd;
    Vec<float> linear = broadcast(0.f), form = linear;
    for (Index j = 0; j < width_; ++j) {
      const Vec<float> x = load(u + j * kStrip<float>), a = linear_sizes_[j] * x,
                       b = factor_sizes_[j] * x;
      linear += a * a;
      form += b * b;
    }
    return likely_ * (simd::sqrt(linear) + size + largest_constant_ + simd::sqrt(q * form) + q);
  }

  Functions<float> functions;

 private:
  Index width_;
  bool quadratic_;
  VectorOf<float> linear_sizes_, factor_sizes_;  // the largest weight, or column norm, of any class
  VectorOf<float> weights_;                      // e = weights_ . |u| + floor_
  float floor_, unit_, likely_, largest_bias_, bias_error_, largest_constant_;
};

}  // namespace fisherlda
