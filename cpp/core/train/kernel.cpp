#include "core/train/kernel.hpp"

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/rows/copies.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {
namespace {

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

// Changing the basis of a scatter leaves errors of up to this, over the smallest pivot. Where the
// ridge would not cover them, each row's basis is changed instead.
constexpr double kChangeOfBasisError = 1e-12;

// For rows that are costly to read but for all their columns at once.
Statistics in_chunks(const Sample& sample) {
  const Index step = 4096;
  Statistics total;
  for (Index b = 0; b * step < sample.rows.count; ++b) {
    const Span span = piece(b, step, sample.rows.count);
    Matrix x = uninitialized(span.size(), sample.rows.width);
    parallel_for(ceil_div(span.size(), 512), [&](Index p) {
      const Span part = piece(p, 512, span.size());
      x.middleRows(part.begin, part.size()) =
          sample.rows.copy({span.begin + part.begin, span.begin + part.end});
    });
    Statistics s =
        accumulate({DenseRows(x), sample.labels + span.begin,
                    sample.weights ? sample.weights + span.begin : nullptr, sample.classes},
                   kOfFeatures);
    total = b ? merged(total, s) : std::move(s);
  }
  return total;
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

Trained train_kernel(const Sample& distinct, const KernelDefinition& definition,
                     const Index* landmark_of, Spec spec, double ridge) {
  const SharedMap shared_map = make_map(lower(definition));
  const FeatureMap& map = *shared_map;
  // With the landmarks' kernel matrix U'U, k(x) inv(U) are orthonormal coordinates in feature
  // space.
  Matrix products = landmark_products(definition.landmarks, map);
  const double scale = products.diagonal().maxCoeff(),
               threshold = (landmark_of ? kExactPivot : kStreamedPivot) * scale;
  const auto factor = std::make_shared<const Cholesky>(std::move(products), threshold);
  require(factor->rank() > 0, "The kernel is zero on every row of X.");
  const Matrix root = factor->root();
  const DenseRows landmarks(root);
  const SelectedRows exact(landmarks, landmark_of, distinct.rows.count);
  const MappedRows values(distinct.rows, map);
  const WhitenedRows streamed(values, *factor);

  const double size = kish_size(distinct);
  Trained trained;
  Statistics& s = trained.statistics;
  if (landmark_of) {
    s = accumulate(distinct.with(exact), kOfFeatures);
  } else if (ridge > 0 &&
             ridge / size * factor->smallest_pivot() < kChangeOfBasisError * scale * scale) {
    s = in_chunks(distinct.with(streamed));
  } else {
    s = accumulate(distinct.with(values), kOfFeatures);
    s.means = factor->whiten(s.means);
    s.scatters = {Scatter::of_matrix(factor->whiten_scatter(s.scatters[0].dense()))};
  }
  if (s.scatters[0].factor()) s.scatters = {Scatter::of_matrix(s.scatters[0].dense())};

  // Shrink as if every landmark had a coordinate, so that the cut in rank leaves no trace.
  CovarianceRule& rule = spec.regularisation;
  rule.dimension = map.outputs;
  if (ridge > 0) {
    const double mean_variance =
        s.scatters[0].diagonal().sum() / s.counts.sum() / double(rule.dimension);
    rule.intensity = 1 / (1 + std::max(mean_variance, 0.0) * size / ridge);
  }
  Solution& m = trained.model = fit(s, spec);
  if (spec.calibrate && landmark_of) {
    calibrate(trained, *calibration_rows(distinct.with(exact), s));
  } else if (spec.calibrate) {
    const Subsample some = calibration_rows(distinct, s);
    calibrate(trained, some->with(WhitenedRows(MappedRows(some->rows, map), *factor)));
  }

  m.map = definition;
  m.centre = product_nt(m.centre, root);
  m.report.mean = product_nt(m.report.mean, root);
  Matrix& weights = std::get<LinearScores>(m.scores).weights;
  weights = factor->directions(std::move(weights));
  Axes axes = *m.axes;  // now, so that the large factors need not be kept
  axes.axes = factor->directions(std::move(axes.axes));
  m.axes = Lazy<Axes>::of(std::move(axes));
  m.covariances.clear();
  return trained;
}

}  // namespace fisherlda
