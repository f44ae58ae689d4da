#include "core/train/kernel.hpp"

#include "core/covariance/rank_rule.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/rows/copies.hpp"
#include "core/rows/labels.hpp"
#include "core/statistics/accumulate.hpp"
#include "core/statistics/column_moments.hpp"
#include "core/train/calibration.hpp"
#include "core/train/gaussian.hpp"
#include "core/train/kernel_tuning.hpp"

namespace fisherlda {
namespace {

// Unless their number is given, there are this many landmarks for each effective parameter that
// tuning finds, within these limits.
constexpr double kLandmarksToAParameter = 1.5;
constexpr Index kFewestLandmarks = 1000, kMostLandmarks = 3000;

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

// The statistics of rows that cost as much to read in part as in whole. `accumulate` reads blocks
// of columns, so each chunk of rows is first copied out.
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

struct Landmarks {
  Matrix rows;
  std::optional<Indices> of_each_row;  // which landmark each row is, if every row is one
};

// Rows of different classes may be equal, so the chosen ones are made distinct again.
Landmarks choose_landmarks(const Sample& distinct, Index count, const Callbacks& callbacks) {
  const Index n = distinct.rows.count, m = std::min(n, count), d = distinct.rows.width;
  require_memory(8, m, m, "The landmarks' kernel matrices", "Lower n_landmarks.");
  const Indices chosen = n > count && callbacks.draw_landmarks
                             ? callbacks.draw_landmarks(n, count, distinct.weights)
                             : thinned_rows(n, count);
  const Matrix rows = SelectedRows(distinct.rows, chosen.data(), m).copy({0, m});
  std::vector<Label> numbers(m);
  const Indices first = encode_bytes(reinterpret_cast<const char*>(rows.data()), m,
                                     d * Index(sizeof(double)), numbers.data());
  Landmarks landmarks{rows(first, Eigen::placeholders::all), std::nullopt};
  if (n <= count) landmarks.of_each_row.emplace(numbers.begin(), numbers.end());
  return landmarks;
}

// NaN if it is to be tuned, for the columns as `standard` then scales them.
double initial_gamma(const Sample& distinct, const KernelSpec& kernel,
                     std::optional<Standardisation>& standard) {
  if (const double* const given = std::get_if<double>(&kernel.gamma)) return *given;
  const auto rule = std::get<KernelSpec::Gamma>(kernel.gamma);
  const double d = double(distinct.rows.width);
  if (rule == KernelSpec::Gamma::by_width) return 1 / d;
  const ColumnMoments c = column_moments(distinct);
  if (rule == KernelSpec::Gamma::tuned) {
    // By its own spread a rare category would lie so far from all else that nothing else counted.
    // So a column of two values is scaled as if they were equally common.
    standard = {c.means, inverse_std_about(c.variances, c.means, distinct.rows.float32_columns())};
    const Vector gaps = two_valued_gaps(distinct.rows);
    standard->scale =
        (gaps.array() > 0).select(standard->scale.array().min(2 / gaps.array()), standard->scale);
    return kNaN;
  }
  const double variance = c.variances.mean() + (c.means.array() - c.means.mean()).square().mean();
  return variance > 1e-290 ? 1 / (d * variance) : 1;
}

struct KernelFit {
  Solution solution;
  bool needs_refits;  // to be calibrated
};

// `spec` is that of LDA on the features. A positive `ridge` takes the place of its shrinkage: see
// KernelChoice.
KernelFit fit_kernel(const Sample& distinct, KernelDefinition definition, Landmarks chosen,
                     Spec spec, double ridge) {
  definition.landmarks = std::move(chosen.rows);
  const Index* const landmark_of = chosen.of_each_row ? chosen.of_each_row->data() : nullptr;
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
  Statistics s;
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
  CovarianceRule& rule = spec.covariance;
  rule.dimension = map.outputs;
  if (ridge > 0) {
    const double mean_variance =
        s.scatters[0].diagonal().sum() / s.counts.sum() / double(rule.dimension);
    rule.intensity = 1 / (1 + std::max(mean_variance, 0.0) * size / ridge);
  }
  Solution m = fit(s, spec);
  bool calibrated = true;
  if (spec.decision.calibrate && landmark_of) {
    calibrated = temper_by_formula(m, s, spec, *calibration_rows(distinct.with(exact), s));
  } else if (spec.decision.calibrate) {
    const Subsample some = calibration_rows(distinct, s);
    calibrated = temper_by_formula(m, s, spec,
                                   some->with(WhitenedRows(MappedRows(some->rows, map), *factor)));
  }

  // From orthonormal coordinates back to kernel values.
  m.map = std::move(definition);
  m.centre = product_nt(m.centre, root);
  m.report.mean = product_nt(m.report.mean, root);
  Matrix& weights = std::get<LinearScores>(m.scores).weights;
  weights = factor->directions(std::move(weights));
  Axes axes = *m.axes.all;  // now, so that the large factors need not be kept
  axes.axes = factor->directions(std::move(axes.axes));
  m.axes = Lazy<Axes>::of(std::move(axes));
  m.covariances.clear();
  return {std::move(m), !calibrated};
}

}  // namespace

Trained train_kernel(const Sample& sample, const Spec& spec, const KernelSpec& kernel,
                     const Callbacks& callbacks) {
  const bool is_linear = kernel.shape == KernelSpec::Shape::linear;
  const Index d = sample.rows.width, most = kernel.landmarks.value_or(kMostLandmarks);
  if (!is_linear) {
    spec.require_components(sample.classes, most);
    require_memory(8, std::min(sample.rows.count, kernel.landmarks.value_or(kFewestLandmarks)), d,
                   "The landmarks", "Lower n_landmarks, or use fewer features.");
  }
  const Subsample distinct = distinct_rows(sample);
  KernelDefinition map;
  double& gamma = map.kernel.gamma = initial_gamma(*distinct, kernel, map.standard);
  Spec linear = spec.as_linear({kernel.axes});
  Trained trained;
  if (is_linear) {
    trained.solution = fit_rows(*distinct, linear).solution;
    trained.gamma = std::isnan(gamma) ? 1 / double(d) : gamma;
    return trained;
  }

  const bool is_rbf = kernel.shape == KernelSpec::Shape::rbf;
  map.kernel = {is_rbf ? Kernel::Shape::rbf : Kernel::Shape::polynomial, gamma, kernel.degree,
                kernel.coef0};
  const bool tunes_shrinkage = spec.covariance.shrinkage == Shrinkage::tuned;
  KernelChoice choice{gamma, 0, 0};
  if (std::isnan(gamma) || tunes_shrinkage)
    choice = tune_kernel(*distinct, map, tunes_shrinkage ? kNaN : spec.covariance.intensity, most);
  trained.gamma = gamma = choice.gamma;
  const Index count = kernel.landmarks.value_or(Index(std::clamp<double>(
      kLandmarksToAParameter * choice.freedom, kFewestLandmarks, kMostLandmarks)));
  linear.covariance.shrinkage = Shrinkage::fixed;
  std::get<LinearSpec>(linear.kind).axes.count = std::min(sample.classes - 1, count);

  const auto fit_to = [&](const Sample& rows, const Spec& own) {
    return fit_kernel(rows, map, choose_landmarks(rows, count, callbacks), own,
                      tunes_shrinkage ? choice.ridge : 0);
  };
  KernelFit f = fit_to(*distinct, linear);
  if (f.needs_refits) {
    temper_by_refits(f.solution, *distinct, [&](const Sample& rows) {
      return fit_to(rows, linear.uncalibrated()).solution;
    });
  }
  trained.solution = std::move(f.solution);
  return trained;
}

}  // namespace fisherlda
