// The C++17 interface of the fisherlda library. It is a thin layer over <fisherlda/api.h>, which
// has the conventions, and docs/library.md is its manual.
//
//     fisherlda::Statistics s(features, classes);
//     s.update(X, labels, n);
//     const fisherlda::Model model = fisherlda::fit(s);
//     const int k = model.predict_one(x);
//
// SPDX-License-Identifier: MIT
#pragma once

#include <fisherlda/api.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace fisherlda {
inline namespace api {

class Error : public std::runtime_error {
 public:
  Error(fisherlda_Status status, const char* message)
      : std::runtime_error(message), status_(status) {}
  fisherlda_Status status() const noexcept { return status_; }

 private:
  fisherlda_Status status_;
};

namespace detail {

inline void check(fisherlda_Status status) {
  if (status != FISHERLDA_SUCCESS) throw Error(status, fisherlda_last_error());
}

// What a call writes to its last argument.
template <class Result, class Call, class... Arguments>
Result result_of(Call call, Arguments... arguments) {
  Result result{};
  check(call(arguments..., &result));
  return result;
}

inline std::string text_of(const std::filesystem::path& path) {
  const auto utf8 = path.u8string();
  const std::string text(utf8.begin(), utf8.end());
  if (text.find('\0') == text.npos) return text;
  throw Error(FISHERLDA_INVALID_ARGUMENT, "The path has a null character.");
}

}  // namespace detail

inline std::string version() { return fisherlda_version(); }
inline std::string instruction_set() { return fisherlda_instruction_set(); }

// The most threads that a call uses. 0 gives one for each processor that the process may use.
inline void set_threads(int threads) { detail::check(fisherlda_set_threads(threads)); }
inline int threads() { return detail::result_of<int>(fisherlda_get_threads); }

// Class counts, means and scatter, gathered in one pass and mergeable in any order. It is a value:
// give each thread its own, and merge them.
class Statistics {
 public:
  // With `per_class` it keeps the scatter of each class, which QDA needs.
  Statistics(std::int64_t features, std::int64_t classes, bool per_class = false)
      : Statistics(detail::result_of<fisherlda_Statistics*>(fisherlda_statistics_create, features,
                                                            classes, int(per_class))) {}
  Statistics(const Statistics& other)
      : Statistics(
            detail::result_of<fisherlda_Statistics*>(fisherlda_statistics_copy, other.handle())) {}
  Statistics(Statistics&&) noexcept = default;
  Statistics& operator=(Statistics other) noexcept {
    handle_.swap(other.handle_);
    return *this;
  }

  // Takes ownership.
  explicit Statistics(fisherlda_Statistics* handle) noexcept
      : handle_(handle, fisherlda_statistics_free) {}
  const fisherlda_Statistics* handle() const noexcept { return handle_.get(); }

  void update(const float* X, const std::int32_t* labels, std::int64_t n,
              const double* weights = nullptr) {
    detail::check(fisherlda_statistics_update_f32(handle_.get(), X, labels, n, weights));
  }
  void update(const double* X, const std::int32_t* labels, std::int64_t n,
              const double* weights = nullptr) {
    detail::check(fisherlda_statistics_update_f64(handle_.get(), X, labels, n, weights));
  }
  void merge(const Statistics& other) {
    detail::check(fisherlda_statistics_merge(handle_.get(), other.handle()));
  }

  // Multiplies the weight of every row so far by `factor`, in (0, 1].
  void decay(double factor) { detail::check(fisherlda_statistics_decay(handle_.get(), factor)); }

  std::int64_t features() const { return shape().first; }
  std::int64_t classes() const { return shape().second; }

  // The total weight of each class.
  std::vector<double> counts() const {
    std::vector<double> counts(static_cast<std::size_t>(classes()));
    detail::check(fisherlda_statistics_counts(handle(), counts.data()));
    return counts;
  }

  void save(const std::filesystem::path& path) const {
    detail::check(fisherlda_statistics_save(handle(), detail::text_of(path).c_str()));
  }

 private:
  std::pair<std::int64_t, std::int64_t> shape() const {
    std::pair<std::int64_t, std::int64_t> shape;
    detail::check(fisherlda_statistics_shape(handle(), &shape.first, &shape.second));
    return shape;
  }

  std::unique_ptr<fisherlda_Statistics, void (*)(fisherlda_Statistics*)> handle_;
};

// A fixed amount from 0 to 1, a rule, or by default what Python does.
class Shrinkage {
 public:
  Shrinkage() = default;
  Shrinkage(double fixed) : amount_(fixed), rule_(FISHERLDA_SHRINKAGE_FIXED) {}
  static Shrinkage oas() { return {0, FISHERLDA_SHRINKAGE_OAS}; }
  static Shrinkage tuned() { return {0, FISHERLDA_SHRINKAGE_TUNED}; }

  double amount() const { return amount_; }
  fisherlda_Shrinkage rule() const { return rule_; }

 private:
  Shrinkage(double amount, fisherlda_Shrinkage rule) : amount_(amount), rule_(rule) {}

  double amount_ = 0;
  fisherlda_Shrinkage rule_ = FISHERLDA_SHRINKAGE_DEFAULT;
};

// `chosen` is the identity for a fixed amount, and the better for a tuned one.
enum class Target { chosen = FISHERLDA_TARGET_DEFAULT, identity, diagonal };

// Each means what Python's parameter of that name does.
struct Options {
  bool quadratic = false;  // QDA
  Shrinkage shrinkage{};
  std::vector<double> priors{};   // K, in proportion; empty for the classes' shares
  std::int64_t n_components = 0;  // LDA only; 0 for all
  std::vector<double> costs{};    // K x K, with a row for each true class
  double reg_param = 0;
  std::optional<double> pooling{};  // QDA only
  bool unbiased = false;
  bool reduced_rank = false;                 // LDA only
  bool distances = false;                    // keep what mahalanobis and novelty need
  Target shrinkage_target = Target::chosen;  // LDA only
  bool marginalize = false;  // a row to predict may have NaN for the cells that it lacks
};

// A fitted or loaded model. It never changes, so threads may share it, and copies share its memory.
// The outputs have the type of X, which is float or double.
class Model {
 public:
  // No model: every call throws until one is assigned.
  Model() = default;

  // Takes ownership.
  explicit Model(fisherlda_Model* handle) : handle_(handle, fisherlda_model_free) {}
  const fisherlda_Model* handle() const noexcept { return handle_.get(); }

  std::int64_t features() const { return shape().first; }
  std::int64_t classes() const { return shape().second; }

  // How many numbers `transform` gives for a row; 0 for QDA.
  std::int64_t components() const {
    return detail::result_of<std::int64_t>(fisherlda_model_columns, handle(),
                                           FISHERLDA_OUTPUT_PROJECTION);
  }

  std::string label(std::int64_t k) const { return text(fisherlda_model_label, k); }
  std::string feature_name(std::int64_t j) const { return text(fisherlda_model_feature_name, j); }

  // Lays the model out for single rows now, so that the first of them does not wait for that.
  void prepare() const { detail::check(fisherlda_model_prepare(handle())); }

  template <class T>
  int predict_one(const T* x) const {
    std::int32_t k = 0;
    predict(x, 1, &k);
    return k;
  }

  void predict(const float* X, std::int64_t n, std::int32_t* indices) const {
    detail::check(fisherlda_model_predict_f32(handle(), X, n, indices));
  }
  void predict(const double* X, std::int64_t n, std::int32_t* indices) const {
    detail::check(fisherlda_model_predict_f64(handle(), X, n, indices));
  }

  // n x K.
  template <class T>
  void predict_proba(const T* X, std::int64_t n, T* out) const {
    evaluate(FISHERLDA_OUTPUT_PROBABILITIES, X, n, out);
  }
  template <class T>
  void predict_log_proba(const T* X, std::int64_t n, T* out) const {
    evaluate(FISHERLDA_OUTPUT_LOG_PROBABILITIES, X, n, out);
  }

  // n x K; for two classes n, the log-odds of the second.
  template <class T>
  void decision_function(const T* X, std::int64_t n, T* out) const {
    evaluate(FISHERLDA_OUTPUT_DECISIONS, X, n, out);
  }

  // n x components().
  template <class T>
  void transform(const T* X, std::int64_t n, T* out) const {
    evaluate(FISHERLDA_OUTPUT_PROJECTION, X, n, out);
  }

  // The squared distances to the class means, n x K, and the least of each row's, n.
  template <class T>
  void mahalanobis(const T* X, std::int64_t n, T* out) const {
    evaluate(FISHERLDA_OUTPUT_DISTANCES, X, n, out);
  }
  template <class T>
  void novelty(const T* X, std::int64_t n, T* out) const {
    evaluate(FISHERLDA_OUTPUT_NOVELTY, X, n, out);
  }

  // The k likeliest classes, best first, and their probabilities: each n x k.
  void predict_top_k(const float* X, std::int64_t n, std::int64_t k, std::int32_t* indices,
                     float* out) const {
    detail::check(fisherlda_model_top_k_f32(handle(), X, n, k, indices, out));
  }
  void predict_top_k(const double* X, std::int64_t n, std::int64_t k, std::int32_t* indices,
                     double* out) const {
    detail::check(fisherlda_model_top_k_f64(handle(), X, n, k, indices, out));
  }

  // Atomic. Python and fisherlda.h read the file too.
  void save(const std::filesystem::path& path) const {
    detail::check(fisherlda_model_save(handle(), detail::text_of(path).c_str()));
  }

 private:
  std::pair<std::int64_t, std::int64_t> shape() const {
    std::pair<std::int64_t, std::int64_t> shape;
    detail::check(fisherlda_model_shape(handle(), &shape.first, &shape.second));
    return shape;
  }

  std::string text(decltype(&fisherlda_model_label) call, std::int64_t index) const {
    const char* start = nullptr;
    const auto size = detail::result_of<std::size_t>(call, handle(), index, &start);
    return {start, size};
  }

  void evaluate(int output, const float* X, std::int64_t n, float* out) const {
    detail::check(fisherlda_model_evaluate_f32(handle(), output, X, n, out));
  }
  void evaluate(int output, const double* X, std::int64_t n, double* out) const {
    detail::check(fisherlda_model_evaluate_f64(handle(), output, X, n, out));
  }

  std::shared_ptr<fisherlda_Model> handle_;
};

inline Model fit(const Statistics& statistics, const Options& options = {}) {
  fisherlda_Options plain{};
  plain.quadratic = options.quadratic;
  plain.shrinkage = options.shrinkage.rule();
  plain.shrinkage_amount = options.shrinkage.amount();
  plain.reg_param = options.reg_param;
  plain.shrinkage_target = static_cast<int>(options.shrinkage_target);
  plain.fixes_pooling = options.pooling.has_value();
  plain.pooling = options.pooling.value_or(0);
  plain.unbiased = options.unbiased;
  plain.n_components = options.n_components;
  plain.reduced_rank = options.reduced_rank;
  plain.distances = options.distances;
  plain.marginalize = options.marginalize;
  plain.priors = options.priors.data();
  plain.n_priors = static_cast<std::int64_t>(options.priors.size());
  plain.costs = options.costs.data();
  plain.n_costs = static_cast<std::int64_t>(options.costs.size());
  return Model(detail::result_of<fisherlda_Model*>(fisherlda_fit, statistics.handle(), &plain));
}

// A model of any kind, from Python or from this library. It keeps no pointer to the bytes.
inline Model load(const std::filesystem::path& path) {
  return Model(
      detail::result_of<fisherlda_Model*>(fisherlda_model_load, detail::text_of(path).c_str()));
}
inline Model load(const void* bytes, std::size_t size) {
  return Model(detail::result_of<fisherlda_Model*>(fisherlda_model_load_bytes, bytes, size));
}

inline Statistics load_statistics(const std::filesystem::path& path) {
  return Statistics(detail::result_of<fisherlda_Statistics*>(fisherlda_statistics_load,
                                                             detail::text_of(path).c_str()));
}
inline Statistics load_statistics(const void* bytes, std::size_t size) {
  return Statistics(
      detail::result_of<fisherlda_Statistics*>(fisherlda_statistics_load_bytes, bytes, size));
}

}  // namespace api
}  // namespace fisherlda
