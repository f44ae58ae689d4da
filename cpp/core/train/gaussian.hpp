// LDA and QDA from rows.
#pragma once

#include "core/train/train.hpp"

namespace fisherlda {

Trained train_gaussian(const Sample& sample, const Spec& spec, const Callbacks& callbacks);

// Whether that gathers the pooled statistics of the rows as they are; and the rest of it, given
// those.
bool takes_pooled_statistics(const Sample& sample, const Spec& spec);
Trained train_gaussian(const Sample& sample, Statistics s, const Spec& spec);

// Its middle, for loops that keep only the model: calibrated if asked, with no caller's estimator.
struct GaussianFit {
  Statistics statistics;
  Solution solution;
};
GaussianFit fit_rows(const Sample& sample, const Spec& spec);

// The same, given the statistics of `sample`.
GaussianFit fit_rows(const Sample& sample, Statistics s, const Spec& spec);

}  // namespace fisherlda
