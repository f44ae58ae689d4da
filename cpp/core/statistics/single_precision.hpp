// When the products of rows may be taken in float32.
//
// That leaves a random error of some size e in each entry of the standardised scatter R. It moves
// the log-odds between two classes by e |a| |b|, for a = inv(R) times the row's residual and
// b = inv(R) times the gap between the means. Both are mostly made of R's weakest directions, and a
// few of those can be taken again in float64 for little.
#pragma once

#include <optional>

#include "core/rows/sample.hpp"
#include "core/statistics/statistics.hpp"

namespace fisherlda {

// Whether the rows are of a type and shape for which float32 is worth it, and a few of them show
// that it is likely to do.
bool plan_float32_products(const Sample& sample);

// Given the pooled statistics of `sample` from float32 products, whose columns had these sums of
// squares, returns whether probabilities will be within their limit. It may first recompute the
// weakest directions of `s` in float64.
bool accept_single(Statistics& s, const Vector& squares, const Sample& sample);

}  // namespace fisherlda
