// Leave-one-out scores that equal those of real refits, without refitting.
#pragma once

#include "core/rows/sample.hpp"
#include "core/train/spec.hpp"

namespace fisherlda {

// Each row's scores under the model fitted to all the others. They are NaN for a row whose removal
// changes the rank or the classes, which needs a real refit, and empty if all rows do. With
// `decisions`, LDA's have the term that all classes share, which costs digits.
Matrix leave_one_out(const Sample& sample, const Spec& spec, bool decisions);

// The classes that those scores and the costs choose; -1 for a row that needs a refit. LDA's take
// no memory for the scores.
std::vector<Label> leave_one_out_labels(const Sample& sample, const Spec& spec);

}  // namespace fisherlda
