// The model against which a relative novelty is taken (Ren and others, 2021).
#pragma once

#include "core/train/fit.hpp"

namespace fisherlda {

// One Gaussian for all the rows, regularised as `solution` was, and its statistics.
std::pair<Solution, Statistics> background(const Statistics& s, const Spec& spec,
                                           const Solution& solution);

}  // namespace fisherlda
