// One fold of a decoding: its fits, and their scores.
#pragma once

#include "core/decoding/scoreboard.hpp"
#include "core/predict/predictor.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {

// Labellings that share a product, and the fewest that repay a decomposition.
constexpr Index kLabellingsAtOnce = 96, kFewestForShortcut = 16;

// Some trials in their own type. The rank rule allows for float32's rounding only in such rows.
class TypedRows {
 public:
  TypedRows(Matrix x, bool single);
  const Matrix& values() const { return x_; }
  DenseRows rows() const;

 private:
  Matrix x_;
  MatrixOf<float> narrow_;
};

class Fold {
 public:
  Fold(const Decoding& d, const Labellings& labels, Index fold)
      : number(fold),
        d_(d),
        labels_(labels),
        train_(d.folds[fold].first),
        test_(d.folds[fold].second),
        own_(train_.size()) {}

  // Scores one task, whose trials are x. The board has a column for each of these labellings.
  void slide(const Matrix& x, Span labellings, Scoreboard& board);

  // The score of one labelling, given the moments of the training trials.
  double slide(const TypedRows& x, const SharedShifts& shifts, Moments training, Index labelling);

  // Scores these tasks' models on every task. For each tested task in turn, the board has a column
  // for each model, padded to whole vectors.
  void generalize(Span tasks, Index labelling, Scoreboard& board);

  const Index number;

 private:
  Sample training_sample(const Rows& rows, Index labelling);
  Model fit(const Sample& sample, std::optional<Statistics> s = std::nullopt);

  // After a fit that met fill values: refuses them if a fit to all the trials, x, would.
  void check_fill_values(const Matrix& x, Index labelling);
  void write_decisions(const Predictor& predictor, const Matrix& test, Matrix& scores,
                       Index column) const;
  void write_scores(Model m, const Matrix& test, Matrix& scores, Index column) const;

  // A column for each of `count` labellings, `step` apart.
  Matrix test_labels(Index first, Index step, Index count) const;

  const Decoding& d_;
  const Labellings& labels_;
  const Indices &train_, &test_;
  std::vector<Label> own_;
  bool met_fill_values_ = false;
};

}  // namespace fisherlda
