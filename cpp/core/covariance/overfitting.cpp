#include "core/covariance/overfitting.hpp"

#include <array>

namespace fisherlda {
namespace {

constexpr double kEven = 1 + 1e-6;

// The number of rows and the share of each, for the heavy rows of a class and for the light.
using TwoGroups = std::array<std::pair<double, double>, 2>;

// With one heavy row of share q, m light rows give sqrt(hill) = sqrt(q) + sqrt(m (1 - q)) and
// 1 / kish = q^2 + (1 - q)^2 / m. The second sum of squares grows with q.
TwoGroups one_heavy_row(double kish, double hill) {
  double low = 1 / kish, high = 1 / std::sqrt(kish), light = 1;
  for (int step = 0; step < 50; ++step) {
    const double q = (low + high) / 2;
    light = std::pow(std::sqrt(hill) - std::sqrt(q), 2) / (1 - q);
    (q * q + (1 - q) * (1 - q) / light > 1 / kish ? high : low) = q;
  }
  return {{{1, low}, {light, (1 - low) / light}}};
}

// For n rows. The roots of the shares then have a known mean, variance and fourth moment, and two
// values have the kurtosis 1 + skewness^2, which leaves a quadratic in the skewness.
TwoGroups heavy_and_light(double n, double kish, double hill) {
  const double mean = std::sqrt(hill) / n, square = mean * mean, variance = 1 / n - square;
  const double excess = 1 / (kish * n) - square * square - variance * (6 * square + variance);
  const double spread = std::sqrt(variance);
  const double skewness =
      (std::sqrt(std::max(4 * square + excess / variance, 0.0)) - 2 * mean) / spread;
  const double gap = std::hypot(skewness, 2), heavy = n * (1 - skewness / gap) / 2;
  if (heavy < 1) return one_heavy_row(kish, hill);
  return {{{heavy, std::pow(mean + spread * (skewness + gap) / 2, 2)},
           {n - heavy, std::pow(mean + spread * (skewness - gap) / 2, 2)}}};
}

}  // namespace

// The rows are as many as lognormal weights of these sizes would have, or as there can be. Their
// true number would mislead, as the faded rows of a long stream count for nothing.
RowWeights::RowWeights(const Vector& shares, const Evidence& evidence) : classes_(shares.size()) {
  const double spare = evidence.rows - evidence.sizes.hill.sum();
  for (Index k = 0; k < classes_; ++k) {
    if (evidence.sizes.kish[k] == 0) continue;
    const double kish = std::max(evidence.sizes.kish[k], 1.0), hill = evidence.sizes.hill[k];
    if (hill < kish * kEven || kish < kEven) {
      groups_.push_back({k, kish, 1 / kish, shares[k] / kish});
      continue;
    }
    const double unevenness = hill / kish;
    const double n =
        std::clamp(hill + spare, hill * std::pow(unevenness, 0.1), hill * std::cbrt(unevenness));
    for (const auto& [rows, q] : heavy_and_light(n, kish, hill))
      groups_.push_back({k, rows, q, shares[k] * q});
  }
  for (const Group& g : groups_) {
    retained_ += g.rows * (1 - g.q) * g.p;
    most_fitted_ += g.rows * (1 - g.q);
  }
  for (Group& g : groups_) {
    g.p /= std::max(retained_, kEpsilon);
    are_equal_ &= std::abs(g.p - groups_[0].p) <= 1e-12 * g.p;
  }
}

// h is concave, so Newton's method climbs to x from the answer for equal weights.
Overfit RowWeights::overfit(double fitted) const {
  constexpr int kMostSteps = 60;
  double distance = 1 / (1 - fitted / most_fitted_), slope = 1;
  if (are_equal_) return {distance, distance * distance, {}};
  for (int step = 0; step < kMostSteps && fitted > 0; ++step) {
    double ratio = 0;  // h / x
    slope = 0;
    for (const Group& g : groups_) {
      const double left = 1 / (1 + g.p * distance * fitted), part = g.rows * (1 - g.q) * g.p * left;
      ratio += part;
      slope += part * left;
    }
    const double change = (1 - ratio * distance) / slope;
    if (!(change > 1e-12 * distance)) break;
    distance += change;
  }
  Vector leverages = Vector::Zero(classes_), weighted = leverages;
  for (const Group& g : groups_) {
    const double z = g.rows * g.q / (1 + g.p * distance * fitted);  // up to a factor for each class
    leverages[g.label] += z;
    weighted[g.label] += z * g.q;
  }
  return {distance, 1 / slope,
          (weighted.array() > 0).select(leverages.cwiseQuotient(weighted), 0.0)};
}

}  // namespace fisherlda
