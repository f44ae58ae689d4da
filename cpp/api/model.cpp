#include "api/model.hpp"

#include <numeric>

#include "core/machine/parallel.hpp"

fisherlda_Model::fisherlda_Model(fisherlda::Model fitted,
                                 std::shared_ptr<const fisherlda::library::Names> names)
    : model(std::make_shared<const fisherlda::Model>(std::move(fitted))),
      names(std::move(names)),
      features(model->inputs()),
      predictor([this] { return std::make_unique<const fisherlda::Predictor>(lower(model)); }) {}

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
  const SerialScope serial;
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
double* scratch_for(const Predictor& predictor) {
  thread_local std::vector<double> scratch;
  if (Index(scratch.size()) < predictor.scratch_size()) scratch.resize(predictor.scratch_size());
  return scratch.data();
}

// Calls use(predictor, rows). One row stays on the caller's thread.
template <class T, class Use>
__attribute__((noinline)) void on_rows(const fisherlda_Model& m, const T* X, Index n,
                                       const Use& use) {
  const DenseRows rows = rows_of(X, n, m.features);
  std::optional<SerialScope> serial;
  if (n <= 1) serial.emplace();
  use(**m.predictor, rows);
}

// It starts no thread, so that a host that only scores single rows never has one.
template <class Load>
fisherlda_Model* loaded_model(const Load& load) {
  const SerialScope serial;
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
  given(classes, "classes") = model->model->classes();
}

void model_label(const fisherlda_Model* model, int64_t k, const char** text, size_t* size) {
  require_index(k, given(model, "model").model->classes(), "class");
  hand_over(model->names->labels[k], text, size);
}

void model_feature_name(const fisherlda_Model* model, int64_t j, const char** text, size_t* size) {
  require_index(j, given(model, "model").features, "feature");
  static const std::string none;
  hand_over(model->names->features.empty() ? none : model->names->features[j], text, size);
}

void model_columns(const fisherlda_Model* model, int output, int64_t* columns) {
  const SerialScope serial;
  const Predictor& predictor = **given(model, "model").predictor;
  const Output kind = output_from(output);
  given(columns, "columns") = predictor.gives(kind) ? predictor.columns(kind) : 0;
}

// Where a single row fails, the path for any number of them finds the reason.
template <class T>
void model_predict(const fisherlda_Model* model, const T* X, int64_t n, int32_t* indices) {
  const fisherlda_Model& m = given(model, "model");
  if (n == 1 && X && indices) {
    const Predictor& p = prepared(m);
    const Index k = p.classify_one(X, p.classifies_without_scratch() ? nullptr : scratch_for(p));
    if (k >= 0) return void(*indices = Label(k));
  }
  on_rows(m, X, n, [=](const Predictor& p, const Rows& rows) {
    std::vector<Label> numbers(p.classes());
    std::iota(numbers.begin(), numbers.end(), 0);
    p.classify(rows, reinterpret_cast<const char*>(numbers.data()), sizeof(Label),
               reinterpret_cast<char*>(array_of(indices, n, 1, "indices")));
  });
}

template <class T>
void model_evaluate(const fisherlda_Model* model, int output, const T* X, int64_t n, T* out) {
  const fisherlda_Model& m = given(model, "model");
  const Output kind = output_from(output);
  if (n == 1 && X && out && (kind == Output::probabilities || kind == Output::novelty)) {
    const Predictor& p = prepared(m);
    if (kind == Output::probabilities ? p.probabilities_one(X, scratch_for(p), out)
                                      : !std::isnan(*out = T(p.novelty_one(X, scratch_for(p)))))
      return;
  }
  on_rows(m, X, n, [=](const Predictor& p, const Rows& rows) {
    p.evaluate(rows, kind, array_of(out, n, p.columns(kind), "out"));
  });
}

template <class T>
void model_top_k(const fisherlda_Model* model, const T* X, int64_t n, int64_t k, int32_t* indices,
                 T* probabilities) {
  on_rows(given(model, "model"), X, n, [=](const Predictor& p, const Rows& rows) {
    p.top(rows, k, array_of(indices, n, 1, "indices"),
          array_of(probabilities, n, 1, "probabilities"));
  });
}

template void model_predict(const fisherlda_Model*, const float*, int64_t, int32_t*);
template void model_predict(const fisherlda_Model*, const double*, int64_t, int32_t*);
template void model_evaluate(const fisherlda_Model*, int, const float*, int64_t, float*);
template void model_evaluate(const fisherlda_Model*, int, const double*, int64_t, double*);
template void model_top_k(const fisherlda_Model*, const float*, int64_t, int64_t, int32_t*, float*);
template void model_top_k(const fisherlda_Model*, const double*, int64_t, int64_t, int32_t*,
                          double*);

}  // namespace fisherlda::library
