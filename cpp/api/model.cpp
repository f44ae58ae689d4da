#include "api/model.hpp"

#include "core/machine/parallel.hpp"

using fisherlda::Lazy;
using fisherlda::Model;

fisherlda_Model::fisherlda_Model(Model fitted, Names names)
    : features(fitted.inputs()),
      classes(fitted.classes()),
      model(Lazy<Model>::of(std::move(fitted))),
      names(std::move(names)) {}

fisherlda_Model::fisherlda_Model(fisherlda::Index features,
                                 std::shared_ptr<const fisherlda::UpdatedModel> updated,
                                 Lazy<Model> model, Names names)
    : features(features),
      classes(updated->columns(fisherlda::Output::probabilities)),
      updated(std::move(updated)),
      model(std::move(model)),
      names(std::move(names)) {}

namespace fisherlda::library {
namespace {

static_assert(int(Output::probabilities) == FISHERLDA_OUTPUT_PROBABILITIES &&
              int(Output::log_probabilities) == FISHERLDA_OUTPUT_LOG_PROBABILITIES &&
              int(Output::decisions) == FISHERLDA_OUTPUT_DECISIONS &&
              int(Output::projection) == FISHERLDA_OUTPUT_PROJECTION &&
              int(Output::distances) == FISHERLDA_OUTPUT_DISTANCES &&
              int(Output::novelty) == FISHERLDA_OUTPUT_NOVELTY);

Output output_from(int output) {
  if (output < 0 || output > FISHERLDA_OUTPUT_NOVELTY) refuse("output", "is not a known one");
  return Output(output);
}

__attribute__((noinline)) const Predictor& prepare(const fisherlda_Model& m) {
  const NoNewThreads scope;
  const Predictor& predictor = **m.predictor;
  predictor.prepare_for_single_rows();
  m.prepared = &predictor;
  return predictor;
}

const Predictor& prepared(const fisherlda_Model& m) {
  const Predictor* const ready = m.prepared;
  return ready ? *ready : prepare(m);
}

// Each thread keeps its own, for the largest model that it has met.
double* scratch_for(const Predictor& predictor, Output output) {
  thread_local std::vector<double> scratch;
  const Index size = predictor.scratch_size(output);
  if (Index(scratch.size()) < size) scratch.resize(size);
  return scratch.data();
}

// One row starts no thread. Where it fails, the path for any number of them finds the reason.
template <class T>
__attribute__((noinline)) void answer(const fisherlda_Model& m, const T* X, Index n,
                                      const Request& request) {
  const DenseRows rows = rows_of(X, n, m.features);
  std::optional<NoNewThreads> scope;
  if (n <= 1) scope.emplace();
  if (m.updated && !m.predictor.ready() && m.updated->answer(rows, request)) return;
  if (n == 1) {
    const Predictor& p = prepared(m);
    if (p.answer_one(X, request, scratch_for(p, request.output))) return;
  }
  (*m.predictor)->answer(rows, request);
}

// For a call with n rows, which may have to solve for the output first.
Index columns_of(const fisherlda_Model& m, Output output, Index n) {
  if (const Index known = m.updated ? m.updated->columns(output) : 0) return known;
  if (const Predictor* const p = m.prepared; p && p->is_prepared(output)) return p->columns(output);
  std::optional<NoNewThreads> scope;
  if (n <= 1) scope.emplace();
  return (*m.predictor)->columns(output);
}

// It starts no thread, so that a host that only scores single rows never has one.
template <class Load>
fisherlda_Model* loaded_model(const Load& load) {
  const NoNewThreads scope;
  Stored stored = load();
  auto* const model = std::get_if<Model>(&stored.contents);
  if (!model) throw BadFile("it holds statistics, and not a model");
  auto names =
      std::make_shared<const Names>(std::move(stored.names), model->classes(), model->inputs());
  auto made = std::make_unique<fisherlda_Model>(std::move(*model), std::move(names));
  try {
    if (made->model->map) *made->predictor;  // which checks the map against the weights
  } catch (const std::invalid_argument& error) {
    throw damaged_file(error.what());
  }
  return made.release();
}

void hand_over(const std::string& own, const char** text, size_t* size) {
  given(text, "text") = own.c_str();
  if (size) *size = own.size();
}

void require_index(Index index, Index count, const char* what) {
  if (index >= 0 && index < count) return;
  throw std::invalid_argument(std::string("There is no ") + what + " " + std::to_string(index) +
                              ": they are numbered from 0 to " + std::to_string(count - 1) + ".");
}

}  // namespace

void model_load(const char* path, fisherlda_Model** out) {
  auto& made = cleared(out);
  made = on_file("load", path,
                 [](const std::string& name) { return loaded_model([&] { return load(name); }); });
}

void model_load_bytes(const void* bytes, size_t size, fisherlda_Model** out) {
  auto& made = cleared(out);
  made = loaded_model([&] { return load_bytes(bytes, size); });
}

void model_save(const fisherlda_Model* model, const char* path) {
  const fisherlda_Model& m = given(model, "model");
  on_file("save", path, [&](const std::string& name) { save(name, *m.model, m.names->stored); });
}

void model_prepare(const fisherlda_Model* model) { prepared(given(model, "model")); }

void model_shape(const fisherlda_Model* model, int64_t* features, int64_t* classes) {
  given(features, "features") = given(model, "model").features;
  given(classes, "classes") = model->classes;
}

void model_label(const fisherlda_Model* model, int64_t k, const char** text, size_t* size) {
  require_index(k, given(model, "model").classes, "class");
  hand_over(model->names->labels[k], text, size);
}

void model_feature_name(const fisherlda_Model* model, int64_t j, const char** text, size_t* size) {
  require_index(j, given(model, "model").features, "feature");
  static const std::string none;
  hand_over(model->names->features.empty() ? none : model->names->features[j], text, size);
}

void model_columns(const fisherlda_Model* model, int output, int64_t* columns) {
  const NoNewThreads scope;
  const fisherlda_Model& m = given(model, "model");
  const Output kind = output_from(output);
  const bool gives = (m.updated && m.updated->columns(kind)) || (*m.predictor)->gives(kind);
  given(columns, "columns") = gives ? columns_of(m, kind, 1) : 0;
}

template <class T>
void model_predict(const fisherlda_Model* model, const T* X, int64_t n, int32_t* indices) {
  const fisherlda_Model& m = given(model, "model");
  if (n == 1 && X && indices && !m.updated && prepared(m).classifies_without_scratch()) {
    const Index k = prepared(m).classify_one(X, nullptr);
    if (k >= 0) return void(*indices = Label(k));
  }
  answer(m, X, n, Request::for_labels(array_of(indices, n, 1, "indices")));
}

template <class T>
void model_evaluate(const fisherlda_Model* model, int output, const T* X, int64_t n, T* out) {
  const fisherlda_Model& m = given(model, "model");
  const Output kind = output_from(output);
  const Index columns = columns_of(m, kind, n);
  answer(m, X, n, Request::for_numbers(kind, columns, array_of(out, n, columns, "out")));
}

template <class T>
void model_top_k(const fisherlda_Model* model, const T* X, int64_t n, int64_t k, int32_t* indices,
                 T* probabilities) {
  require_top(k, given(model, "model").classes);
  answer(*model, X, n,
         Request::for_top(k, array_of(probabilities, n, k, "probabilities"),
                          array_of(indices, n, k, "indices")));
}

template void model_predict(const fisherlda_Model*, const float*, int64_t, int32_t*);
template void model_predict(const fisherlda_Model*, const double*, int64_t, int32_t*);
template void model_evaluate(const fisherlda_Model*, int, const float*, int64_t, float*);
template void model_evaluate(const fisherlda_Model*, int, const double*, int64_t, double*);
template void model_top_k(const fisherlda_Model*, const float*, int64_t, int64_t, int32_t*, float*);
template void model_top_k(const fisherlda_Model*, const double*, int64_t, int64_t, int32_t*,
                          double*);

}  // namespace fisherlda::library
