#include "smoothing.hpp"

#include "cholesky.hpp"
#include "memory.hpp"
#include "moments.hpp"
#include "parallel.hpp"
#include "whitener.hpp"

namespace fisherlda {
namespace {

// The regression of the K - 1 orthonormal class scores on the standardised basis.
class ScoreRegression {
 public:
  ScoreRegression(const Statistics& s, const Matrix& roughness)
      : n_(std::max(s.counts.sum(), s.rows)), responses_(double(s.present_classes() - 1)) {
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

  bool penalised() const { return !entries_.empty(); }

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

}  // namespace

Covariance penalised_covariance(const Statistics& s, const Matrix& roughness, double smoothing) {
  require(roughness.rows() == s.features(), "The basis does not match the statistics.");
  return Covariance::of(share(*s.within_scatter() / s.counts.sum() + smoothing * roughness));
}

double choose_smoothing(const Statistics& s, const Matrix& roughness) {
  require(roughness.rows() == s.features(), "The basis does not match the statistics.");
  require_square_memory(12, s.features());
  const ScoreRegression regression(s, roughness);
  if (!regression.penalised()) return 0;

  // Powers of ten from nearly linear downwards, then the half-steps beside the best of them.
  std::vector<double> candidates = {1e3, 1e2, 1e1, 1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6};
  double best = candidates[0], least = kInfinity;
  for (int round = 0; round < 2; ++round) {
    std::vector<double> errors(candidates.size());
    const auto measure = [&](Index i) { errors[i] = regression.error(candidates[i]); };
    if (s.features() <= 1024) {
      parallel_for(Index(errors.size()), measure);
    } else {  // one at a time, to bound the memory; each uses the threads itself
      for (Index i = 0; i < Index(errors.size()); ++i) measure(i);
    }
    for (std::size_t i = 0; i < errors.size(); ++i) {
      if (!(errors[i] < least * (1 - 1e-5))) continue;  // a tie goes to the earlier
      least = errors[i];
      best = candidates[i];
    }
    candidates = {best * std::sqrt(10.0), best / std::sqrt(10.0)};
  }
  return best;
}

}  // namespace fisherlda
