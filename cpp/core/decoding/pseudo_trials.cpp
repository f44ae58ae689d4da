#include "core/decoding/pseudo_trials.hpp"

namespace fisherlda {

Indices pseudo_trials(const Indices& chosen, const std::vector<Label>& labels, Index size) {
  if (size == 1 || chosen.empty()) return chosen;
  std::vector<Indices> members(1 + *std::max_element(labels.begin(), labels.end()));
  for (std::size_t i = 0; i < chosen.size(); ++i) members[labels[i]].push_back(chosen[i]);
  Indices together;
  for (const Indices& own : members) {
    const Index count = Index(own.size());
    for (Index i = 0; count > 0 && i < std::max(count - count % size, size); ++i)
      together.push_back(own[i % count]);
  }
  return together;
}

Matrix means_of_rows(const Matrix& x, const Indices& chosen, Index size, bool single) {
  Matrix means(Index(chosen.size()) / size, x.cols());
  for (Index i = 0; i < means.rows(); ++i) {
    means.row(i) = x.row(chosen[i * size]);
    for (Index j = 1; j < size; ++j) means.row(i) += x.row(chosen[i * size + j]);
  }
  if (size > 1) means /= double(size);
  if (size > 1 && single) means = means.cast<float>().cast<double>();
  return means;
}

}  // namespace fisherlda
