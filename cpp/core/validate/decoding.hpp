// Cross-validated scores of a model at every task, and under every labelling.
#pragma once

#include "core/models/spec.hpp"
#include "core/rows/trials.hpp"
#include "core/validate/column_scores.hpp"

namespace fisherlda {

using Labellings = Eigen::Matrix<Label, -1, -1, Eigen::RowMajor>;  // one to a row

// The temperature that was asked for takes real refits.
struct NeedsRefits {};

struct Decoding {
  Trials trials;
  std::vector<std::pair<Indices, Indices>> folds;  // training and test trials
  Spec spec;
  bool centres = false, scales = false;  // as a StandardScaler in front of the model does
  Judge judge;
  bool generalizes = false;  // each task's model is scored on every task

  Index scores_to_a_task() const { return generalizes ? trials.tasks() : 1; }

  // A row for each labelling and fold, or with `averaged` for each labelling. Along it are the
  // scores of these tasks.
  Matrix run(const Labellings& labels, Span tasks, bool averaged) const;
};

// For each task, the mean over pairs of different partitions of the product of two classes' gaps in
// them, over the features. A trial's cell is its class times `partitions` plus its partition.
// Without a precision, that of the residuals within the cells is used, shrunk by OAS. The result
// has a row for each pair of classes.
Matrix crossnobis(const Trials& trials, const Label* cells, Index classes, Index partitions,
                  const Matrix& precision);

}  // namespace fisherlda
