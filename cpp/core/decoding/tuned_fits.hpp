// LDA with tuned shrinkage, for many small sets of rows or many labellings of one.
//
// Tuning's diagonal target depends on the labels, so no two fits can share a reduction. But several
// can go through theirs together, and the reduction that chooses the amount gives the weights too.
// This is only for ordinary rows: any that need a fit's safeguards are left to a real fit.
#pragma once

#include "core/decoding/centred_rows.hpp"
#include "core/model/model.hpp"
#include "core/train/spec.hpp"

namespace fisherlda {

bool plan_tuned_batches(const Spec& spec, Index rows, Index features, Index classes);

struct TunedProblem {
  const CentredRows* rows;  // if null, it has no answer
  std::vector<Label> labels;
};

// For each, the decisions of a row less the mean of its rows; or nothing if it needs a real fit.
std::vector<std::optional<Coefficients>> tuned_fits(const std::vector<TunedProblem>& problems,
                                                    const Spec& spec, Index classes);

}  // namespace fisherlda
