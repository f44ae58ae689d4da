// The decoding of each pair of classes, on its own trials.
#pragma once

#include "core/decoding/decoding.hpp"

namespace fisherlda {

// `d` is for two classes, but has the trials of them all, with these labels. A pair keeps its part
// of d's folds, or if `stratified` is not zero has so many stratified folds of its own. The result
// has a row for each scored fold, with the tasks of one pair after those of another.
Matrix pairwise(const Decoding& d, const std::vector<Label>& labels,
                const std::vector<std::pair<Label, Label>>& pairs, Index stratified);

}  // namespace fisherlda
