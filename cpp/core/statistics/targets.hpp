// The statistics of several sets of labels on the same rows.
//
// The scatter about one centre does not depend on the labels. So targets whose columns overlap
// share one, and each needs only its class sums to take its own scatter from that.
#pragma once

#include "core/statistics/accumulate.hpp"

namespace fisherlda {

// The rows of `sample` are these columns of the rows that all the targets share. They share any
// weights too.
struct TargetSample {
  Sample sample;
  Indices columns;
};

// Calls use(t, statistics) for each target, on any thread. Its errors, and `use`'s, name the
// target.
void accumulate_targets(const Rows& all, const std::vector<TargetSample>& targets,
                        const Gathering& options,
                        const std::function<void(Index, Statistics)>& use);

}  // namespace fisherlda
