#include "core/rows/sample.hpp"

namespace fisherlda {

Vector Sample::counts() const {
  Vector counts = Vector::Zero(classes);
  for (Index i = 0; i < rows.count; ++i) counts[label(i)] += weight(i);
  return counts;
}

std::vector<Indices> Sample::members() const {
  std::vector<Indices> members(classes);
  for (Index i = 0; i < rows.count; ++i) {
    if (weight(i) > 0) members[label(i)].push_back(i);
  }
  return members;
}

Subsample::Subsample(const Sample& all, Indices chosen, std::vector<double> weights)
    : chosen_(std::move(chosen)),
      weights_(std::move(weights)),
      rows_(all.rows, chosen_.data(), Index(chosen_.size())),
      sample_{rows_, nullptr, nullptr, all.classes, all.is_fold} {
  const bool inherits = weights_.empty() && all.weights;
  labels_.reserve(chosen_.size());
  for (const Index i : chosen_) {
    labels_.push_back(all.label(i));
    if (inherits) weights_.push_back(all.weights[i]);
  }
  sample_.labels = labels_.data();
  if (!weights_.empty()) sample_.weights = weights_.data();
}

Subsample Subsample::nonzero_weight(const Sample& all) {
  if (!all.weights || !std::count(all.weights, all.weights + all.rows.count, 0.0))
    return Subsample(all);
  Indices chosen;
  for (Index i = 0; i < all.rows.count; ++i) {
    if (all.weight(i) > 0) chosen.push_back(i);
  }
  return {all, std::move(chosen)};
}

}  // namespace fisherlda
