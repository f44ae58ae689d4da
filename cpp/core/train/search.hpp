// LDA with its shrinkage chosen by cross-validation.
#pragma once

#include "core/train/train.hpp"

namespace fisherlda {

// Scores every candidate, and fits all the rows with the first of the best. With calibration each
// candidate has a temperature of its own, and exact copies of a row share a fold.
Trained train_search(const Sample& sample, const Spec& spec, const SearchSpec& search,
                     const Callbacks& callbacks);

}  // namespace fisherlda
