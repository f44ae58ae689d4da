// The library's models. Each function is the body of the one in api.h that has its name.
#pragma once

#include <fisherlda/api.h>

#include "api/arguments.hpp"
#include "api/names.hpp"
#include "core/predict/predictor.hpp"
#include "core/train/online.hpp"

struct fisherlda_Model {
  using Names = std::shared_ptr<const fisherlda::library::Names>;

  fisherlda_Model(fisherlda::Model model, Names names);

  // One that has followed its statistics' last rows, and is solved only if that is not enough.
  fisherlda_Model(fisherlda::Index features, std::shared_ptr<const fisherlda::UpdatedModel> updated,
                  fisherlda::Lazy<fisherlda::Model> model, Names names);

  const fisherlda::Index features, classes;
  const std::shared_ptr<const fisherlda::UpdatedModel> updated;
  const fisherlda::Lazy<fisherlda::Model> model;
  const Names names;

  // Made when first needed, as a model may be fitted only to be saved.
  const fisherlda::Lazy<std::unique_ptr<const fisherlda::Predictor>> predictor{[this] {
    return std::make_unique<const fisherlda::Predictor>(
        fisherlda::lower({std::shared_ptr<void>(), &*model}));
  }};

  // The same, once it is prepared for single rows.
  mutable std::atomic<const fisherlda::Predictor*> prepared{nullptr};
};

namespace fisherlda::library {

void fit(const fisherlda_Statistics* statistics, const fisherlda_Options* options,
         fisherlda_Model** out);
void model_load(const char* path, fisherlda_Model** out);
void model_load_bytes(const void* bytes, size_t size, fisherlda_Model** out);
void model_save(const fisherlda_Model* model, const char* path);
void model_prepare(const fisherlda_Model* model);
void model_shape(const fisherlda_Model* model, int64_t* features, int64_t* classes);
void model_label(const fisherlda_Model* model, int64_t k, const char** text, size_t* size);
void model_feature_name(const fisherlda_Model* model, int64_t j, const char** text, size_t* size);
template <class T>
void model_predict(const fisherlda_Model* model, const T* X, int64_t n, int32_t* indices);
void model_columns(const fisherlda_Model* model, int output, int64_t* columns);
template <class T>
void model_evaluate(const fisherlda_Model* model, int output, const T* X, int64_t n, T* out);
template <class T>
void model_top_k(const fisherlda_Model* model, const T* X, int64_t n, int64_t k, int32_t* indices,
                 T* probabilities);

}  // namespace fisherlda::library
