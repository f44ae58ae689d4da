// A model in float32, with a bound on what that costs. Rows are classified by it first, and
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
// Probabilities, distances and coordinates need only be close, and that bound is far too wide for
// them. Roundings have random signs, so a sum S of d terms is likely off by r sqrt(d) (S + their
// root sum square) / 3.
#pragma once

#include <optional>

#include "core/machine/tile.hpp"
#include "core/predict/panels.hpp"
#include "core/predict/program.hpp"

namespace fisherlda {

// Centred rows, as the bounds read them. total(width, sizes, term) is the sum over the columns of
// term(sizes[j] u[j]), in the lane of each row of a RowBlock, or in every lane for one row.
struct RowsInLanes {
  template <class Term>
  FISHERLDA_INLINE simd::Vec<float> total(Index width, const float* sizes, const Term& term) const {
    simd::Vec<float> sums[4] = {};
    for (Index j = 0; j < width; j += 4) {
      FISHERLDA_UNROLL
      for (Index i = 0; i < 4; ++i)
        sums[i] += term(sizes[j + i] * simd::load(u + (j + i) * kStrip<float>));
    }
    return sums[0] + sums[1] + sums[2] + sums[3];
  }
  const float* u;
};

struct OneRow {
  template <class Term>
  FISHERLDA_INLINE simd::Vec<float> total(Index width, const float* sizes, const Term& term) const {
    simd::Vec<float> sums{};
    for (Index j = 0; j < width; j += simd::kLanes<float>)
      sums += term(simd::load(sizes + j) * simd::load(u + j));
    return simd::broadcast(simd::sum(sums));
  }
  const float* u;
};

class Screen {
  using V = simd::Vec<float>;

 public:
  // Float32 may move a probability by 1e-3 in all: half of that in the fit, and half here.
  static constexpr float kProbabilityError = 5e-4f;
  // It may move a squared distance by this share of itself, and a coordinate by this share of a
  // class's standard deviation.
  static constexpr float kDistanceError = 5e-5f, kCoordinateError = 5e-4f;

  // Nothing if the functions do not suit float32.
  static std::optional<Screen> of(const Functions<double>& f, bool with_weights = true);

  // How far rounding can have moved the margin over `second`, the runner-up's score.
  template <class U>
  V margin_error(U u, V second) const {
    const V e = floor_ + u.total(width_, weights_.data(), [](V x) { return simd::abs(x); });
    if (!quadratic_) return 2 * e;
    const V q = 2 * simd::abs(largest_bias_ - second);  // at least that of either class
    return e * (2 * simd::sqrt(q) + 3 * e) + unit_ * q + bias_error_;
  }

  // Four times the likely error in a function whose value is of this size, and whose form is q. The
  // sum behind a small value may be as large as the constant that cancels it.
  template <class U>
  V likely_error(U u, V size, V q = V{}) const {
    const auto square = [](V x) { return x * x; };
    const V linear = u.total(width_, linear_sizes_.data(), square);
    const V form = quadratic_ ? u.total(width_, factor_sizes_.data(), square) : V{};
    return likely_ * (simd::sqrt(linear) + size + largest_constant_ + simd::sqrt(q * form) + q);
  }

  // The same for a linear model's probabilities, from the highest score and the sum of the odds
  // against it. A score that is off by e moves a probability p by up to 2 e p (1 - p).
  template <class U>
  V probability_error(U u, V top, V total) const {
    const V error = 2 * likely_error(u, simd::abs(top));
    return error * simd::min(simd::broadcast(0.25f), 1 - 1 / total) * simd::exp(error);
  }

  Functions<float> functions;

 private:
  Index width_;
  bool quadratic_;
  VectorOf<float> linear_sizes_, factor_sizes_;  // the largest weight, or column norm, of any class
  VectorOf<float> weights_;                      // e = weights_ . |u| + floor_
  float floor_, unit_, likely_, largest_bias_, bias_error_, largest_constant_;
};

// A screen's weights, laid out for rows that are scored as rows.
struct ScreenPanels {
  static std::optional<ScreenPanels> of(const Functions<double>& f);

  Screen screen;  // without weights of its own
  Panels<float> linear, factors;
};

}  // namespace fisherlda
