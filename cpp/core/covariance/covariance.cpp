#include "core/covariance/covariance.hpp"

namespace fisherlda {
namespace {

bool is_short_of(double freedom, Index to_a_feature, Index features) {
  constexpr double kKishRounding = 1e-9;
  return freedom * (1 + kKishRounding) < double(std::max(features, to_a_feature * (features - 2)));
}

}  // namespace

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

// The textbook estimate needs d degrees of freedom to exist, and comes within half a point of a
// tuned one at about 10 d. The tables of textbooks, with a few features, reach the line with few
// rows.
bool CovarianceRule::tunes_pooled(double freedom, Index features) const {
  return may_tune() && (shrinkage == Shrinkage::tuned || is_short_of(freedom, 10, features));
}

bool CovarianceRule::tunes_classes(double freedom, Index features) const {
  return may_tune() && (shrinkage == Shrinkage::tuned || is_short_of(freedom, 5, features));
}

double CovarianceRule::divisor(double count, double size, Index means) const {
  if (!unbiased) return count;
  require(size > double(means),
          "The unbiased covariance needs more rows than class means are fitted to them.");
  return (size - double(means)) * (count / size);
}

}  // namespace fisherlda
