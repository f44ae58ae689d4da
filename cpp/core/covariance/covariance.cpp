#include "core/covariance/covariance.hpp"

namespace fisherlda {

Matrix Covariance::dense() const { return dense(Vector::Ones(features())); }

Matrix Covariance::dense(const Vector& inverse_std) const {
  Matrix m = scatter.dense(inverse_std);
  m.diagonal() += ridge.cwiseProduct(inverse_std).cwiseProduct(inverse_std).transpose();
  return m;
}

void Covariance::blend(double amount, const Vector& target) {
  scatter = scatter.scaled(1 - amount);
  weights *= 1 - amount;
  own_weight *= 1 - amount;
  ridge = (1 - amount) * ridge + amount * target;
  ridge_products = nullptr;
}

// The textbook estimate needs d degrees of freedom to exist, and about twice that to classify well.
// The small tables of textbooks, with up to ten features, keep it whenever it exists.
Shrinkage CovarianceRule::shrinkage_for(double size, Index classes, Index features) const {
  if (shrinkage != Shrinkage::automatic) return shrinkage;
  const Index needed = classes + features + std::max<Index>(features - 10, 0);
  constexpr double kKishRounding = 1e-12;
  return size * (1 + kKishRounding) < double(needed) ? Shrinkage::tuned : Shrinkage::fixed;
}

double CovarianceRule::divisor(double count, double size, Index means) const {
  if (!unbiased) return count;
  require(size > double(means),
          "The unbiased covariance needs more rows than class means are fitted to them.");
  return (size - double(means)) * (count / size);
}

}  // namespace fisherlda
