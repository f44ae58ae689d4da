#include "core/predict/screen.hpp"

#include "core/algebra/linalg.hpp"

namespace fisherlda {
namespace {

// The bound grows with the length of a sum, until most rows would be close calls.
constexpr Index kWidest = 2048;
// With weights within this factor of one, all that can underflow is below kUnderflow.
constexpr double kRange = 1e25, kUnderflow = 1e-15;
// r, with a little to spare for the terms of second order.
constexpr double kRounding = 0.51 * std::numeric_limits<float>::epsilon();

// A prior of zero makes a constant infinite, and exactly so in either type.
Vector finite_sizes(const Vector& v) { return v.array().isFinite().select(v.cwiseAbs(), 0.0); }

}  // namespace

std::optional<Screen> Screen::of(const Affine<double>& scores, const Vector& centre,
                                 const Vector& bias, Index width, Index factor_rows) {
  const bool countable = bias.size() < 1 << std::numeric_limits<float>::digits;
  if (width > kWidest || !countable || !(centre.cwiseAbs().maxCoeff() < kRange)) return {};
  const Vector moved = centre.cast<float>().cast<double>() - centre;
  const Vector constants = scores.constants + product_nt(moved, scores.weights);
  const Vector sizes = finite_sizes(constants);
  const Index group = std::max<Index>(factor_rows, 1);
  Vector largest = Vector::Zero(centre.size());
  double constant = 0;
  for (Index first = 0; first < constants.size(); first += group) {
    largest = largest.cwiseMax(scores.weights.middleRows(first, group).colwise().norm());
    constant = std::max(constant, sizes.segment(first, group).norm());
  }
  const auto tiny = (scores.weights.array() != 0).colwise().any() && largest.array() < 1 / kRange;
  if (tiny.any() || !(largest.maxCoeff() < kRange && constant < kRange)) return {};

  Screen s;
  s.width_ = width;
  s.quadratic_ = factor_rows > 0;
  s.unit_ = float(double(width + 4) * kRounding);
  s.scores = {scores.weights.cast<float>(), constants.cast<float>()};
  s.centre = s.weights_ = Eigen::RowVectorXf::Zero(round_up(width, simd::kLanes<float>));
  s.centre.head(centre.size()) = centre.cast<float>();
  s.weights_.head(largest.size()) = s.unit_ * largest.cast<float>();
  s.floor_ = float(3 * kRounding * constant + kUnderflow);
  s.largest_bias_ = float(bias.maxCoeff());
  s.bias_error_ = float(6 * kRounding * finite_sizes(bias).maxCoeff());
  return s;
}

}  // namespace fisherlda
