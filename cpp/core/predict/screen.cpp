#include "core/predict/screen.hpp"

#include "core/algebra/linalg.hpp"

namespace fisherlda {
namespace {

// The bound grows with the length of a sum, until most rows would be close calls.
constexpr Index kWidest = 4096;
// With weights within this factor of one, all that can underflow is below kUnderflow.
constexpr double kRange = 1e25, kUnderflow = 1e-15;
// r, with a little to spare for the terms of second order.
constexpr double kRounding = 0.51 * std::numeric_limits<float>::epsilon();

// A prior of zero makes a constant infinite, and exactly so in either type.
Vector finite_sizes(const Vector& v) { return v.array().isFinite().select(v.cwiseAbs(), 0.0); }

// Functions about a centre that float32 can hold, with their largest weights and constant.
struct Rounded {
  Rounded(const Affine<double>& f, Index count, const Vector& moved, Index group)
      : largest(Vector::Zero(moved.size())) {
    const bool weighted = f.weights.size() > 0;
    const Vector constants =
        weighted ? Vector(f.constants + product_nt(moved, f.weights)) : f.constants;
    const Vector sizes = finite_sizes(constants);
    Vector squares = largest, any = largest;
    for (Index first = 0; first < count; first += group) {
      if (!weighted) break;
      squares.setZero();
      for (Index r = first; r < first + group; ++r) {
        squares += f.weights.row(r).cwiseAbs2();
        any += f.weights.row(r).cwiseAbs();
      }
      largest = largest.cwiseMax(squares);
      constant = std::max(constant, sizes.segment(first, group).norm());
    }
    largest = largest.cwiseSqrt();
    fits = !(any.array() > 0 && largest.array() < 1 / kRange).any() &&
           largest.maxCoeff() < kRange && constant < kRange;
    affine.constants = constants.cast<float>();
  }

  Affine<float> affine;
  Vector largest;
  double constant = 0;
  bool fits;
};

Panels<float> panels_of(const Matrix& weights, Index count, Index width) {
  if (weights.size() == 0) return {};
  return {count, width,
          [&](Index k, float* words) { std::copy_n(weights.row(k).data(), width, words); }};
}

}  // namespace

std::optional<ScreenPanels> ScreenPanels::of(const Functions<double>& f) {
  std::optional<Screen> screen = Screen::of(f, false);
  if (!screen) return std::nullopt;
  return ScreenPanels{std::move(*screen), panels_of(f.linear.weights, f.count, f.width),
                      panels_of(f.forms.factors.weights, f.forms.factors.size(), f.width)};
}

std::optional<Screen> Screen::of(const Functions<double>& f, bool with_weights) {
  const bool countable = f.count < 1 << std::numeric_limits<float>::digits;
  if (f.width > kWidest || !countable || f.forms.precisions.size() > 0 ||
      !(f.centre.cwiseAbs().maxCoeff() < kRange))
    return {};
  const Vector moved = f.centre.cast<float>().cast<double>() - f.centre;
  Rounded linear(f.linear, f.count, moved, 1),
      factors(f.forms.factors, f.forms.factors.size(), moved, f.forms.group);
  if (!linear.fits || !factors.fits) return {};
  if (with_weights) {
    linear.affine.weights = f.linear.weights.cast<float>();
    factors.affine.weights = f.forms.factors.weights.cast<float>();
  }

  const auto in_single = [&](const Vector& v) {
    VectorOf<float> padded = VectorOf<float>::Zero(round_up(f.width, simd::kLanes<float>));
    padded.head(v.size()) = v.cast<float>();
    return padded;
  };
  Screen s;
  s.functions = {f.width,
                 f.count,
                 in_single(f.centre),
                 std::move(linear.affine),
                 {std::move(factors.affine), f.forms.group, f.forms.depths, {}, {}, 0}};
  s.width_ = f.width;
  s.quadratic_ = f.forms.group > 0;
  s.unit_ = float(double(f.width + 4) * kRounding);
  s.likely_ = float(4 * std::sqrt(double(f.width + 9)) * kRounding / 3);
  s.linear_sizes_ = in_single(linear.largest);
  s.factor_sizes_ = in_single(factors.largest);
  s.weights_ = s.unit_ * (s.quadratic_ ? s.factor_sizes_ : s.linear_sizes_);
  s.floor_ = float(3 * kRounding * (s.quadratic_ ? factors : linear).constant + kUnderflow);
  s.largest_constant_ = float(linear.constant);
  s.largest_bias_ = float(f.linear.constants.maxCoeff());
  s.bias_error_ = float(6 * kRounding * finite_sizes(f.linear.constants).maxCoeff());
  return s;
}

}  // namespace fisherlda
