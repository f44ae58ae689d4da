// The library's statistics. Each function is the body of the one in api.h that has its name.
#pragma once

#include <fisherlda/api.h>

#include "api/arguments.hpp"
#include "api/names.hpp"
#include "core/train/online.hpp"

// Its parts are replaced and never changed, so a failure leaves no trace and a copy is free.
struct fisherlda_Statistics {
  fisherlda::Index features, classes;
  bool per_class;
  std::shared_ptr<const fisherlda::library::Names> names;
  std::optional<fisherlda::OnlineStatistics> gathered;  // nothing until there is a row
};

namespace fisherlda::library {

void statistics_create(int64_t features, int64_t classes, int per_class,
                       fisherlda_Statistics** out);
void statistics_copy(const fisherlda_Statistics* statistics, fisherlda_Statistics** out);
void statistics_load(const char* path, fisherlda_Statistics** out);
void statistics_load_bytes(const void* bytes, size_t size, fisherlda_Statistics** out);
void statistics_save(const fisherlda_Statistics* statistics, const char* path);
template <class T>
void statistics_update(fisherlda_Statistics* statistics, const T* X, const int32_t* labels,
                       int64_t n, const double* weights);
void statistics_merge(fisherlda_Statistics* statistics, const fisherlda_Statistics* other);
void statistics_decay(fisherlda_Statistics* statistics, double factor);
void statistics_shape(const fisherlda_Statistics* statistics, int64_t* features, int64_t* classes);
void statistics_counts(const fisherlda_Statistics* statistics, double* out);

}  // namespace fisherlda::library
