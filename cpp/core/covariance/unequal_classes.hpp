// What a temperature does to classes of unequal size, and the offsets that undo it.
//
// A small class's mean is the noisier, so new rows lie farther from it, and its score is too low.
// That does little harm beside large log-likelihoods. But once those are divided by a high
// temperature, the log prior counts against the class a second time, and with many features it is
// never predicted.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

// From 0 to 1: how far the sizes differ enough to call for offsets. Up to a ratio of 1.5 they do
// not.
double inequality(const Vector& counts);

// log(n_max / n_k), and zero for an empty class.
Vector shortfalls(const Vector& counts);

// The largest offsets: with them a model whose priors are its classes' shares predicts at this
// temperature as it does at 1. Empty if there is nothing to undo.
Vector full_offsets(const Vector& counts, double temperature);

}  // namespace fisherlda
