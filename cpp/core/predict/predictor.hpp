// Runs a Program. Its answers never change, so threads may share it.
#pragma once

#include "core/maps/feature_map.hpp"
#include "core/predict/few_classes.hpp"

namespace fisherlda {

enum class Output { probabilities, log_probabilities, decisions, projection, distances, novelty };

class Screen;
class RowScreen;
struct SparseWeights;

class Predictor {
 public:
  explicit Predictor(Program program);
  explicit Predictor(Model model);
  Predictor(const Predictor&) = delete;
  ~Predictor();

  const Program& program() const { return program_; }
  Index inputs() const { return inputs_; }
  Index classes() const { return program_.scores.count; }

  bool gives(Output output) const;

  // Throws if the model has no such output. Until that is prepared, this may take long.
  Index columns(Output output) const;
  bool is_prepared(Output output) const;

  // Writes each row's entry of `labels`, a table with `size` bytes for each class.
  void classify(const Rows& rows, const char* labels, Index size, char* out) const;

  // Writes rows.count x columns(output) numbers.
  template <class Out>
  void evaluate(const Rows& rows, Output output, Out* out) const;

  // Writes the k likeliest classes of each row, and their probabilities.
  template <class Out>
  void top(const Rows& rows, Index k, Label* labels, Out* probabilities) const;

  // Builds what only single rows use, so that no later call pays for it.
  void prepare_for_single_rows() const;

  // One contiguous row of float or double, with no allocation. The caller lends scratch_size()
  // numbers, which may hold anything. Each fails if the scores are not finite.
  Index scratch_size() const { return scratch_size_; }
  template <class In>
  Index classify_one(const In* x, double* scratch) const {  // -1 on failure
    const auto kernel = std::get<FewClassesKernel<In>>(few_classes_);
    return kernel ? kernel(program_.scores, x, nullptr) : classify_in_scratch(x, scratch);
  }
  bool classifies_without_scratch() const { return std::get<0>(few_classes_); }
  template <class In, class Out>
  bool probabilities_one(const In* x, double* scratch, Out* out) const;  // false on failure
  template <class In>
  double novelty_one(const In* x, double* scratch) const;  // NaN on failure

 private:
  // Other layouts of some functions, made when first needed. They are null where they cannot serve.
  struct Layouts {
    Lazy<std::shared_ptr<const Screen>> screen;
    Lazy<std::shared_ptr<const SparseWeights>> sparse;
  };

  // Some functions, with their layouts.
  struct Target {
    const Functions<double>& functions;
    const Layouts& layouts;
  };

  Target target(Output output) const;
  bool plan_screen(const Rows& rows, Output output) const;
  bool plan_screened_labels(const Rows& rows) const;
  template <bool MayScreen, class Use>
  void for_blocks(Target target, const Rows& rows, Index kept, bool screened, const Use& use) const;

  template <class In>
  double* features_one(const In* x, double* scratch) const;
  template <class In>
  Index classify_in_scratch(const In* x, double* scratch) const;
  Index classify_features(double* u) const;
  Index cheapest_one(double* u) const;

  const Program program_;
  const SharedMap map_;
  const Index inputs_;
  const std::pair<FewClassesKernel<float>, FewClassesKernel<double>> few_classes_;
  Index scratch_size_;
  Layouts scores_, projection_, distances_, departure_;
  Lazy<std::shared_ptr<const RowScreen>> row_screen_;
};

}  // namespace fisherlda
