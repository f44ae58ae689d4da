// Cross-validated scores of a model at every task, and under every labelling.
#pragma once

#include "core/heldout/column_scores.hpp"
#include "core/rows/trials.hpp"
#include "core/train/spec.hpp"

namespace fisherlda {

using Labellings = Eigen::Matrix<Label, -1, -1, Eigen::RowMajor>;  // one to a row

struct Decoding {
  Trials trials;
  std::vector<std::pair<Indices, Indices>> folds;  // training and test trials
  Spec spec;
  bool centres = false, scales = false;  // as a StandardScaler in front of the model does
  ColumnScorer scorer;
  bool generalizes = false;  // each task's model is scored on every task
  bool pooled = false;       // the decisions of all the folds are scored together, as one fold

  Index scored_folds() const { return pooled ? 1 : Index(folds.size()); }
  Index scores_to_a_task() const { return generalizes ? trials.tasks() : 1; }

  // A row for each labelling and scored fold, or with `averaged` for each labelling. Along it are
  // the scores of these tasks.
  Matrix run(const Labellings& labels, Span tasks, bool averaged) const;
};

}  // namespace fisherlda
