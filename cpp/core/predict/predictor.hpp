// A fitted discriminant, ready to score rows. It never changes, so threads may share it.
#pragma once

#include "core/maps/feature_map.hpp"
#include "core/predict/screen.hpp"

namespace fisherlda {

// With u = map(x) - centre. Linear models have `weights` and quadratic ones `factors`; see
// LinearModel and QuadraticModel.
struct Coefficients {
  SharedMap map;
  Vector centre, bias;
  Matrix weights;
  Vector common;  // decisions of more than two classes add common . (u + centre / 2)
  Matrix axes;    // the projection is axes u + origin
  Vector origin;
  Matrix means, factors, precisions;
};

enum class Output { probabilities, log_probabilities, decisions, distances, projection };

class Predictor {
 public:
  explicit Predictor(Coefficients c);

  Index inputs() const { return map_ ? map_->inputs : width_; }
  Index classes() const { return bias_.size(); }
  Index columns(Output output) const;

  // One row, with no allocation. The caller writes the row at the start of scratch_size()
  // numbers, all of which were zero to begin with. Both fail if the scores are not finite.
  Index scratch_size() const;
  Index classify_one(double* scratch) const;               // -1 on failure
  const double* probabilities_one(double* scratch) const;  // null on failure

  // Writes each row's entry of `labels`, a table with `size` bytes for each class.
  void classify(const Rows& rows, const char* labels, Index size, char* out) const;

  // Writes rows.count x columns(output) numbers.
  template <class Out>
  void evaluate(const Rows& rows, Output output, Out* out) const;

 private:
  template <class T>
  friend class BlockScorer;

  bool quadratic() const { return factor_rows_ > 0; }
  double* scores_one(double* scratch) const;
  bool score_features(double* u, double* scores) const;
  void prepare_quadratic(const Coefficients& c);

  SharedMap map_;
  Index width_;
  Vector centre_, bias_;
  Affine<double> scores_, common_, projection_;

  // Quadratic models: scores_ gives P (u - means[k]), factor_rows_ rows for each class.
  Index factor_rows_ = 0;
  Indices depths_;  // how many leading weights of each row are not all zero
  Matrix means_, precisions_;

  std::optional<Screen> screen_;
};

}  // namespace fisherlda
