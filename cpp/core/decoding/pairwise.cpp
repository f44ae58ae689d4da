#include "core/decoding/pairwise.hpp"

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

// The decoding of the trials that have these two labels, and their labels as 0 and 1.
std::pair<Decoding, Labellings> of_pair(const Decoding& all, const std::vector<Label>& labels,
                                        std::pair<Label, Label> pair, Index stratified) {
  Decoding d{all.trials,  all.new_trials, {},         all.average, all.spec,
             all.centres, all.scales,     all.scorer, false,       all.pooled};
  d.trials.places.clear();
  if (d.new_trials) d.new_trials->places.clear();
  Indices numbers(labels.size(), -1);
  std::vector<Label> own;
  for (Index i = 0, n = all.trials.count(); i < Index(labels.size()); ++i) {
    if (labels[i] != pair.first && labels[i] != pair.second) continue;
    numbers[i] = Index(own.size());
    own.push_back(labels[i] == pair.second);
    if (i < n) d.trials.places.push_back(all.trials.places[i]);
    if (i >= n) d.new_trials->places.push_back(all.new_trials->places[i - n]);
  }
  const Index n = Index(own.size());
  const auto part_of = [&](const Indices& trials) {
    Indices part;
    for (const Index i : trials) {
      if (numbers[i] >= 0) part.push_back(numbers[i]);
    }
    return part;
  };
  if (stratified > 0) {
    for (const Split& split : make_splits(Stratified{stratified}, own.data(), n, {}))
      d.folds.emplace_back(split.training_rows(n), split.test);
  } else {
    for (const auto& [train, test] : all.folds) {
      if (Indices tested = part_of(test); !tested.empty())
        d.folds.emplace_back(part_of(train), std::move(tested));
    }
  }
  require(!d.folds.empty() && d.scored_folds() == all.scored_folds(),
          "A fold has no test trials of some pair of classes.");
  return {std::move(d), Eigen::Map<const Labellings>(own.data(), n, 1)};
}

}  // namespace

Matrix pairwise(const Decoding& d, const std::vector<Label>& labels,
                const std::vector<std::pair<Label, Label>>& pairs, Index stratified) {
  const Index tasks = d.trials.tasks(), count = Index(pairs.size());
  Matrix scores = uninitialized(d.scored_folds(), count * tasks);
  parallel_jobs(count, [&](Index p) {
    const auto [own, own_labels] = of_pair(d, labels, pairs[p], stratified);
    scores.middleCols(p * tasks, tasks) = own.run(own_labels, {0, tasks}, false);
  });
  return scores;
}

}  // namespace fisherlda
