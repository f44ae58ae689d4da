// Each column's mean and variance over all the classes, from which feature maps are scaled.
#pragma once

#include "core/rows/sample.hpp"

namespace fisherlda {

struct ColumnMoments {
  Vector means, variances;
};

// The weights must be positive.
ColumnMoments column_moments(const Sample& sample);

// The gap between the values of each column that has just two, as a one-hot column has; else 0.
Vector two_valued_gaps(const Rows& rows);

}  // namespace fisherlda
