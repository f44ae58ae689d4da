/* The C interface of the fisherlda library: class statistics, LDA and QDA, and predictions from any
 * saved model. docs/library.md is its manual, and <fisherlda/fisherlda.hpp> its C++ form.
 *
 * There are d features and K classes, which are numbered from 0. X is n rows of d numbers, one row
 * after another. Paths are UTF-8 on Windows.
 *
 * A call that fails changes no handle, but may have written to its output arrays. Threads may share
 * a handle in calls that take it as const, and a model is const in all but its last.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef FISHERLDA_API_H
#define FISHERLDA_API_H

#include <stddef.h>
#include <stdint.h>

#ifndef _WIN32
#define FISHERLDA_API __attribute__((visibility("default")))
#elif defined(FISHERLDA_EXPORTS)
#define FISHERLDA_API __declspec(dllexport)
#else
#define FISHERLDA_API __declspec(dllimport)
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  FISHERLDA_SUCCESS = 0,
  FISHERLDA_INVALID_ARGUMENT, /* this covers rows that are not finite, or that cannot be fitted */
  FISHERLDA_BAD_FILE,         /* truncated, damaged, foreign, newer, or of the other kind */
  FISHERLDA_IO_ERROR,
  FISHERLDA_OUT_OF_MEMORY, /* or past a stated limit */
  FISHERLDA_UNAVAILABLE,   /* no build of the kernels suits the processor and FISHERLDA_ISA */
  FISHERLDA_INTERNAL_ERROR
} fisherlda_Status;

/* Why this thread's last failed call failed. The text lasts until its next one does. */
FISHERLDA_API const char* fisherlda_last_error(void);

FISHERLDA_API const char* fisherlda_version(void);

/* "baseline", "avx2", "avx512" or "neon"; empty if every call is FISHERLDA_UNAVAILABLE. */
FISHERLDA_API const char* fisherlda_instruction_set(void);

/* The most threads that a call uses, the caller's among them. 0 gives one for each processor that
 * the process may use. It is one setting for the whole process, and changes no result. */
FISHERLDA_API fisherlda_Status fisherlda_set_threads(int threads);
FISHERLDA_API fisherlda_Status fisherlda_get_threads(int* threads);

/* ---- Class statistics: counts, means and scatter. ---- */

typedef struct fisherlda_Statistics fisherlda_Statistics;

/* With `per_class` they keep the scatter of each class, which QDA needs. */
FISHERLDA_API fisherlda_Status fisherlda_statistics_create(int64_t features, int64_t classes,
                                                           int per_class,
                                                           fisherlda_Statistics** out);
FISHERLDA_API fisherlda_Status fisherlda_statistics_copy(const fisherlda_Statistics* statistics,
                                                         fisherlda_Statistics** out);
FISHERLDA_API fisherlda_Status fisherlda_statistics_load(const char* path,
                                                         fisherlda_Statistics** out);
FISHERLDA_API fisherlda_Status fisherlda_statistics_load_bytes(const void* bytes, size_t size,
                                                               fisherlda_Statistics** out);
FISHERLDA_API fisherlda_Status fisherlda_statistics_save(const fisherlda_Statistics* statistics,
                                                         const char* path);
FISHERLDA_API void fisherlda_statistics_free(fisherlda_Statistics* statistics);

/* Adds n rows. `weights` may be NULL. */
FISHERLDA_API fisherlda_Status fisherlda_statistics_update_f32(fisherlda_Statistics* statistics,
                                                               const float* X,
                                                               const int32_t* labels, int64_t n,
                                                               const double* weights);
FISHERLDA_API fisherlda_Status fisherlda_statistics_update_f64(fisherlda_Statistics* statistics,
                                                               const double* X,
                                                               const int32_t* labels, int64_t n,
                                                               const double* weights);

/* Adds the rows of `other`, which must have the same features and classes. */
FISHERLDA_API fisherlda_Status fisherlda_statistics_merge(fisherlda_Statistics* statistics,
                                                          const fisherlda_Statistics* other);

/* Multiplies the weight of every row so far by `factor`, in (0, 1]. */
FISHERLDA_API fisherlda_Status fisherlda_statistics_decay(fisherlda_Statistics* statistics,
                                                          double factor);

FISHERLDA_API fisherlda_Status fisherlda_statistics_shape(const fisherlda_Statistics* statistics,
                                                          int64_t* features, int64_t* classes);

/* Writes the total weight of each of the K classes. */
FISHERLDA_API fisherlda_Status fisherlda_statistics_counts(const fisherlda_Statistics* statistics,
                                                           double* out);

/* ---- Models. ---- */

typedef struct fisherlda_Model fisherlda_Model;

enum fisherlda_Shrinkage {
  FISHERLDA_SHRINKAGE_DEFAULT = 0, /* as in Python: tuned where rows are few */
  FISHERLDA_SHRINKAGE_FIXED,       /* by `shrinkage_amount`; 0 gives the textbook's estimate */
  FISHERLDA_SHRINKAGE_OAS,
  FISHERLDA_SHRINKAGE_TUNED
};

/* For LDA. The default is the identity for a fixed amount, and the better for a tuned one. */
enum fisherlda_Target {
  FISHERLDA_TARGET_DEFAULT = 0,
  FISHERLDA_TARGET_IDENTITY,
  FISHERLDA_TARGET_DIAGONAL
};

/* All zeros give the default LDA. Each means what Python's parameter of that name does. */
typedef struct {
  int quadratic; /* QDA */
  int shrinkage; /* a fisherlda_Shrinkage */
  double shrinkage_amount;
  int shrinkage_target; /* a fisherlda_Target */
  double reg_param;
  int fixes_pooling; /* so that a `pooling` of 0 is not left to tuning */
  double pooling;    /* QDA only */
  int unbiased;
  int64_t n_components; /* LDA only; 0 for all */
  int reduced_rank;     /* LDA only */
  int distances;        /* keep what distances and novelty need */
  const double* priors; /* K of them, in proportion; none for the classes' shares */
  int64_t n_priors;
  const double* costs; /* K x K, with a row for each true class; none to give the likeliest class */
  int64_t n_costs;
  int marginalize; /* a row to predict may have NaN for the cells that it lacks */
} fisherlda_Options;

/* `options` may be NULL. A class with no rows is never predicted. */
FISHERLDA_API fisherlda_Status fisherlda_fit(const fisherlda_Statistics* statistics,
                                             const fisherlda_Options* options,
                                             fisherlda_Model** out);

/* The model keeps no pointer to the bytes. */
FISHERLDA_API fisherlda_Status fisherlda_model_load(const char* path, fisherlda_Model** out);
FISHERLDA_API fisherlda_Status fisherlda_model_load_bytes(const void* bytes, size_t size,
                                                          fisherlda_Model** out);
FISHERLDA_API fisherlda_Status fisherlda_model_save(const fisherlda_Model* model, const char* path);
FISHERLDA_API void fisherlda_model_free(fisherlda_Model* model);

/* Lays the model out for single rows now, so that the first of them does not wait for that. */
FISHERLDA_API fisherlda_Status fisherlda_model_prepare(const fisherlda_Model* model);

FISHERLDA_API fisherlda_Status fisherlda_model_shape(const fisherlda_Model* model,
                                                     int64_t* features, int64_t* classes);

/* The label of class k, or the name of feature j, as UTF-8 text that lasts as long as the model. A
 * feature with no name has an empty one. `size`, which leaves out the final null, may be NULL. */
FISHERLDA_API fisherlda_Status fisherlda_model_label(const fisherlda_Model* model, int64_t k,
                                                     const char** text, size_t* size);
FISHERLDA_API fisherlda_Status fisherlda_model_feature_name(const fisherlda_Model* model, int64_t j,
                                                            const char** text, size_t* size);

/* Writes each row's class: the likeliest, or with costs that of least expected cost. */
FISHERLDA_API fisherlda_Status fisherlda_model_predict_f32(const fisherlda_Model* model,
                                                           const float* X, int64_t n,
                                                           int32_t* indices);
FISHERLDA_API fisherlda_Status fisherlda_model_predict_f64(const fisherlda_Model* model,
                                                           const double* X, int64_t n,
                                                           int32_t* indices);

enum fisherlda_Output {
  FISHERLDA_OUTPUT_PROBABILITIES = 0, /* K to a row */
  FISHERLDA_OUTPUT_LOG_PROBABILITIES, /* K */
  FISHERLDA_OUTPUT_DECISIONS,         /* K; for two classes 1, the log-odds of the second */
  FISHERLDA_OUTPUT_PROJECTION,        /* one for each discriminant axis; QDA has none */
  FISHERLDA_OUTPUT_DISTANCES,         /* K squared Mahalanobis distances */
  FISHERLDA_OUTPUT_NOVELTY            /* 1, the least of those */
};

/* How many numbers a row has in this fisherlda_Output; 0 if the model does not give it. */
FISHERLDA_API fisherlda_Status fisherlda_model_columns(const fisherlda_Model* model, int output,
                                                       int64_t* columns);

/* Writes n rows of a fisherlda_Output. */
FISHERLDA_API fisherlda_Status fisherlda_model_evaluate_f32(const fisherlda_Model* model,
                                                            int output, const float* X, int64_t n,
                                                            float* out);
FISHERLDA_API fisherlda_Status fisherlda_model_evaluate_f64(const fisherlda_Model* model,
                                                            int output, const double* X, int64_t n,
                                                            double* out);

/* Writes each row's k likeliest classes, best first, and their probabilities. */
FISHERLDA_API fisherlda_Status fisherlda_model_top_k_f32(const fisherlda_Model* model,
                                                         const float* X, int64_t n, int64_t k,
                                                         int32_t* indices, float* probabilities);
FISHERLDA_API fisherlda_Status fisherlda_model_top_k_f64(const fisherlda_Model* model,
                                                         const double* X, int64_t n, int64_t k,
                                                         int32_t* indices, double* probabilities);

#ifdef __cplusplus
}
#endif

#endif /* FISHERLDA_API_H */
