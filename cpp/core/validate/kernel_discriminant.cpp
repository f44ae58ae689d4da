#include "core/validate/kernel_discriminant.hpp"

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/rows/copies.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {
namespace {

constexpr Gathering kOfFeatures{false, false, true};

// Kernel values, seen in orthonormal coordinates.
class WhitenedRows final : public Rows {
 public:
  WhitenedRows(const Rows& source, const Cholesky& factor)
      : Rows(source.count, factor.rank()), source_(source), factor_(factor) {}

  void read(Span rows, Span columns, double* out, Index out_row) const override {
    Eigen::Map<Matrix, 0, Eigen::OuterStride<>>(out, rows.size(), columns.size(),
                                                Eigen::OuterStride<>(out_row)) =
        factor_.whiten(source_.copy(rows)).middleCols(columns.begin, columns.size());
  }

 private:
  const Rows& source_;
  const Cholesky& factor_;
};

}  // namespace

Matrix landmark_products(const FeatureMap& map) {
  const DenseRows rows(map.definition.points);
  const MappedRows mapped(rows, map);
  const Index m = rows.count, step = 64;
  Matrix products = uninitialized(m, m);
  parallel_for(ceil_div(m, step), [&](Index b) {
    const Span block = piece(b, step, m);
    products.middleRows(block.begin, block.size()) = mapped.copy(block);
  });
  return products;
}

Trained train_kernel(const Sample& distinct, const FeatureMap& map, const Index* landmark_of,
                     Spec spec, double ridge) {
  // With the landmarks' kernel matrix U'U, k(x) inv(U) are orthonormal coordinates in feature
  // space.
  Matrix products = landmark_products(map);
  const double threshold =
      (landmark_of ? kExactPivot : kStreamedPivot) * products.diagonal().maxCoeff();
  const auto factor = std::make_shared<const Cholesky>(std::move(products), threshold);
  require(factor->rank() > 0, "The kernel is zero on every row of X.");
  const Matrix root = factor->root();
  const DenseRows landmarks(root);
  const SelectedRows exact(landmarks, landmark_of, distinct.rows.count);
  const MappedRows values(distinct.rows, map);
  const WhitenedRows streamed(values, *factor);

  Trained trained{
      accumulate(landmark_of ? distinct.with(exact) : distinct.with(values), kOfFeatures), {}};
  Statistics& s = trained.statistics;
  Matrix scatter = s.scatters[0].dense();
  if (!landmark_of) {
    s.means = factor->whiten(s.means);
    scatter = factor->whiten_scatter(scatter);
  }
  s.scatters = {Scatter::of_matrix(std::move(scatter))};

  // Shrink as if every landmark had a coordinate, so that the cut in rank leaves no trace.
  Regularisation& how = spec.regularisation;
  how.dimension = map.outputs;
  if (ridge > 0) {
    const double mean_variance =
        s.scatters[0].diagonal().sum() / s.counts.sum() / double(how.dimension);
    how.intensity = 1 / (1 + std::max(mean_variance, 0.0) * kish_size(distinct) / ridge);
  }
  Model& m = trained.model = fit(s, spec);
  if (spec.calibrate)
    calibrate(trained, landmark_of ? distinct.with(exact) : distinct.with(streamed));

  m.kind = Kind::mapped;
  m.map = map.definition;
  m.centre = product_nt(m.centre, root);
  m.mean = product_nt(m.mean, root);
  m.weights = factor->directions(std::move(m.weights));
  Axes axes = *m.axes;  // now, so that the large factors need not be kept
  axes.axes = factor->directions(std::move(axes.axes));
  m.axes = Lazy<Axes>::of(std::move(axes));
  m.covariances.clear();
  return trained;
}

}  // namespace fisherlda
