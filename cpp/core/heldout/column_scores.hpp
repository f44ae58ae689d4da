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

  // Rows of scores for each test row: the log-odds for two classes, and otherwise one for each.
  Index planes() const { return classes == 2 ? 1 : classes; }

  // `scores` has the test rows of one plane below those of another. `labels` has a row for each
  // test row. Both are padded to whole vectors. ROC AUC is NaN without every class.
  Vector operator()(const Matrix& scores, const Matrix& labels) const;

  // The same for scores that are not padded, and that all have these labels.
  Vector against(const Matrix& scores, const Vector& labels) const;
};

}  // namespace fisherlda
