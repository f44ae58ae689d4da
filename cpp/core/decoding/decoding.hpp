// Cross-validated scores of a model at every task, and under every labelling.
#pragma once

#include "core/heldout/column_scores.hpp"
#include "core/rows/trials.hpp"
#include "core/train/spec.hpp"

namespace fisherlda {

using Labellings = MatrixOf<Label>;  // a row for each trial, and a column for each labelling

// The fewest labellings that repay the work that they can share.
constexpr Index kFewestForShortcut = 16;

struct Decoding {
  Trials trials;
  std::optional<Trials> new_trials;  // only for testing; they are numbered on from the others
  std::vector<std::pair<Indices, Indices>> folds;  // training and test trials
  Index average = 1;                               // trials to a pseudo-trial
  Spec spec;
  bool centres = false, scales = false;  // as a StandardScaler in front of the model does
  ColumnScorer scorer;
  bool generalizes = false;  // each task's model is scored on every task
  bool pooled = false;       // the decisions of all the folds are scored together, as one fold

  const Trials& tested() const { return new_trials ? *new_trials : trials; }
  Index all_trials() const { return trials.count() + (new_trials ? new_trials->count() : 0); }
  Index scored_folds() const { return pooled ? 1 : Index(folds.size()); }
  Index scores_to_a_task() const { return generalizes ? tested().tasks() : 1; }

  // Whether so many labellings of a task go through each fold together.
  bool shares_labellings(Index count) const {
    return count >= kFewestForShortcut && average == 1 && !generalizes;
  }

  // Whether the fits of a task of this width go to tuned_fits: with those of its other labellings,
  // or else with those of other tasks.
  bool batches_fits(Index width, Index labellings) const;

  // A row for each labelling and scored fold, or with `averaged` for each labelling. Along it are
  // the scores of these tasks.
  Matrix run(const Labellings& labels, Span tasks, bool averaged) const;
};

}  // namespace fisherlda
