// The splits of a cross-validation, and the statistics of their training rows from one pass.
#pragma once

#include <functional>
#include <variant>

#include "core/rows/sample.hpp"
#include "core/statistics/statistics.hpp"

namespace fisherlda {

struct Split {
  std::optional<Indices> train;  // if not given, all the rows but the test rows
  Indices test;

  Indices training_rows(Index n) const;
};

// scikit-learn's StratifiedKFold, without shuffling.
struct Stratified {
  Index count = 5;
};
struct LeaveOneOut {};
using Folds = std::variant<Stratified, LeaveOneOut, std::vector<Split>>;

using Warn = std::function<void(const std::string& message)>;

// `warn`, if there is one, hears of a class that is too small to reach every fold.
std::vector<Split> make_splits(const Folds& folds, const Label* labels, Index n, const Warn& warn);

// Calls visit(p, sum) for each part p of `parts`, in order, where the sum is `outside` and all the
// other parts. plus(sum, span) returns a sum with those parts added.
//
// The parts are halved again and again, and each half is added to what lies outside the other. That
// takes P log P additions for P parts, keeps log P sums at once, and never subtracts.
template <class Sum, class Plus, class Visit>
void for_each_complement(Sum outside, Span parts, const Plus& plus, const Visit& visit) {
  if (parts.size() == 1) return visit(parts.begin, std::move(outside));
  const Span first{parts.begin, (parts.begin + parts.end) / 2}, second{first.end, parts.end};
  for_each_complement(plus(outside, second), first, plus, visit);
  for_each_complement(plus(std::move(outside), first), second, plus, visit);
}

// Calls visit(s, statistics) for the training rows of each split s, in order. The classes keep
// their numbers.
void for_each_training_set(const Sample& sample, const std::vector<Split>& splits, bool per_class,
                           const std::function<void(Index, Statistics)>& visit);

}  // namespace fisherlda
