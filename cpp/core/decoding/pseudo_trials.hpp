// Pseudo-trials: the means of several trials of one class.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

// Which of `chosen` go together: `size` numbers for each pseudo-trial. Each class's trials are
// taken in turn, and those left over are dropped. A class that has too few fills one with repeats.
// `labels` are those of the chosen trials.
Indices pseudo_trials(const Indices& chosen, const std::vector<Label>& labels, Index size);

// The means of each `size` of the chosen rows of x, rounded to float32 if `single`.
Matrix means_of_rows(const Matrix& x, const Indices& chosen, Index size, bool single);

}  // namespace fisherlda
