// Choosing a kernel's width and shrinkage.
#pragma once

#include "core/maps/feature_map.hpp"
#include "core/rows/sample.hpp"

namespace fisherlda {

struct KernelChoice {
  double gamma;
  double ridge;    // on the scatter, in units of rows, so that it carries over from a sample to all
  double freedom;  // the effective number of parameters that all the rows are likely to use
};

// By calibrated leave-one-out scores on a sample of the rows, with one decomposition for each
// width. A gamma of NaN in `map`, whose landmarks are not read, is chosen. So is a shrinkage of
// NaN.
// The fit will have at most so many landmarks.
KernelChoice tune_kernel(const Sample& distinct, KernelDefinition map, double shrinkage,
                         Index landmarks);

// The kernel matrix of a map's landmarks.
Matrix landmark_products(const Matrix& landmarks, const FeatureMap& map);

// Below these shares of the largest, a pivot of that matrix is left out. Streaming gathers
// statistics of kernel values and changes basis once, which squares the condition, so it must leave
// out more.
constexpr double kExactPivot = 1e-13, kStreamedPivot = 1e-9;

}  // namespace fisherlda
