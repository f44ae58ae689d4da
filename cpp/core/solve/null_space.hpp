// Finds a model's NullSpace.
//
// Each of its directions is given the variance that it would have if one of the n rows had strayed
// by one standard deviation. For a constant column that is of the widest column, or 1 if less.
#pragma once

#include "core/solve/solution.hpp"

namespace fisherlda {

NullSpace null_space(const Statistics& s, const Solution& solution, double tol);

}  // namespace fisherlda
