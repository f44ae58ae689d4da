#include "core/heldout/folds.hpp"

#include "core/machine/plans.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {
namespace {

// The statistics of up to this many test sets are kept. More are read again as they are needed, so
// that few are alive at once.
constexpr Index kMostKeptFolds = 16;

// Lay the classes end to end in order of first appearance, and deal the places to the folds in
// turn. That says how many rows of each class a fold gets, and it takes them as one run.
std::vector<Split> stratified_splits(const Label* labels, Index n, Index count, const Warn& warn) {
  struct Class {
    Index size = 0, start = -1;  // among the places
    Index fold = -1, room = 0;   // where its next rows go, and how many of them
  };
  std::vector<Class> classes(n ? 1 + *std::max_element(labels, labels + n) : 0);
  for (Index i = 0; i < n; ++i) ++classes[labels[i]].size;
  Index dealt = 0, least = n, most = 0;
  for (Index i = 0; i < n; ++i) {
    Class& c = classes[labels[i]];
    if (c.start >= 0) continue;
    c.start = dealt;
    dealt += c.size;
    least = std::min(least, c.size);
    most = std::max(most, c.size);
  }
  const std::string cv = "cv=" + std::to_string(count);
  if (count > most)
    throw std::invalid_argument(cv + " is more than the number of members of every class.");
  if (count > least && warn) {
    warn("The least populated class has only " + std::to_string(least) + " members, fewer than " +
         cv + ".");
  }
  std::vector<Split> splits(count);
  for (Index i = 0; i < n; ++i) {
    Class& c = classes[labels[i]];
    while (c.room == 0) {
      const Index first_place = (++c.fold + count - c.start % count) % count;
      c.room = ceil_div(c.size - first_place, count);
    }
    --c.room;
    splits[c.fold].test.push_back(i);
  }
  return splits;
}

// Training sets can be merged from the test sets if each split trains on all but its own test rows,
// and no row is tested twice. Returns the rows that are never tested, or nothing if they cannot.
std::optional<Indices> plan_merged_folds(const std::vector<Split>& splits, Index n) {
  if (!chosen(Path::merged_folds)) return std::nullopt;
  std::vector<bool> tested(n);
  for (const Split& split : splits) {
    if (split.train) return std::nullopt;
    for (const Index i : split.test) {
      if (tested[i]) return std::nullopt;
      tested[i] = true;
    }
  }
  Indices untested;
  for (Index i = 0; i < n; ++i) {
    if (!tested[i]) untested.push_back(i);
  }
  return untested;
}

}  // namespace

Indices Split::training_rows(Index n) const {
  if (train) return *train;
  std::vector<bool> tested(n);
  for (const Index i : test) tested[i] = true;
  Indices rows;
  for (Index i = 0; i < n; ++i) {
    if (!tested[i]) rows.push_back(i);
  }
  return rows;
}

std::vector<Split> make_splits(const Folds& folds, const Label* labels, Index n, const Warn& warn) {
  if (const auto* const listed = std::get_if<std::vector<Split>>(&folds)) return *listed;
  if (const auto* const stratified = std::get_if<Stratified>(&folds))
    return stratified_splits(labels, n, stratified->count, warn);
  std::vector<Split> splits(n);
  for (Index i = 0; i < n; ++i) splits[i].test = {i};
  return splits;
}

void for_each_training_set(const Sample& sample, const std::vector<Split>& splits, bool per_class,
                           const std::function<void(Index, Statistics)>& visit) {
  const Index n = sample.rows.count, count = Index(splits.size());
  if (count == 0) return;
  const auto of = [&](Indices rows) {
    return accumulate(*Subsample(sample.as_fold(), std::move(rows)), {per_class});
  };
  std::optional<Indices> untested = plan_merged_folds(splits, n);
  if (!untested) {
    for (Index s = 0; s < count; ++s) visit(s, of(splits[s].training_rows(n)));
    return;
  }
  note_taken(Path::merged_folds);
  std::vector<Statistics> kept;
  for (Index s = 0; s < count && count <= kMostKeptFolds; ++s) kept.push_back(of(splits[s].test));
  const auto plus = [&](Statistics sum, Span some) {
    Indices rows;
    for (Index s = some.begin; s < some.end; ++s) {
      if (kept.empty()) rows.insert(rows.end(), splits[s].test.begin(), splits[s].test.end());
      if (!kept.empty()) sum = merged(sum, kept[s]);
    }
    return kept.empty() ? merged(sum, of(std::move(rows))) : sum;
  };
  for_each_complement(of(std::move(*untested)), {0, count}, plus, visit);
}

}  // namespace fisherlda
