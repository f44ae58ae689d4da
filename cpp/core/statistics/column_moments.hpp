// Each column's mean and variance over all the classes, from which feature maps are scaled.
#pragma once

#include "core/rows/sample.hpp"

namespace fisherlda {

struct ColumnMoments {
  Vector means, variances;
};

// The weights must be positive.
ColumnMoments column_moments(const Sample& sample);

}  // namespace fisherlda
