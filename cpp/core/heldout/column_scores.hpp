// The figures of merit of many models at once, one to a column.
#pragma once

#include "core/heldout/metrics.hpp"
#include "core/model/costs.hpp"

namespace fisherlda {

struct ColumnScorer {
  Scoring scoring;
  Index classes;
  Costs costs;
  bool single;  // the rows are float32, so decisions and clipping are too

  // How many scores a model gives a test row: one, the log-odds, for two classes, and otherwise one
  // for each class. A plane is the same one of those for all the test rows.
  Index planes() const { return classes == 2 ? 1 : classes; }

  // For n test rows and M models, `scores` is (planes n) x M, one plane below another, and `labels`
  // is n x M. M is padded to whole vectors. ROC AUC is NaN without every class.
  Vector operator()(const Matrix& scores, const Matrix& labels) const;

  // The same for scores that are not padded, and that all have these labels.
  Vector against(const Matrix& scores, const Vector& labels) const;
};

}  // namespace fisherlda
