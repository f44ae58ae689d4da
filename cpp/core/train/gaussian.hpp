// LDA and QDA from rows.
#pragma once

#include "core/train/train.hpp"

namespace fisherlda {

Trained train_gaussian(const Sample& sample, const Spec& spec, const Callbacks& callbacks);

// Whether train_gaussian starts by gathering the plain pooled statistics of the rows. If so, a
// caller who has those can pass them in.
bool takes_pooled_statistics(const Sample& sample, const Spec& spec);
Trained train_gaussian(const Sample& sample, Statistics s, const Spec& spec);

// A lighter form of train_gaussian, for loops that keep only the model. It calibrates if the Spec
// asks, but takes no covariance estimator of the caller's.
struct GaussianFit {
  Statistics statistics;
  Solution solution;
};
GaussianFit fit_rows(const Sample& sample, const Spec& spec);

// The same, given the statistics of `sample`.
GaussianFit fit_rows(const Sample& sample, Statistics s, const Spec& spec);

}  // namespace fisherlda
