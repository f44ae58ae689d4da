// Ledoit and Wolf's pooled covariance where the scatters of all the classes are too large to keep.
// Each class's is formed, measured and added to the totals in turn, so its products are taken once.
#pragma once

#include "core/covariance/covariance.hpp"
#include "core/rows/sample.hpp"

namespace fisherlda {

// The pooled statistics, and the covariance with the classes weighed by their counts.
std::pair<Statistics, Covariance> ledoit_wolf_pass(const Sample& sample,
                                                   const CovarianceRule& rule);

}  // namespace fisherlda
