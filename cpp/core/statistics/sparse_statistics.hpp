// Class statistics of sparse rows, at a cost in step with their stored cells.
#pragma once

#include "core/rows/sample.hpp"
#include "core/statistics/statistics.hpp"

namespace fisherlda {

// Narrow or well-filled rows go faster through the dense kernel.
bool plan_sparse_statistics(const Rows& rows);

// The counts, the means and the scatters.
Statistics sparse_statistics(const Sample& sample, bool per_class);

}  // namespace fisherlda
