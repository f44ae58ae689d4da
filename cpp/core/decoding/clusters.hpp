// The cluster test of a map of scores, and the null scores of a group.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

// Which tasks touch. They lie in an array of this shape, and touch their neighbours along each
// axis. But if there are `starts`, place i of the first axis touches neighbours[starts[i]] and so
// on.
struct Adjacency {
  Indices shape, starts, neighbours;
};

struct Clusters {
  Indices of_task;  // from 0, or -1 for a task that does not pass
  Vector masses;    // of each cluster
  Vector largest;   // each permutation's largest mass
};

// A task passes where its score is above the `level` quantile of its own scores, the observed one
// among them, by more than `tie`. A cluster's mass is the sum of that excess. `null` has a row for
// each permutation.
Clusters find_clusters(const Vector& observed, MatrixIn null, double level, double tie,
                       const Adjacency& adjacency);

// Row p is the mean over s of row picks(p, s) of pools[s].
Matrix means_of_picks(const std::vector<Eigen::Map<const Matrix>>& pools,
                      const Eigen::Map<const MatrixOf<Index>>& picks);

}  // namespace fisherlda
