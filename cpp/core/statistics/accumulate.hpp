// From labelled rows to class statistics.
#pragma once

#include "core/rows/rows.hpp"
#include "core/statistics/statistics.hpp"

namespace fisherlda {

// With `allow_single`, products of wide float32 rows may be taken in float32; the result is kept
// only if it is conditioned well enough for that not to show in the probabilities.
Statistics accumulate(const Sample& sample, bool per_class, bool allow_single = false);

}  // namespace fisherlda
