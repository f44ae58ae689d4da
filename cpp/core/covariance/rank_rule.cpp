#include "core/covariance/rank_rule.hpp"

#include "core/machine/memory.hpp"
#include "core/statistics/fill_values.hpp"

namespace fisherlda {
namespace {

// A spread no larger than this share of the mean is rounding, and the column is constant. Real
// float32 data comes within a few steps of its last bit, so it gets no such allowance.
constexpr double kRoundingSpread = 16 * kEpsilon, kFloat32Spread = 0.75 * kSingleEpsilon;

// A variance below kNearUnderflow may have lost its digits to underflow. That cannot be so in a
// column whose values exceed kSafeValue, where any real difference has a larger square.
constexpr double kNearUnderflow = 1e-280, kSafeValue = 1e-120;

// A column that was computed in float32 has several roundings in it.
constexpr double kRoundingsInAColumn = 8;

// Weak directions are judged together, unless their variances are this far apart.
constexpr double kBandGap = 1e3;
// Means must differ with p < exp(-this), and by enough to matter: a fall of 1% in Wilks's lambda.
constexpr double kMinusLogLevel = 14, kLeastGain = 0.01;
// Means this many of its standard deviations apart make a direction flat, not merely weak.
constexpr double kFlatSeparation = 1e4;

// The second smallest mean of each column: a spread that two classes can resolve may tell them
// apart, though another holds a fill value such as 1e20.
Vector magnitudes(const Statistics& s) {
  Vector smallest = Vector::Constant(s.features(), kInfinity);
  const Vector size =
      reduce_columns(s.classes(), s.features(), kInfinity, [&](auto second, Index k, Span j) {
        if (s.counts[k] == 0) return;
        const auto own = s.means.row(k).segment(j.begin, j.size()).cwiseAbs();
        auto first = smallest.segment(j.begin, j.size());
        second = second.cwiseMin(first.cwiseMax(own));
        first = first.cwiseMin(own);
      });
  return s.present_classes() < 2 ? smallest : size;
}

// The variance that rounding the input to float32 can give each standardised column.
Vector input_noise(const Statistics& s, const Vector& inverse_std) {
  const Vector steps = kSingleEpsilon * (magnitudes(s).cwiseProduct(inverse_std).array() + 1);
  return kRoundingsInAColumn / 12 * steps.array().square() * s.from_float32.array() *
         (inverse_std.array() > 0).cast<double>();
}

// How many pivots there are up to the last strong one: above `threshold`, and not explained by
// rounding the input to float32. `noise` is that rounding's variance in each column, and only
// pivots up to `noise_limit` are tested against it.
Index strong_pivots(const Cholesky& factor, double threshold, const Vector& noise,
                    double noise_limit) {
  Index strong = factor.rank();
  while (strong > 0 && factor.pivot(strong - 1) <= threshold) --strong;
  Index first = strong;
  while (first > 0 && factor.pivot(first - 1) <= noise_limit) --first;
  if (first == strong) return strong;
  Matrix unit_rows = zeros(strong - first, factor.rank());
  unit_rows.middleCols(first, strong - first).diagonal().setOnes();
  const Matrix noise_shares =
      product_nt(Matrix(factor.directions(std::move(unit_rows)).cwiseAbs2()), noise);
  while (strong > first && noise_shares(strong - 1 - first, 0) >= 1) --strong;
  return strong;
}

// Minus the logarithm of Wilks's lambda in these directions; NaN if rounding hides it.
double separation(MatrixIn means) {
  Matrix square = means.rows() < means.cols() ? gram(means) : cross_product(means);
  square.diagonal().array() += 1;
  const Cholesky factor(std::move(square), 0.5, false);
  return factor.rank() == std::min(means.rows(), means.cols()) ? factor.log_determinant() : kNaN;
}

// How many pivots to keep, given that the first `strong` are kept. The weak ones after those are
// cut into bands of like size, and kept up to the last band that adds to the separation of the
// means. The test is Bartlett's chi-square, with Laurent and Massart's bound on its tail.
Index separating_pivots(const Cholesky& factor, Index strong, const Statistics& s,
                        const Vector& inverse_std) {
  const Vector shares = s.shares();
  const Matrix means =
      factor.whiten(Matrix(shares.cwiseSqrt().asDiagonal() * s.centred_means(s.centre(shares)) *
                           inverse_std.asDiagonal()));
  const double classes = double(s.present_classes());
  Index kept = strong;
  double before = separation(means.leftCols(strong));
  for (Index first = strong, end; first < factor.rank(); first = end) {
    double least = factor.pivot(first);
    for (end = first + 1; end < factor.rank() && factor.pivot(end) * kBandGap > least; ++end) {
      least = std::min(least, factor.pivot(end));
    }
    if (means.middleCols(first, end - first).cwiseAbs().maxCoeff() > kFlatSeparation) break;
    const double after = separation(means.leftCols(end)), gain = after - before;
    const double width = double(end - first), freedom = width * (classes - 1);
    const double chi_square = (s.size() - 1 - double(first) - (width + classes) / 2) * gain;
    if (gain > kLeastGain &&
        chi_square > freedom + 2 * std::sqrt(freedom * kMinusLogLevel) + 2 * kMinusLogLevel)
      kept = end;
    before = after;
  }
  return kept;
}

}  // namespace

Vector inverse_std_about(const Vector& variances, const Vector& means, const Vector& from_float32) {
  Vector inverse_std(variances.size());
  for (Index j = 0; j < inverse_std.size(); ++j) {
    const double spread = std::sqrt(std::max(variances[j], 0.0));
    const double rounding =
        from_float32.size() > 0 && from_float32[j] > 0 ? kFloat32Spread : kRoundingSpread;
    inverse_std[j] = spread > rounding * std::abs(means[j]) ? 1 / spread : 0;
  }
  return inverse_std;
}

Vector column_inverse_std(const Vector& variances, const Statistics& s) {
  const Vector sizes = magnitudes(s);
  Vector inverse_std = inverse_std_about(variances, sizes, {});
  if (s.from_float32.size() == 0 ||
      (inverse_std.cwiseProduct(sizes).array() * kFloat32Spread < 1).all())
    return inverse_std;
  // A last bit that flickers is noise only if the class means agree as closely.
  const Vector apart = s.centred_means(s.median_mean()).cwiseAbs2().colwise().maxCoeff();
  return (inverse_std_about(variances + apart, sizes, s.from_float32).array() > 0)
      .select(inverse_std, 0.0);
}

Vector class_inverse_std(const Vector& variances, const Statistics& s, Index k) {
  return inverse_std_about(variances, s.means.row(k), s.from_float32);
}

void require_representable(const Statistics& s, const Vector& variances) {
  const double weight = std::min(s.counts.sum(), 1.0);
  if (variances.minCoeff() * weight >= kNearUnderflow || !s.counts.any()) return;
  const Indices present = s.present();
  const auto first = s.means.row(present[0]);
  // The largest mean, where the means differ.
  const Vector sizes =
      reduce_columns(Index(present.size()), s.features(), 0, [&](auto size, Index i, Span j) {
        const auto own = s.means.row(present[i]).segment(j.begin, j.size()).array();
        const auto other = first.segment(j.begin, j.size()).array();
        size = (own != other).select(size.array().max(own.abs()).max(other.abs()), size);
      });
  for (Index j = 0; j < s.features(); ++j) {
    if (variances[j] * weight >= kNearUnderflow || sizes[j] == 0 ||
        sizes[j] * std::sqrt(weight) > kSafeValue)
      continue;
    throw std::invalid_argument(
        "The values in column " + std::to_string(j) +
        " of X, or their weights, are too small: their squares underflow float64. Rescale them.");
  }
}

RankRule::RankRule(const Covariance& c, const Vector& inverse_std, double tol) {
  const auto varies = inverse_std.array() > 0;
  regularised = varies.any() && (c.ridge.array() > 0 || !varies).all();
  floor = std::max(tol * tol, rounding_variance(inverse_std.size()));
  threshold = regularised ? rounding_variance(inverse_std.size()) : floor;
  lenient = !regularised && tol <= kDefaultTol;
}

RankedFactor ranked_factor(const Covariance& c, const Statistics& s, const Vector& inverse_std,
                           const RankRule& rule) {
  const Vector noise =
      s.from_float32.size() > 0 && !rule.regularised ? input_noise(s, inverse_std) : Vector();
  const double noise_limit = std::min(noise.sum() * double(inverse_std.size()), kMostUnexplained);
  const double limit = std::max(rule.threshold, noise_limit);
  RankedFactor ranked{Cholesky(c.dense(inverse_std),
                               rule.lenient ? least_variance(s) : rule.threshold, true, limit)};
  Cholesky& factor = ranked.factor;
  Index rank = strong_pivots(factor, rule.threshold, noise, noise_limit);
  if (rank < factor.rank() && rule.lenient) {
    // Beside a fill value every ordinary direction is weak, and is known to be real.
    const bool swamped = !swamped_columns(s, c.scatter, 1).empty();
    rank = swamped ? factor.rank() : separating_pivots(factor, rank, s, inverse_std);
  }
  for (Index j = rank; j < factor.rank(); ++j) {
    ranked.dropped_spread = std::max(ranked.dropped_spread, std::sqrt(factor.pivot(j)));
  }
  factor.truncate(rank);
  ranked.headroom = factor.smallest_pivot() / std::max({rule.floor, kDefaultTol * kDefaultTol,
                                                        std::min(noise.sum(), noise_limit)});
  return ranked;
}

}  // namespace fisherlda
