#include "core/decoding/clusters.hpp"

#include "core/algebra/linalg.hpp"
#include "core/machine/memory.hpp"

namespace fisherlda {
namespace {

// The value of this rank from the lowest, and the next. Few lie above it as a rule, so it is looked
// for among those that are a standard deviation above the mean, if they are enough.
std::pair<double, double> ranked_values(Eigen::Ref<Vector> values, Index rank, Vector& high) {
  const double mean = values.mean(),
               cut = mean + std::sqrt((values.array() - mean).square().mean());
  Index count = 0;
  for (const double value : values) {
    high[count] = value;
    count += value > cut;
  }
  const Index wanted = values.size() - rank;
  double* const begin = count >= wanted ? high.data() : values.data();
  double* const end = begin + (count >= wanted ? count : values.size());
  std::nth_element(begin, end - wanted, end);
  return {end[-wanted], *std::min_element(end - wanted + 1, end)};
}

// Of each task's scores, interpolated as NumPy's default is. NaN counts as the lowest.
Vector task_quantiles(const Vector& observed, MatrixIn null, double level) {
  constexpr Index kTasksAtOnce = 32;
  const Index count = null.rows(), low = std::min(Index(level * double(count)), count - 1);
  const double beyond = level * double(count) - double(low);
  Vector quantiles(observed.size());
  parallel_for(ceil_div(observed.size(), kTasksAtOnce), [&](Index b) {
    const Span tasks = piece(b, kTasksAtOnce, observed.size());
    Matrix scores = transposed(null.middleCols(tasks.begin, tasks.size()), count + 1);
    scores.col(count) = observed.segment(tasks.begin, tasks.size()).transpose();
    if (std::isnan(scores.sum())) scores = scores.array().isNaN().select(-kInfinity, scores);
    Vector high(count + 1);
    for (Index t = 0; t < tasks.size(); ++t) {
      const auto [below, above] = ranked_values(scores.row(t), low, high);
      quantiles[tasks.begin + t] = below + beyond * (above - below);
    }
  });
  return quantiles;
}

// Joins the passing tasks of one map after another, by union and find.
class ClusterFinder {
 public:
  ClusterFinder(const Vector& quantiles, double tie, const Adjacency& adjacency)
      : quantiles_(quantiles),
        tie_(tie),
        adjacency_(adjacency),
        parents_(quantiles.size(), -1),
        masses_(quantiles.size()) {}

  // Returns the largest mass.
  double find(const double* scores) {
    for (const Index t : passing) parents_[t] = -1;
    passing.clear();
    for (Index t = 0; t < quantiles_.size(); ++t) {
      if (scores[t] - quantiles_[t] > tie_) passing.push_back(t);
    }
    for (const Index t : passing) parents_[t] = t, masses_[t] = 0;
    for (const Index t : passing) join_neighbours(t);
    double largest = 0;
    for (const Index t : passing)
      largest = std::max(largest, masses_[root(t)] += scores[t] - quantiles_[t]);
    return largest;
  }

  // A cluster's root is its first task.
  Index root(Index t) {
    while (parents_[t] != t) t = parents_[t] = parents_[parents_[t]];
    return t;
  }
  double mass(Index root) const { return masses_[root]; }

  Indices passing;

 private:
  void join(Index t, Index other) {
    if (parents_[other] < 0) return;
    const Index a = root(t), b = root(other);
    parents_[std::max(a, b)] = std::min(a, b);
  }

  void join_neighbours(Index t) {
    const auto& [shape, starts, neighbours] = adjacency_;
    Index step = 1, place = t;
    for (Index axis = Index(shape.size()) - 1; axis >= Index(!starts.empty()); --axis) {
      if (place % shape[axis] > 0) join(t, t - step);
      place /= shape[axis];
      step *= shape[axis];
    }
    if (starts.empty()) return;
    for (Index e = starts[place]; e < starts[place + 1]; ++e)
      join(t, t + (neighbours[e] - place) * step);
  }

  const Vector& quantiles_;
  const double tie_;
  const Adjacency& adjacency_;
  Indices parents_;  // -1 for a task that does not pass
  Vector masses_;    // at the roots
};

}  // namespace

Clusters find_clusters(const Vector& observed, MatrixIn null, double level, double tie,
                       const Adjacency& adjacency) {
  constexpr Index kMapsToAJob = 16;
  const Vector quantiles = task_quantiles(observed, null, level);
  Clusters found{Indices(observed.size(), -1), {}, Vector(null.rows())};
  parallel_for(ceil_div(null.rows(), kMapsToAJob), [&](Index job) {
    ClusterFinder finder(quantiles, tie, adjacency);
    const Span maps = piece(job, kMapsToAJob, null.rows());
    for (Index p = maps.begin; p < maps.end; ++p)
      found.largest[p] = finder.find(null.row(p).data());
  });
  ClusterFinder finder(quantiles, tie, adjacency);
  finder.find(observed.data());
  std::vector<double> masses;
  for (const Index t : finder.passing) {
    const Index root = finder.root(t);
    found.of_task[t] = root == t ? Index(masses.size()) : found.of_task[root];
    if (root == t) masses.push_back(finder.mass(t));
  }
  found.masses = Eigen::Map<const Vector>(masses.data(), Index(masses.size()));
  return found;
}

// A few columns at a time, so that the pools' rows are found in the cache.
Matrix means_of_picks(const std::vector<Eigen::Map<const Matrix>>& pools,
                      const Eigen::Map<const MatrixOf<Index>>& picks) {
  constexpr Index kColumns = 256;
  const Index width = pools[0].cols();
  Matrix means = uninitialized(picks.rows(), width);
  parallel_for(ceil_div(width, kColumns), [&](Index b) {
    const Span columns = piece(b, kColumns, width);
    Vector sum(columns.size());
    for (Index p = 0; p < picks.rows(); ++p) {
      sum.setZero();
      for (Index s = 0; s < picks.cols(); ++s)
        sum += pools[s].row(picks(p, s)).segment(columns.begin, columns.size());
      means.row(p).segment(columns.begin, columns.size()) = sum / double(picks.cols());
    }
  });
  return means;
}

}  // namespace fisherlda
