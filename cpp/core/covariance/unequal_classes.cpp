#include "core/covariance/unequal_classes.hpp"

namespace fisherlda {

double inequality(const Vector& counts) {
  const double largest = counts.maxCoeff();
  const double ratio = largest / (counts.array() > 0).select(counts, largest).minCoeff();
  return std::clamp(10 * (ratio - 1.5 - 1e-9), 0.0, 1.0);
}

Vector shortfalls(const Vector& counts) {
  return (counts.array() > 0).select((counts.maxCoeff() / counts.array()).log(), 0.0);
}

Vector full_offsets(const Vector& counts, double temperature) {
  if (temperature <= 1 || inequality(counts) == 0) return {};
  return (1 - 1 / temperature) * shortfalls(counts);
}

}  // namespace fisherlda
