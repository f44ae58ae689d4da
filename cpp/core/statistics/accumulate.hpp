// From labelled rows to class statistics.
#pragma once

#include "core/rows/sample.hpp"
#include "core/statistics/statistics.hpp"

namespace fisherlda {

struct Gathering {
  bool per_class = false;

  // Products of wide float32 rows may be taken in float32, where that cannot show in the
  // probabilities of a pooled covariance.
  bool allow_single = false;

  // The rows are features or coordinates of ours, and so hold no fill values.
  bool derived = false;
};

// Rows of weight zero are not read.
Statistics accumulate(const Sample& sample, const Gathering& how = {});

// Sets the sample sizes and the coarse columns, once the counts are known.
void describe_rows(const Sample& sample, Statistics& s);

}  // namespace fisherlda
