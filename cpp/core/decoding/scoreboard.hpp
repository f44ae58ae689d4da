// From the decisions of a decoding's folds to its scores.
#pragma once

#include <functional>

#include "core/decoding/decoding.hpp"

namespace fisherlda {

// It has a column for each model or labelling that is being scored. Each fold is judged as it comes
// in or, if the decoding pools them, they are kept and judged together as fold 0.
class Scoreboard {
 public:
  // Takes a fold's number, a first column, and the scores from that column on.
  using Report = std::function<void(Index, Index, const Vector&)>;

  // `tested` is how many rows each fold tests.
  Scoreboard(const Decoding& d, const Indices& tested, Index columns, Report report);

  // `decisions` and `labels` are as a ColumnScorer takes them, for the columns from `first` on.
  void add(Index fold, Index first, const Matrix& decisions, const Matrix& labels);

  // Once every fold has been added.
  void finish();

 private:
  const Decoding& d_;
  Report report_;
  Indices starts_;  // the row of `labels_` at which each fold's test trials start
  Matrix decisions_, labels_;
};

}  // namespace fisherlda
