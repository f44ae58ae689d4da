// A model, ready to score rows. Its answers never change, so threads may share it.
#pragma once

#include "core/predict/row_screen.hpp"
#include "core/predict/screen.hpp"
#include "core/predict/sparse_block.hpp"

namespace fisherlda {

enum class Output { probabilities, log_probabilities, decisions, projection, distances, novelty };

// A score that is below the highest is taken to be at least this far below, so that its probability
// and log-probability are still lower once they are rounded to T. The largest is then the label's.
template <class T>
constexpr double kLeastGap = 16 * double(std::numeric_limits<T>::epsilon());

template <class V, class T>
FISHERLDA_INLINE V kept_apart(V gap, T apart) {
  return gap < 0 ? simd::min(gap, simd::broadcast(-apart)) : gap;
}

class Predictor {
 public:
  explicit Predictor(std::shared_ptr<const Model> model);
  Predictor(const Predictor&) = delete;

  const Model& model() const { return *model_; }
  Index inputs() const { return map_ ? map_->inputs : model_->width(); }
  Index classes() const { return model_->classes(); }

  // Throws if the model has no such output. Until that is prepared, this may take long.
  bool is_prepared(Output output) const;
  Index columns(Output output) const;

  // Builds what only single rows use, so that no later call pays for it.
  void prepare_for_single_rows() const;

  // One row, with no allocation. The caller writes the row at the start of scratch_size()
  // numbers, all of which were zero to begin with. Each fails if the scores are not finite.
  Index scratch_size() const;
  Index classify_one(double* scratch) const;                             // -1 on failure
  const double* probabilities_one(double* scratch, double apart) const;  // null on failure
  double novelty_one(double* scratch) const;                             // NaN on failure

  // Writes each row's entry of `labels`, a table with `size` bytes for each class.
  void classify(const Rows& rows, const char* labels, Index size, char* out) const;

  // Writes rows.count x columns(output) numbers.
  template <class Out>
  void evaluate(const Rows& rows, Output output, Out* out) const;

  // Writes the k likeliest classes of each row, and their probabilities.
  template <class Out>
  void top(const Rows& rows, Index k, Label* labels, Out* probabilities) const;

  // Whether float32 is tried for these rows, where the results are float32.
  bool screens(const Rows& rows, Output output) const;

 private:
  // Functions, with the forms of them that are made when first needed.
  struct Prepared {
    explicit Prepared(Functions<double> f);
    Prepared(const Prepared&) = delete;

    Functions<double> exact;
    Lazy<std::optional<Screen>> screen;
    Lazy<std::optional<SparseWeights>> sparse;
  };

  const Prepared& prepared(Output output) const;
  template <bool MayScreen, class Use>
  void for_blocks(const Prepared& f, const Rows& rows, Index kept, bool screened,
                  const Use& use) const;

  double* features_one(double* scratch) const;
  double* scores_one(double* scratch) const;
  Index cheapest_one(double* scratch) const;

  std::shared_ptr<const Model> model_;
  SharedMap map_;
  Prepared scores_;
  Lazy<std::unique_ptr<Prepared>> projection_, distances_, null_;
  Lazy<std::optional<RowScreen>> row_screen_;
};

// A distance below this share of the terms that it was summed from is worked out afresh.
constexpr double kCancelledDistance = 1e-4;

}  // namespace fisherlda
