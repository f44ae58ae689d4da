#include "core/covariance/shrinkage.hpp"

#include "core/covariance/rank_rule.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/simd.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {
namespace {

// A smaller excess of the fourth moment, as in a class of two rows, is rounding.
constexpr double kNoExcess = 1e-12;

Scatter own_covariance(const Statistics& s, Index k, const Sample& sample,
                       const std::vector<Indices>& members) {
  if (s.per_class) return s.scatters[k].scaled(1 / s.counts[k]);
  const Subsample own(sample, members[k]);
  return accumulate({own->rows, nullptr, own->weights}).scatters[0].scaled(1 / s.counts[k]);
}

// A residual's squared length is that of a row of zeros, corrected at its stored cells.
Vector sparse_fourth_moments(const Sample& sample, const SparseRows& x, const Matrix& means,
                             const Matrix& inverse_std) {
  const Vector of_zero = means.cwiseProduct(inverse_std).rowwise().squaredNorm().transpose();
  Vector sums = Vector::Zero(sample.classes);
  for (Index i = 0; i < sample.rows.count; ++i) {
    const Index k = sample.label(i), row = sample.rows.number(i);
    double square = of_zero[k];
    for (Index c = x.starts[row]; c < x.starts[row + 1]; ++c) {
      const Index j = x.columns[c];
      square +=
          inverse_std(k, j) * inverse_std(k, j) * x.values[c] * (x.values[c] - 2 * means(k, j));
    }
    if (sample.weight(i) > 0) sums[k] += sample.weight(i) * square * square;
  }
  return sums;
}

}  // namespace

Vector fourth_moments(const Sample& sample, const Matrix& means, const Matrix& inverse_std) {
  // That correction subtracts, which is safe while no mean is more than this many spreads from
  // zero.
  constexpr double kFarthest = 1e3;
  if (sample.rows.sparse() && means.cwiseProduct(inverse_std).cwiseAbs().maxCoeff() < kFarthest)
    return sparse_fourth_moments(sample, *sample.rows.sparse(), means, inverse_std);
  const Index n = sample.rows.count, d = sample.rows.width;
  const Index block_rows = round_up(ceil_div(1 << 12, d), d > 1 << 12 ? 1 : 8);
  const Index step = std::max(16 * block_rows, ceil_div(n, 64));
  Matrix parts = zeros(ceil_div(n, step), sample.classes);
  parallel_for(parts.rows(), [&](Index part) {
    const Span rows = piece(part, step, n);
    Matrix block(block_rows, simd::padded(d));
    Vector sums = Vector::Zero(sample.classes);
    for (Index first = rows.begin; first < rows.end; first += block_rows) {
      checkpoint();
      const Index last = std::min(first + block_rows, rows.end);
      sample.rows.read({first, last}, {0, d}, block.data(), block.cols());
      for (Index i = first; i < last; ++i) {
        const Label k = sample.label(i);
        const double square = (block.row(i - first).head(d) - means.row(k))
                                  .cwiseProduct(inverse_std.row(k))
                                  .squaredNorm();
        if (sample.weight(i) > 0) sums[k] += sample.weight(i) * square * square;
      }
    }
    parts.row(part) = sums;
  });
  return parts.colwise().sum();
}

double oas_intensity(double energy, Index d, double size) {
  if (d == 0) return 1;
  const double mean_square = energy / (double(d) * double(d));
  const double denominator = (size + 1) * (mean_square - 1 / double(d));
  return denominator > 0 ? std::min((mean_square + 1) / denominator, 1.0) : 1.0;
}

Vector LedoitWolf::target(const Vector& variances) {
  const auto varies = variances.array() > 0;
  return varies.select(variances, 1.0) * (double(varies.count()) / double(variances.size()));
}

LedoitWolf::LedoitWolf(const Statistics& s, const Sample* sample)
    : intensities(Vector::Zero(s.classes())), targets(zeros(s.classes(), s.features())) {
  require(sample, "Ledoit-Wolf shrinkage needs the rows.");
  const auto members = s.per_class ? std::vector<Indices>() : sample->members();
  Matrix inverse_std = zeros(s.classes(), s.features());
  Vector energies = Vector::Zero(s.classes());
  parallel_for(s.classes(), [&](Index k) {
    if (s.counts[k] == 0) return;
    const Scatter c = own_covariance(s, k, *sample, members);
    inverse_std.row(k) = class_inverse_std(c.diagonal(), s, k);
    targets.row(k) = target((inverse_std.row(k).array() > 0).select(c.diagonal(), 0.0));
    energies[k] = c.squared_norm(inverse_std.row(k));  // of the correlations
  });
  const Vector fourth = fourth_moments(*sample, s.means, inverse_std);
  for (Index k = 0; k < s.classes(); ++k) {
    if (s.counts[k] > 0)
      intensities[k] =
          intensity(energies[k], fourth[k] / s.counts[k], inverse_std.row(k), s.size(k));
  }
}

double LedoitWolf::intensity(double energy, double fourth_moment, const Vector& inverse_std,
                             double size) {
  const double trace = double((inverse_std.array() > 0).count());
  const double distance = energy - trace * trace / double(inverse_std.size()),
               excess = fourth_moment - energy;
  return distance > 0 && excess > kNoExcess * energy ? std::min(excess / size / distance, 1.0) : 0;
}

}  // namespace fisherlda
