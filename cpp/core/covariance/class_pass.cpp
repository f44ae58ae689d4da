#include "core/covariance/class_pass.hpp"

#include "core/algebra/linalg.hpp"
#include "core/algebra/moments.hpp"
#include "core/covariance/rank_rule.hpp"
#include "core/covariance/shrinkage.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/plans.hpp"
#include "core/machine/simd.hpp"
#include "core/statistics/accumulate.hpp"
#include "core/statistics/fill_values.hpp"
#include "core/statistics/single_precision.hpp"

namespace fisherlda {
namespace {

// float32 holds the squares of spreads in this range.
constexpr double kLeastSquare = 1e-24, kMostSquare = 1e30;
// Weak directions are recomputed in float64 in Sw, but not in the shrunk sum. Less shrinkage than
// this would let their float32 errors show in the probabilities.
constexpr double kLeastForMixed = 1e-3;

// Lower triangles of the sums over some classes: of their scatters, and of what shrinkage leaves.
struct Totals {
  explicit Totals(Index d) : plain(zeros(d, d)), shrunk(zeros(d, d)), ridge(Vector::Zero(d)) {}

  Matrix plain, shrunk;
  Vector ridge;
  bool fits_single = true;
};

// From sums about the first row, so that it is exact for a constant.
Vector mean_of(const Sample& own, double weight) {
  const Index d = own.rows.width, height = 16;
  Matrix x(height, simd::padded(d));
  const Vector origin = own.rows.copy({0, 1});
  Vector sum = Vector::Zero(d);
  for (Index first = 0; first < own.rows.count; first += height) {
    const Index count = std::min(height, own.rows.count - first);
    own.rows.read({first, first + count}, {0, d}, x.data(), x.cols());
    for (Index i = 0; i < count; ++i) sum += own.weight(first + i) * (x.row(i).head(d) - origin);
  }
  if (!sum.allFinite()) own.rows.reject();
  return origin + sum / weight;
}

// A class's scatter, as a lower triangle, and what Ledoit and Wolf make of it.
struct ClassScatter {
  Matrix lower;
  double amount = 0;
  Vector ridge;
  bool fits_single = true;
};

template <class T>
ClassScatter class_scatter(const Sample& own, Statistics& s, Index k) {
  const Index d = s.features();
  s.means.row(k) = mean_of(own, s.counts[k]);
  const Matrix shift = padded_rows(s.means.row(k));
  Matrix lower = std::move(moments<T>(own, shift, false).products[0]);
  const Vector variances = lower.diagonal().head(d).transpose() / s.counts[k];
  if (!variances.allFinite() && std::is_same_v<T, double>) own.rows.reject();
  const bool fits_single = (variances.array() < kMostSquare &&
                            (variances.array() > kLeastSquare || variances.array() == 0))
                               .all();

  const Vector inverse_std = class_inverse_std(variances, s, k),
               scales = inverse_std / std::sqrt(s.counts[k]);
  double energy = double((inverse_std.array() > 0).count());
  for (Index i = 1; i < d; ++i)
    energy += 2 * (scales[i] * lower.row(i).head(i).cwiseProduct(scales.head(i))).squaredNorm();
  const double amount = LedoitWolf::intensity(
      energy, fourth_moments(own, s.means.row(k), inverse_std)[0] / s.counts[k], inverse_std,
      s.size(k));
  const Vector target = LedoitWolf::target((inverse_std.array() > 0).select(variances, 0.0));
  return {std::move(lower), amount, s.counts[k] * amount * target, fits_single};
}

// A wave of classes is gathered at once, and then added in order, so its size changes no sum.
template <class T>
Totals add_classes(const Sample& sample, Statistics& s, Vector& amounts) {
  const Index d = s.features(), threads = available_threads();
  const Index wave = std::clamp<Index>((1 << 25) / (d * d), 1, 2 * threads);
  require_square_memory(double(wave) + 5, d);
  const std::vector<Indices> members = sample.members();
  const Indices present = s.present();
  Totals totals(d);
  std::vector<ClassScatter> found(wave);
  for (Index w = 0; w * wave < Index(present.size()); ++w) {
    const Span some = piece(w, wave, Index(present.size()));
    const Index* const classes = &present[some.begin];
    parallel_jobs(some.size(), [&](Index c) {
      found[c] = {};
      const Subsample own(sample, members[classes[c]]);
      found[c] = class_scatter<T>({own->rows, nullptr, own->weights}, s, classes[c]);
    });
    parallel_rows(d, d * some.size(), [&](Span rows) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        for (Index c = 0; c < some.size(); ++c) {
          const auto own = found[c].lower.row(i).head(i + 1);
          totals.plain.row(i).head(i + 1) += own;
          totals.shrunk.row(i).head(i + 1) += (1 - found[c].amount) * own;
        }
      }
    });
    for (Index c = 0; c < some.size(); ++c) {
      amounts[classes[c]] = found[c].amount;
      totals.ridge += found[c].ridge;
      totals.fits_single &= found[c].fits_single;
    }
  }
  s.scatters = {Scatter::of_matrix(mirrored(std::move(totals.plain), d))};
  return totals;
}

}  // namespace

std::pair<Statistics, Covariance> ledoit_wolf_pass(const Sample& all, const CovarianceRule& rule) {
  note_taken(Path::class_pass);
  const Subsample present = Subsample::nonzero_weight(all);
  const Sample& sample = *present;
  Statistics s;
  s.counts = sample.counts();
  s.means = zeros(sample.classes, sample.rows.width);
  describe_rows(sample, s);

  Vector amounts = Vector::Zero(sample.classes);
  std::optional<Totals> totals;
  if (plan_float32_products(sample)) {
    totals = add_classes<float>(sample, s, amounts);
    const bool settled =
        totals->fits_single && accept_single(s, Vector(s.scatters[0].diagonal()), sample) &&
        (s.arithmetic == Arithmetic::float32 || amounts.dot(s.shares()) >= kLeastForMixed);
    if (!settled) {
      totals.reset();
      s.arithmetic = Arithmetic::float64;
    }
  }
  if (!totals) totals = add_classes<double>(sample, s, amounts);
  if (!far_rows(s, sample).empty()) s = accumulate(sample);  // which notes them, or refuses

  const double weight = 1 / rule.divisor(s.counts.sum(), s.size(), s.present_classes());
  Covariance c(
      Scatter::of_matrix(mirrored(std::move(totals->shrunk), s.features())).scaled(weight));
  c.ridge = weight * totals->ridge;
  c.weights = weight * (1 - amounts.array());
  c.shrinkage = amounts;
  if (rule.ridge > 0) c.blend(rule.ridge, Vector::Ones(s.features()));
  return {std::move(s), std::move(c)};
}

}  // namespace fisherlda
