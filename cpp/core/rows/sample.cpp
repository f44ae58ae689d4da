#include "core/rows/sample.hpp"

namespace fisherlda {

void Sample::check() const {
  const auto refuse = [](Index row, const std::string& reason) {
    throw std::invalid_argument("Row " + std::to_string(row) + " has " + reason + ".");
  };
  std::uint32_t largest = 0;
  for (Index i = 0; labels && i < rows.count; ++i)
    largest = std::max(largest, std::uint32_t(labels[i]));
  for (Index i = 0; Index(largest) >= classes && i < rows.count; ++i) {
    if (label(i) >= 0 && label(i) < classes) continue;
    refuse(i, "the label " + std::to_string(label(i)) +
                  ", but the classes are numbered from 0 to " + std::to_string(classes - 1));
  }
  for (Index i = 0; weights && i < rows.count; ++i) {
    if (!(weights[i] >= 0 && weights[i] < kInfinity))
      refuse(i, "a weight that is negative or not finite");
  }
}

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
