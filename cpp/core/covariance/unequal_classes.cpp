#include "core/covariance/unequal_classes.hpp"

namespace fisherlda {
namespace {

// log(n_max / n_k), and zero for an empty class.
Vector shortfalls(const Vector& counts) {
  return (counts.array() > 0).select(std::log(counts.maxCoeff()) - counts.array().log(), 0.0);
}

}  // namespace

double inequality(const Vector& counts) {
  const double largest = counts.maxCoeff();
  const double ratio = largest / (counts.array() > 0).select(counts, largest).minCoeff();
  return std::clamp(10 * (ratio - 1.5 - 1e-9), 0.0, 1.0);
}

void TunedTemperature::bound_biases(const Vector& counts) {
  constexpr double kMostBias = 1;  // in log-odds
  const auto present = counts.array() > 0;
  const auto excess = biases.array() - present.select(biases, kInfinity).minCoeff();
  const Vector made_up = inequality(counts) * shortfalls(counts);
  const double needed = present.select(excess / (made_up.array() + kMostBias), 0.0).maxCoeff();
  neutral = std::max(needed / value, 1.0);
  value *= neutral;
}

// A mean's error is taken twice over, as the rows of real classes differ in spread. The allowance
// for heavy tails flattens the whole of the log-odds, and so the log prior too. What the bias adds
// to the temperature must not count against a small class, however nearly equal the sizes are.
Vector TunedTemperature::offsets(const Vector& counts) const {
  if (value <= 1 || (inequality(counts) == 0 && neutral == 1)) return {};
  Index largest;
  counts.maxCoeff(&largest);
  const Vector full = (1 - 1 / value) * shortfalls(counts);
  const auto errors = 2 / value * (biases.array() - biases[largest]);
  const auto wanted = errors.max(0.0) + (1 - 1 / flattening) * full.array();
  const auto least = (1 - 1 / neutral) * full.array();
  return (counts.array() > 0)
      .select((inequality(counts) * wanted.min(full.array())).max(least), 0.0);
}

Vector calibrated_offsets(const Vector& counts, double temperature, double share,
                          const Vector& tuned_offsets, double tuned_temperature) {
  if (temperature <= 1) return {};
  Vector offsets = (inequality(counts) > 0 ? share : 0) * shortfalls(counts);
  if (tuned_offsets.size() > 0)
    offsets = offsets.cwiseMax(tuned_offsets / (1 - 1 / tuned_temperature));
  return offsets.any() ? Vector((1 - 1 / temperature) * offsets) : Vector();
}

}  // namespace fisherlda
