#include "core/train/kernel_tuning.hpp"

#include <map>

#include "core/algebra/tridiagonal.hpp"
#include "core/heldout/temperature.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/rows/copies.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {
namespace {

// Widths are gamma = 2^step / d, for standardised columns.
constexpr int kWidestStep = -7, kNarrowestStep = 7;
// Ridges run down from the first, in units of the kernel's diagonal, by half powers of ten.
constexpr double kLargestRidge = 30;
constexpr int kRidges = 13;
// Losses within this share of each other are a tie, which the smoother model wins.
constexpr double kLossTie = 1e-4;

// The best bandwidth of a smoother falls as a small power of the rows, and gamma is its inverse
// square.
constexpr double kNarrowing = 0.12;

struct Candidate {
  double loss = kInfinity, ridge = 1, freedom = 0;
};

// The sample's model is exact, so it must not see much more detail than the landmarks can hold.
Index tuning_rows(const Sample& sample, Index landmarks) {
  const Index affordable =
      std::clamp<Index>(std::max(sample.rows.count / 12, 8 * sample.classes), 600, 1400);
  return std::min(affordable, std::max<Index>(3 * landmarks / 2, 200));
}

// The best ridge for one kernel. In the scatter's eigenbasis each ridge only rescales the columns.
Candidate best_ridge(const Sample& rows, const KernelDefinition& map, double shrinkage) {
  Matrix products = landmark_products(map.landmarks, *make_map(lower(map)));
  const double scale = products.diagonal().mean();
  const Matrix coordinates = Cholesky(std::move(products), kStreamedPivot * scale).root();
  if (coordinates.cols() == 0) return {};
  const DenseRows features(coordinates);
  const Statistics s = accumulate(rows.with(features), kOfFeatures);
  const Index n = features.count, classes = s.classes();
  Covariance c = weighted_scatter(s, Vector::Constant(classes, 1 / s.counts.sum()), nullptr);

  Matrix points(n + classes, features.width);
  points << residuals(rows.with(features), s), s.centred_means(s.median_mean());
  Tridiagonal t(c.dense(), &points);
  t.diagonalise();
  points = t.basis.transpose();
  const Vector values = t.diagonal.cwiseMax(0.0);

  const double size = kish_size(rows);
  Candidate best;
  for (int r = 0; r < (std::isnan(shrinkage) ? kRidges : 1); ++r) {
    const double given =
        shrinkage / std::max(1 - shrinkage, kEpsilon) * values.sum() / double(n) * size;
    const double ridge = std::isnan(shrinkage) ? scale * kLargestRidge * std::pow(10.0, -0.5 * r)
                                               : std::max(given, kStreamedPivot * scale);
    const Vector inverses = (values.array() + ridge / size).inverse(), roots = inverses.cwiseSqrt();
    const HeldOut scores = held_out(rows, s, c, points.topRows(n) * roots.asDiagonal(),
                                    points.bottomRows(classes) * roots.asDiagonal());
    const double loss = 2 * scores.singular > n
                            ? kInfinity
                            : best_temperature(scores.likelihoods, rows, s.shares()).brier;
    if (loss < best.loss * (1 - kLossTie)) best = {loss, ridge, values.dot(inverses)};
  }
  return best;
}

}  // namespace

Matrix landmark_products(const Matrix& landmarks, const FeatureMap& map) {
  const DenseRows rows(landmarks);
  const MappedRows mapped(rows, map);
  const Index m = rows.count, step = 64;
  Matrix products = uninitialized(m, m);
  parallel_for(ceil_div(m, step), [&](Index b) {
    const Span block = piece(b, step, m);
    products.middleRows(block.begin, block.size()) = mapped.copy(block);
  });
  return products;
}

KernelChoice tune_kernel(const Sample& distinct, KernelDefinition map, double shrinkage,
                         Index landmarks) {
  const Subsample rows = thinned(distinct, tuning_rows(distinct, landmarks));
  map.landmarks = rows->rows.copy({0, rows->rows.count});
  const double given = map.kernel.gamma;
  const double varying =
      map.standard ? double(std::max<Index>((map.standard->scale.array() > 0).count(), 1)) : 1;
  const auto gamma = [&](int step) {
    return std::isnan(given) ? std::ldexp(1 / varying, step) : given;
  };

  // Two widths at a time: first far apart, then beside the best until it has both its neighbours.
  std::map<int, Candidate> tried;
  std::vector<int> next = std::isnan(given) ? std::vector{-1, 1} : std::vector{0};
  int best = 0;
  while (!next.empty()) {
    for (const int step : next) tried[step];
    parallel_for(Index(next.size()), [&](Index i) {
      KernelDefinition own = map;
      own.kernel.gamma = gamma(next[i]);
      tried.at(next[i]) = best_ridge(*rows, own, shrinkage);
    });
    best = tried.begin()->first;
    for (const auto& [step, candidate] : tried) {
      if (candidate.loss < tried[best].loss * (1 - kLossTie)) best = step;
    }
    next.clear();
    if (!std::isnan(given) || tried[best].loss == kInfinity) break;
    for (const int step : {best - 1, best + 1}) {
      if (!tried.count(step) && step >= kWidestStep && step <= kNarrowestStep) next.push_back(step);
    }
    if (next.size() == 1) {
      const int beyond = 2 * next[0] - best;
      if (!tried.count(beyond) && beyond >= kWidestStep && beyond <= kNarrowestStep)
        next.push_back(beyond);
    }
  }
  if (tried[best].loss == kInfinity) return {gamma(0), tried[best].ridge, 0};

  // More rows resolve more of the kernel's spectrum, and bear a narrower kernel. The sample's width
  // is then taken between the steps, from a parabola through the best three.
  const double growth = double(distinct.rows.count) / double(rows->rows.count);
  double narrowing = 1;
  if (growth > 1 && tried.count(best - 1) && tried.count(best + 1)) {
    const double wider = tried[best - 1].loss - tried[best].loss,
                 narrower = tried[best + 1].loss - tried[best].loss;
    const double shift = (wider - narrower) / (2 * (wider + narrower));
    narrowing = std::exp2(std::isfinite(shift) ? std::clamp(shift, -0.5, 0.5) : 0) *
                std::pow(growth, kNarrowing);
  }
  return {gamma(best) * narrowing, tried[best].ridge, tried[best].freedom * std::sqrt(growth)};
}

}  // namespace fisherlda
