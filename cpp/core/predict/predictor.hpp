// Runs a Program. Its answers never change, so threads may share it.
#pragma once

#include "core/maps/feature_map.hpp"
#include "core/predict/few_classes.hpp"
#include "core/predict/job.hpp"

namespace fisherlda {

class Marginals;
class Screen;
class RowScreen;
struct ScreenPanels;
struct IntegerScreen;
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

  void answer(const Rows& rows, const Request& request) const;

  // Writes rows.count x columns(output) numbers.
  template <class Out>
  void evaluate(const Rows& rows, Output output, Out* out) const {
    answer(rows, Request::for_numbers(output, columns(output), out));
  }

  // Lays out the scores and distances for single rows, so that no later call waits for that.
  void prepare_for_single_rows() const;

  // One contiguous row of float or double, with no allocation. The caller provides scratch_size()
  // numbers, which may hold anything. They fail if the row is not finite, which is a case for
  // `answer`.
  Index scratch_size(Output output) const;
  template <class In>
  bool answer_one(const In* x, const Request& request, double* scratch) const;
  template <class In>
  Index classify_one(const In* x, double* scratch) const {  // -1 on failure
    const auto kernel = std::get<FewClassesKernel<In>>(few_classes_);
    return kernel ? kernel(program_.scores, x, nullptr) : classify_in_scratch(x, scratch);
  }
  bool classifies_without_scratch() const { return std::get<0>(few_classes_); }

 private:
  // A layout is made when it is first needed, and is null where it cannot serve.
  template <class Layout>
  using LazyLayout = Lazy<std::shared_ptr<const Layout>>;

  struct Layouts {
    LazyLayout<Screen> screen;
    LazyLayout<ScreenPanels> panels;
    LazyLayout<IntegerScreen> integers;
    LazyLayout<SparseWeights> sparse;
  };

  // Some functions, with their layouts.
  struct LaidOut {
    const Functions<double>& functions;
    const Layouts& layouts;
  };

  LaidOut functions_for(Output output) const;
  bool reduces(const Functions<double>& f) const {
    return program_.reduction && &f == &program_.scores;
  }
  bool screens_pay(const ScoringJob& job) const;
  bool label_in_registers(const Rows& rows, const Request& request) const;
  Indices score(const Rows& rows, const Request& request, bool rejects) const;
  Indices score_features(ScoringJob job, const Layouts& layouts) const;
  static bool reads_cells(const Rows& rows, const Layouts& layouts);
  static Indices score_exactly(const ScoringJob& job, const Layouts& layouts, const Rows& batch);

  template <class In>
  Index classify_in_scratch(const In* x, double* scratch) const;
  bool score_alone(const ScoringJob& job, const Layouts& layouts, double* scratch) const;

  const Program program_;
  const SharedMap map_;
  const std::unique_ptr<const Marginals> marginals_;
  const Index inputs_;
  const std::pair<FewClassesKernel<float>, FewClassesKernel<double>> few_classes_;
  Index scratch_size_;  // for the scores
  Layouts reduction_, scores_, projection_, distances_, departure_;
  LazyLayout<RowScreen> row_screen_;
  mutable std::atomic<Index> labelled_{0};  // rows so far, until screens have repaid making them
};

}  // namespace fisherlda
