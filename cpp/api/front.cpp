// The functions that a host calls. They forward to the build of the core that suits the processor.
#include <cstdio>

#include "api/calls.hpp"
#include "api/instruction_set.hpp"

// Functions, because Windows imports those more plainly than data. One runs only if it is chosen.
extern "C" {
#define FISHERLDA_VARIANT(name) const fisherlda_Calls* fisherlda_calls_##name();
FISHERLDA_EACH_VARIANT
#undef FISHERLDA_VARIANT
}

namespace {

const char* chosen_name = "";
char why_unavailable[256];

const fisherlda_Calls* const calls = []() -> const fisherlda_Calls* {
  try {
    const std::string chosen = fisherlda::choose_instruction_set();
    const fisherlda_Calls* table = nullptr;
#define FISHERLDA_VARIANT(name) \
  if (chosen == #name) chosen_name = #name, table = fisherlda_calls_##name();
    FISHERLDA_EACH_VARIANT
#undef FISHERLDA_VARIANT
    if (table) table->start();
    return table;
  } catch (const std::exception& error) {
    std::snprintf(why_unavailable, sizeof why_unavailable, "%s", error.what());
    return nullptr;
  }
}();

}  // namespace

const char* fisherlda_last_error() { return calls ? calls->last_error() : why_unavailable; }
const char* fisherlda_version() { return FISHERLDA_VERSION; }
const char* fisherlda_instruction_set() { return chosen_name; }

void fisherlda_statistics_free(fisherlda_Statistics* statistics) {
  if (calls) calls->statistics_free(statistics);
}

void fisherlda_model_free(fisherlda_Model* model) {
  if (calls) calls->model_free(model);
}

#define FISHERLDA_FORWARD(name, ...) return calls ? calls->name(__VA_ARGS__) : FISHERLDA_UNAVAILABLE

fisherlda_Status fisherlda_set_threads(int threads) { FISHERLDA_FORWARD(set_threads, threads); }

fisherlda_Status fisherlda_get_threads(int* threads) { FISHERLDA_FORWARD(get_threads, threads); }

fisherlda_Status fisherlda_statistics_create(int64_t features, int64_t classes, int per_class,
                                             fisherlda_Statistics** out) {
  FISHERLDA_FORWARD(statistics_create, features, classes, per_class, out);
}

fisherlda_Status fisherlda_statistics_copy(const fisherlda_Statistics* statistics,
                                           fisherlda_Statistics** out) {
  FISHERLDA_FORWARD(statistics_copy, statistics, out);
}

fisherlda_Status fisherlda_statistics_load(const char* path, fisherlda_Statistics** out) {
  FISHERLDA_FORWARD(statistics_load, path, out);
}

fisherlda_Status fisherlda_statistics_load_bytes(const void* bytes, size_t size,
                                                 fisherlda_Statistics** out) {
  FISHERLDA_FORWARD(statistics_load_bytes, bytes, size, out);
}

fisherlda_Status fisherlda_statistics_save(const fisherlda_Statistics* statistics,
                                           const char* path) {
  FISHERLDA_FORWARD(statistics_save, statistics, path);
}

fisherlda_Status fisherlda_statistics_update_f32(fisherlda_Statistics* statistics, const float* X,
                                                 const int32_t* labels, int64_t n,
                                                 const double* weights) {
  FISHERLDA_FORWARD(statistics_update_f32, statistics, X, labels, n, weights);
}

fisherlda_Status fisherlda_statistics_update_f64(fisherlda_Statistics* statistics, const double* X,
                                                 const int32_t* labels, int64_t n,
                                                 const double* weights) {
  FISHERLDA_FORWARD(statistics_update_f64, statistics, X, labels, n, weights);
}

fisherlda_Status fisherlda_statistics_merge(fisherlda_Statistics* statistics,
                                            const fisherlda_Statistics* other) {
  FISHERLDA_FORWARD(statistics_merge, statistics, other);
}

fisherlda_Status fisherlda_statistics_decay(fisherlda_Statistics* statistics, double factor) {
  FISHERLDA_FORWARD(statistics_decay, statistics, factor);
}

fisherlda_Status fisherlda_statistics_shape(const fisherlda_Statistics* statistics,
                                            int64_t* features, int64_t* classes) {
  FISHERLDA_FORWARD(statistics_shape, statistics, features, classes);
}

fisherlda_Status fisherlda_statistics_counts(const fisherlda_Statistics* statistics, double* out) {
  FISHERLDA_FORWARD(statistics_counts, statistics, out);
}

fisherlda_Status fisherlda_fit(const fisherlda_Statistics* statistics,
                               const fisherlda_Options* options, fisherlda_Model** out) {
  FISHERLDA_FORWARD(fit, statistics, options, out);
}

fisherlda_Status fisherlda_model_load(const char* path, fisherlda_Model** out) {
  FISHERLDA_FORWARD(model_load, path, out);
}

fisherlda_Status fisherlda_model_load_bytes(const void* bytes, size_t size, fisherlda_Model** out) {
  FISHERLDA_FORWARD(model_load_bytes, bytes, size, out);
}

fisherlda_Status fisherlda_model_save(const fisherlda_Model* model, const char* path) {
  FISHERLDA_FORWARD(model_save, model, path);
}

fisherlda_Status fisherlda_model_prepare(const fisherlda_Model* model) {
  FISHERLDA_FORWARD(model_prepare, model);
}

fisherlda_Status fisherlda_model_shape(const fisherlda_Model* model, int64_t* features,
                                       int64_t* classes) {
  FISHERLDA_FORWARD(model_shape, model, features, classes);
}

fisherlda_Status fisherlda_model_label(const fisherlda_Model* model, int64_t k, const char** text,
                                       size_t* size) {
  FISHERLDA_FORWARD(model_label, model, k, text, size);
}

fisherlda_Status fisherlda_model_feature_name(const fisherlda_Model* model, int64_t j,
                                              const char** text, size_t* size) {
  FISHERLDA_FORWARD(model_feature_name, model, j, text, size);
}

fisherlda_Status fisherlda_model_predict_f32(const fisherlda_Model* model, const float* X,
                                             int64_t n, int32_t* indices) {
  FISHERLDA_FORWARD(model_predict_f32, model, X, n, indices);
}

fisherlda_Status fisherlda_model_predict_f64(const fisherlda_Model* model, const double* X,
                                             int64_t n, int32_t* indices) {
  FISHERLDA_FORWARD(model_predict_f64, model, X, n, indices);
}

fisherlda_Status fisherlda_model_columns(const fisherlda_Model* model, int output,
                                         int64_t* columns) {
  FISHERLDA_FORWARD(model_columns, model, output, columns);
}

fisherlda_Status fisherlda_model_evaluate_f32(const fisherlda_Model* model, int output,
                                              const float* X, int64_t n, float* out) {
  FISHERLDA_FORWARD(model_evaluate_f32, model, output, X, n, out);
}

fisherlda_Status fisherlda_model_evaluate_f64(const fisherlda_Model* model, int output,
                                              const double* X, int64_t n, double* out) {
  FISHERLDA_FORWARD(model_evaluate_f64, model, output, X, n, out);
}

fisherlda_Status fisherlda_model_top_k_f32(const fisherlda_Model* model, const float* X, int64_t n,
                                           int64_t k, int32_t* indices, float* probabilities) {
  FISHERLDA_FORWARD(model_top_k_f32, model, X, n, k, indices, probabilities);
}

fisherlda_Status fisherlda_model_top_k_f64(const fisherlda_Model* model, const double* X, int64_t n,
                                           int64_t k, int32_t* indices, double* probabilities) {
  FISHERLDA_FORWARD(model_top_k_f64, model, X, n, k, indices, probabilities);
}
