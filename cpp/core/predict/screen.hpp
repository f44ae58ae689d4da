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
#pragma once

#include <optional>

#include "core/machine/tile.hpp"

namespace fisherlda {

// Linear functions of u: each row of `weights`, padded with zeros to whole vectors, plus a
// constant.
template <class T>
struct Affine {
  Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> weights;
  Eigen::Matrix<T, 1, Eigen::Dynamic> constants;
};

class Screen {
 public:
  // Nothing if the model does not suit float32. `factor_rows` is zero for a linear model.
  static std::optional<Screen> of(const Affine<double>& scores, const Vector& centre,
                                  const Vector& bias, Index width, Index factor_rows);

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

  Affine<float> scores;
  Eigen::RowVectorXf centre;

 private:
  Index width_;
  bool quadratic_;
  Eigen::RowVectorXf weights_;  // e = weights_ . |u| + floor_
  float floor_, unit_, largest_bias_, bias_error_;
};

}  // namespace fisherlda
