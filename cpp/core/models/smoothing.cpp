#include "core/models/smoothing.hpp"

#include "core/algebra/cholesky.hpp"
#include "core/covariance/whitener.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

// Regression rewards steps that a classifier does not need, which does harm when rows are few.
// Up to this many the classifier itself is cross-validated.
constexpr double kFewRows = 2500;

// The regression of the K - 1 orthonormal class scores on the standardised basis.
class ScoreRegression {
 public:
  ScoreRegression(const Statistics& s, const Matrix& roughness)
      : n_(s.effective_rows()), responses_(double(s.present_classes() - 1)) {
    const Vector shares = s.counts / s.counts.sum();
    cross_ = shares.cwiseSqrt().asDiagonal() * s.centred_means(s.centre(shares));
    const Matrix total = *s.within_scatter() / s.counts.sum() + cross_product(cross_);
    const Vector units = column_units(total.diagonal().transpose(), s);
    total_ = rescaled(total, units);
    roughness_ = rescaled(roughness, units);
    cross_ *= units.asDiagonal();
    for (Index i = 0; i < roughness.rows(); ++i) {
      for (Index j = 0; j <= i; ++j) {
        if (roughness_(i, j) != 0) entries_.emplace_back(i, j);
      }
    }
  }

  // With A = inv(total + smoothing roughness), the fit has tr(A total) degrees of freedom.
  double error(double smoothing) const {
    const Cholesky factor(total_ + smoothing * roughness_, rounding_variance(total_.rows()));
    const Matrix root = factor.whiten(identity(total_.rows()));  // A = root root'
    const Matrix fitted = product(cross_, root);
    const Matrix coefficients = product_nt(root, fitted);
    const double freedom = double(factor.rank()) - smoothing * penalty(root);
    const double residual = responses_ - fitted.squaredNorm() - smoothing * penalty(coefficients);
    const double left = 1 - (1 + kCost * freedom) / n_;
    return left > 0 ? std::max(residual, 1e-6) / (left * left) : kInfinity;
  }

 private:
  // Each degree of freedom is charged twice, as in BRUTO, because plain GCV smooths too little.
  static constexpr double kCost = 2;

  // tr(m' roughness m), using its sparsity.
  double penalty(const Matrix& m) const {
    double sum = 0;
    for (const auto& [i, j] : entries_)
      sum += (i == j ? 1 : 2) * roughness_(i, j) * m.row(i).dot(m.row(j));
    return sum;
  }

  double n_, responses_;
  Matrix cross_, total_, roughness_;
  std::vector<std::pair<Index, Index>> entries_;
};

// Calls measure(i) for each candidate: side by side, or one at a time where that bounds the memory.
template <class Measure>
void for_candidates(Index count, Index features, const Measure& measure) {
  if (features <= 1024) return parallel_for(count, measure);
  for (Index i = 0; i < count; ++i) measure(i);
}

// Powers of ten from nearly linear downwards, then the half-steps beside the best of them.
double by_generalised_cross_validation(const Statistics& s, const Matrix& roughness) {
  const ScoreRegression regression(s, roughness);
  std::vector<double> candidates = {1e3, 1e2, 1e1, 1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6};
  double best = candidates[0], least = kInfinity;
  for (int round = 0; round < 2; ++round) {
    std::vector<double> errors(candidates.size());
    for_candidates(Index(errors.size()), s.features(),
                   [&](Index i) { errors[i] = regression.error(candidates[i]); });
    for (std::size_t i = 0; i < errors.size(); ++i) {
      if (!(errors[i] < least * (1 - 1e-5))) continue;  // a tie goes to the earlier
      least = errors[i];
      best = candidates[i];
    }
    candidates = {best * std::sqrt(10.0), best / std::sqrt(10.0)};
  }
  return best;
}

// Each row's Brier score once it is taken out of its class's mean and, by Sherman and Morrison's
// formula, out of the covariance. A heavier row stands for copies, of which one is taken out.
Vector held_out_losses(const Sample& sample, const Statistics& s, const Matrix& residuals,
                       const Covariance& covariance) {
  const Whitener whitener(s, covariance, 1e-4);
  const Matrix e = whitener.whiten(residuals);
  const Matrix means = whitener.whiten(s.centred_means(s.centre(s.counts)));
  const Matrix overlaps = product_nt(e, means), products = gram(means);
  const Vector log_counts = s.counts.array().log();
  Vector losses = Vector::Zero(e.rows()), scores(s.classes());
  for (Index i = 0; i < e.rows(); ++i) {
    const Label c = sample.label(i);
    const double taken = std::min(sample.weight(i), 1.0), square = e.row(i).squaredNorm();
    if (s.counts[c] <= taken) continue;
    const double stretch = s.counts[c] / (s.counts[c] - taken);
    const double beta = taken * stretch / s.counts.sum();
    const double gain = beta / std::max(1 - beta * square, 1e-6);
    for (Index k = 0; k < s.classes(); ++k) {
      const double lean = k == c ? (stretch - 1) * square : overlaps(i, c) - overlaps(i, k);
      const double apart =
          k == c ? (stretch - 1) * lean : products(c, c) - 2 * products(c, k) + products(k, k);
      scores[k] =
          log_counts[k] - (square + 2 * lean + apart + gain * std::pow(square + lean, 2)) / 2;
    }
    scores = (scores.array() - scores.maxCoeff()).exp();
    losses[i] = (scores / scores.sum() - Vector::Unit(s.classes(), c)).squaredNorm();
  }
  return losses;
}

// The smoothest candidate whose loss is within one standard error of the least.
double by_leaving_one_out(const Sample& sample, const Statistics& s, const Matrix& roughness) {
  const auto candidate = [](Index i) { return std::pow(10.0, 3 - 0.5 * double(i)); };
  Matrix residuals = sample.rows.copy({0, sample.rows.count}), losses(17, residuals.rows());
  Vector shares(residuals.rows());
  for (Index i = 0; i < residuals.rows(); ++i) {
    residuals.row(i) -= s.means.row(sample.label(i));
    shares[i] = sample.weight(i) / s.counts.sum();
  }
  for_candidates(losses.rows(), s.features(), [&](Index i) {
    losses.row(i) =
        held_out_losses(sample, s, residuals, penalised_covariance(s, roughness, candidate(i)));
  });
  Index best;
  product_nt(losses, shares).col(0).minCoeff(&best);
  for (Index i = 0; i < best; ++i) {
    const Vector excess = losses.row(i) - losses.row(best);
    const double mean = excess.dot(shares);
    const double variance = (excess.array() - mean).square().matrix().dot(shares);
    if (mean <= std::sqrt(variance / s.effective_rows()) + 1e-6) return candidate(i);
  }
  return candidate(best);
}

}  // namespace

Covariance penalised_covariance(const Statistics& s, const Matrix& roughness, double smoothing) {
  require(roughness.rows() == s.features(), "The basis does not match the statistics.");
  return Covariance::of(share(*s.within_scatter() / s.counts.sum() + smoothing * roughness));
}

double choose_smoothing(const Sample& sample, const Statistics& s, const Matrix& roughness) {
  require(roughness.rows() == s.features() && sample.rows.width == s.features() &&
              sample.classes == s.classes(),
          "The basis does not match the statistics.");
  require_square_memory(12, s.features());
  if (roughness.isZero(0)) return 0;
  return s.effective_rows() <= kFewRows ? by_leaving_one_out(sample, s, roughness)
                                        : by_generalised_cross_validation(s, roughness);
}

}  // namespace fisherlda
