// One fold of a decoding: its fits, and their scores.
#pragma once

#include "core/decoding/scaler.hpp"
#include "core/decoding/scoreboard.hpp"
#include "core/decoding/tuned_fits.hpp"
#include "core/predict/predictor.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {

// Labellings that share a product.
constexpr Index kLabellingsAtOnce = 96;
// Those whose tuned fits are made together, and the fewest that repay finding their rows' axes.
constexpr Index kLabellingsTogether = 32, kFewestForAxes = 40;
// Tasks that are read and fitted together, and the most numbers that their trials may have.
constexpr Index kTasksTogether = 8, kMostCellsTogether = 1 << 19;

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

// Its rows are trials, or pseudo-trials. Those depend on the labels, and then serve one labelling.
class Fold {
 public:
  Fold(const Decoding& d, const Labellings& labels, Index fold, Index labelling);

  Index training_rows() const { return Index(train_.size()) / d_.average; }
  Index test_rows() const { return Index(test_.size()) / d_.average; }

  // Scores one task, whose trials are x. The board has a column for each of these labellings.
  void permute(const Matrix& x, Span labellings, Scoreboard& board);

  // Scores several tasks under one labelling. The board has a column for each.
  void slide(const std::vector<Matrix>& tasks, Index labelling, Scoreboard& board);

  // The score of one task and labelling, given the moments of the training trials.
  double slide_from_moments(const TypedRows& x, const SharedShifts& shifts, Moments training,
                            Index labelling);

  // Scores these tasks' models on every task. For each tested task in turn, the board has a column
  // for each model, padded to whole vectors.
  void generalize(Span tasks, Index labelling, Scoreboard& board);

  const Index number;

 private:
  // A task's training rows: centred if its fits may be among tuned_fits, and else as a model gets
  // them. Those are made again if a real fit is needed after all.
  struct Training {
    Scaler scaler;
    std::optional<CentredRows> centred;
    std::optional<TypedRows> rows;
  };
  // A fit's decisions for scaled rows: of a row less `centre` if it is linear, and else by the
  // predictor.
  struct Decider {
    Scaler scaler;
    Vector centre;
    Coefficients linear;
    std::unique_ptr<Predictor> predictor;
  };

  // The models of some tasks, ready to score rows that have a whole window of columns. With L the
  // number of tasks padded to whole vectors, column k L + t is decision k of task t.
  struct TaskModels {
    Matrix weights;                  // window's columns x (planes L), with any scaler folded in
    Vector constants;                // planes L
    std::vector<Decider> quadratic;  // one for each task, in place of those
  };

  Training training_of(const Matrix& x) const;
  DenseRows rows_of(const Matrix& x, Training& training) const;
  Matrix test_of(const Matrix& x) const;
  std::vector<Label> labels_of(const Indices& trials, Index step, Index labelling) const;

  // For each of some tasks and labellings. `x` has all the task's trials.
  struct Wanted {
    const Matrix& x;
    Training& training;
    Index labelling;
  };
  std::vector<Decider> fit_all(const std::vector<Wanted>& wanted) const;
  std::vector<Decider> fit_tasks(const std::vector<Matrix>& tasks, Index labelling) const;
  TaskModels task_models(Span tasks, Index labelling) const;
  Index tasks_read_together() const;
  Decider real_fit(const Matrix& x, Index labelling, const Sample& sample,
                   std::optional<Statistics> s = std::nullopt) const;

  // `test` has been scaled.
  void write_scores(const Decider& decider, const Matrix& test, Matrix& scores, Index column) const;

  // Of the training or test rows: a column for each labelling, or one labelling in them all.
  Matrix label_columns(const Indices& trials, Span labellings, Index columns) const;

  const Decoding& d_;
  const Labellings& labels_;
  Indices train_, test_;  // as pseudo_trials gives them
};

}  // namespace fisherlda
