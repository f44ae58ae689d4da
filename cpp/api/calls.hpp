// The seam between the library that a host links and the builds of the core behind it.
//
// Eigen code that was compiled for different instruction sets must never meet, so each build is a
// shared library of its own, which exports one table of calls. The front, in front.cpp, chooses a
// table and forwards to it.
#pragma once

#include <fisherlda/api.h>

// The functions of api.h that return a status, less the prefix of their names.
// clang-format off
#define FISHERLDA_EACH_CALL(X) \
  X(set_threads) X(get_threads) X(statistics_create) \
  X(statistics_copy) X(statistics_load) X(statistics_load_bytes) \
  X(statistics_save) X(statistics_update_f32) X(statistics_update_f64) \
  X(statistics_merge) X(statistics_decay) X(statistics_shape) \
  X(statistics_counts) X(fit) X(model_load) \
  X(model_load_bytes) X(model_save) X(model_prepare) \
  X(model_shape) X(model_label) X(model_feature_name) \
  X(model_predict_f32) X(model_predict_f64) X(model_columns) \
  X(model_evaluate_f32) X(model_evaluate_f64) X(model_top_k_f32) \
  X(model_top_k_f64)
// clang-format on

struct fisherlda_Calls {
  void (*start)();  // before any other
  decltype(&fisherlda_last_error) last_error;
  decltype(&fisherlda_statistics_free) statistics_free;
  decltype(&fisherlda_model_free) model_free;
#define FISHERLDA_MEMBER(name) decltype(&fisherlda_##name) name;
  FISHERLDA_EACH_CALL(FISHERLDA_MEMBER)
#undef FISHERLDA_MEMBER
};
