// LDA's held-out scores for many shrinkages, from one decomposition for each fold.
#pragma once

#include "core/heldout/metrics.hpp"
#include "core/heldout/temperature.hpp"
#include "core/train/spec.hpp"

namespace fisherlda {

class ShrinkagePath {
 public:
  struct Fold {
    const Statistics* train;
    Sample test;  // of positive weight
  };

  // `test_rows` is their number in all the folds, and `single` whether they are float32.
  //
  // With `class_shares`, a test row's share of the score is its weight times its class's entry, so
  // the folds' scores are parts of one pooled score. Without them each fold's is a score of its
  // own.
  ShrinkagePath(Spec spec, Vector shrinkages, Scoring scoring, Index test_rows, bool single,
                Vector class_shares);

  // These folds run side by side.
  void add(const std::vector<Fold>& folds);

  // With spec.decision.calibrate each shrinkage has a temperature, fitted to the held-out rows of
  // all the folds, and its log loss is taken at that temperature.
  struct Result {
    Matrix scores;  // shrinkages by folds
    Vector temperatures;
  };
  Result result(const Vector& shares) const;

  // Of shrinkage a, from those rows.
  using Calibrator = decltype(&best_calibration);
  Calibration calibration(Index a, const Vector& shares, Calibrator calibrator) const;

 private:
  struct Outcome {
    Vector scores, log_priors;
    // For calibration, of some of the rows: the log-likelihoods, one shrinkage beside another.
    Matrix likelihoods;
    std::vector<Label> labels;
    std::vector<double> weights;
  };

  Outcome score(const Fold& fold) const;
  Vector shares_of(const Sample& test) const;
  Vector mean_scores(Matrix scores, const Sample& rows, Index first, const Vector& shares) const;

  Spec spec_;
  Vector shrinkages_, class_shares_;
  Scoring scoring_;
  Index test_rows_;
  Clipping clip_;
  std::vector<Outcome> outcomes_;
};

}  // namespace fisherlda
