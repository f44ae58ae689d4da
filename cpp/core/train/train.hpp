// The one owner of how a model is made: what to gather, knots, landmarks, folds, tuning and
// calibration. Any number of threads may train at once.
#pragma once

#include "core/statistics/targets.hpp"
#include "core/train/fit.hpp"

namespace fisherlda {

using FoldVisitor = std::function<void(const Statistics& train, const Sample& test)>;

// What a search asks a caller's scorer to score.
struct Candidates {
  Vector shrinkages, temperatures;
  Target target;
  bool pooled;  // some test fold lacks a class, so the folds are best scored together, as one
  std::function<void(const FoldVisitor&)> for_each_fold;
};

// The steps that only the caller's own objects can take. They are called on the caller's thread,
// and only if the Spec asks for them.
struct Callbacks {
  // The d x d covariance of one class's rows.
  std::function<Matrix(Matrix rows)> covariance;

  // `count` different rows of n, ascending, drawn with chances in step with any weights.
  std::function<Indices(Index n, Index count, const double* weights)> draw_landmarks;

  // Candidates x folds. Higher is better.
  std::function<Matrix(const Candidates&)> score;

  Warn warn;
};

struct SearchScores {
  Vector shrinkages;
  Matrix fold_scores;  // shrinkages x folds
  Vector mean_scores;
  Index best;
};

// What LDA and QDA keep beside the model, so that they can be solved again.
struct GaussianState {
  Statistics statistics;

  // Only those that took more than the statistics: the model's, and LDA's to report.
  std::vector<Covariance> covariances = {};
  std::optional<Covariance> reported = {};
};

struct Trained {
  Solution solution;
  std::optional<GaussianState> gaussian = {};  // of LDA, QDA and a search
  std::optional<SearchScores> search = {};
  std::optional<double> gamma = {};      // of a kernel model, as given or as chosen
  std::optional<double> smoothing = {};  // of a flexible model, likewise
};

Trained train(const Sample& sample, const Spec& spec, const Callbacks& callbacks = {});

// The same for each target of the same rows, with one pass over those where it can. The specs
// differ only in their decisions, and need no callbacks.
std::vector<Trained> train(const Rows& all, const std::vector<TargetSample>& targets,
                           const std::vector<Spec>& specs);

// From statistics, for a Spec that does not need the rows, or with the covariances that they gave.
Solution train(const Statistics& s, const Spec& spec, std::vector<Covariance> covariances = {});

// Throws unless there are two classes with weight, and the labels look like classes.
void require_classes(const Vector& counts, double rows);

}  // namespace fisherlda
