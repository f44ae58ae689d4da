#include "core/solve/reference_class.hpp"

#include "core/algebra/probes.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

// Squared distances. Classes within kClose of each other may share rows. At kFar from the centre
// their probabilities keep six digits, and at kTooFar three.
constexpr double kClose = 1e4, kFar = 1e10, kTooFar = 1e13;

// Each move leaves the reference class's neighbour a thousand times nearer to the centre.
constexpr std::size_t kMostMoves = 16;

// A class at `limit` or more from the centre with a close neighbour, or proportionately farther
// with a farther one; -1 if there is none. Neighbours are sought in the order of a projection.
Index far_class_with_neighbour(const Matrix& means, const Vector& priors, double limit) {
  const Vector lengths =
      (priors.array() > 0).select(means.rowwise().squaredNorm().transpose(), 0.0);
  if (!(lengths.maxCoeff() >= limit)) return -1;
  const Vector along = product_nt(Vector(probes({0, 1}, means.cols()).normalized()), means);
  Indices order = where_positive(priors);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return along[a] < along[b]; });
  const Index count = Index(order.size());
  for (Index i = 0; i < count; ++i) {
    const Index k = order[i];
    if (lengths[k] < limit) continue;
    checkpoint();
    const double reach = kClose * lengths[k] / limit;
    for (const Index step : {-1, 1}) {
      for (Index j = i + step;
           j >= 0 && j < count && std::pow(along[order[j]] - along[k], 2) <= reach; j += step) {
        if ((means.row(order[j]) - means.row(k)).squaredNorm() <= reach) return k;
      }
    }
  }
  return -1;
}

}  // namespace

Index move_to_reference_class(SharedMatrix& means, const Statistics& s,
                              const CovarianceModel& covariance, const Vector& priors) {
  Indices tried;
  while (tried.size() < kMostMoves) {
    const Index k = far_class_with_neighbour(*means, priors, kFar);
    if (k < 0 || std::count(tried.begin(), tried.end(), k)) break;
    tried.push_back(k);
    means = share(covariance.whiten(s.centred_means(s.means.row(k))));
  }
  if (tried.empty()) return -1;
  require(
      far_class_with_neighbour(*means, priors, kTooFar) < 0,
      "Groups of close classes lie millions of standard deviations from each other, which "
      "float64 cannot score. Look for a column that codes the group, or raise tol or shrinkage.");
  return tried.back();
}

}  // namespace fisherlda
