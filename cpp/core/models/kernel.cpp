#include "core/models/kernel.hpp"

#include "core/algebra/cholesky.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {
namespace {

Matrix landmark_kernel(const FeatureMap& map, const Matrix& landmarks) {
  const Index m = landmarks.rows(), step = 64;

  const DenseRows rows(landmarks);
  const MappedRows mapped(rows, map);
  Matrix kernel = uninitialized(m, m);
  parallel_for(ceil_div(m, step), [&](Index b) {
    const Span block = piece(b, step, m);
    kernel.middleRows(block.begin, block.size()) = mapped.copy(block);
  });
  return kernel;
}

// The statistics of the whitened rows.
Statistics whitened(const Statistics& s, const Cholesky& factor) {
  Statistics result;
  result.counts = s.counts;
  result.rows = s.rows;
  result.means = factor.whiten(s.means);
  result.scatters = {share(factor.whiten_scatter(*s.within_scatter()))};
  return result;
}

}  // namespace

LinearModel solve_kernel(const Sample& sample, const FeatureMap& map, const Matrix& landmarks,
                         const Index* landmark_of, double shrinkage, const Vector& priors,
                         const LinearOptions& options) {
  // With the landmarks' kernel matrix K = U'U, k(x) inv(U) are orthonormal coordinates in feature
  // space. Streaming gathers statistics of k(x) and changes basis once. That squares the condition
  // of U, so it must leave out more of the nearly redundant landmarks.
  Matrix kernel = landmark_kernel(map, landmarks);
  const double threshold = (landmark_of ? 1e-13 : 1e-9) * kernel.diagonal().maxCoeff();
  const Cholesky factor(std::move(kernel), threshold);
  require(factor.rank() > 0, "The kernel is zero on every row of X.");

  Statistics s;
  if (landmark_of) {
    const Matrix coordinates = factor.root();
    const DenseRows distinct(coordinates);
    const SelectedRows rows(distinct, landmark_of, sample.rows.count);
    s = accumulate({rows, sample.labels, sample.weights, sample.classes}, false);
  } else {
    const MappedRows rows(sample.rows, map);
    s = whitened(accumulate({rows, sample.labels, sample.weights, sample.classes}, false), factor);
  }

  // Shrink as if every landmark had a coordinate, so that the cut in rank leaves no trace.
  Covariance c = Covariance::of(s.within_scatter(), 1 / s.counts.sum());
  const double mean_variance = c.variances().sum() / double(landmarks.rows());
  c.blend(shrinkage, Vector::Constant(s.features(), mean_variance));
  LinearModel model = solve_linear(s, c, priors, options);

  model.centre = product_nt(model.centre, factor.root());
  model.weights = factor.directions(std::move(model.weights));
  model.axes = factor.directions(std::move(model.axes));
  return model;
}

}  // namespace fisherlda
