// Covariance models: which scatters a discriminant pools, and how it regularises them.
#pragma once

#include "core/rows/rows.hpp"
#include "core/statistics/statistics.hpp"

namespace fisherlda {

// scale * base + diag(ridge), or base' diag(scale * weights) base + diag(ridge) when factored.
struct Covariance {
  SharedMatrix base;
  bool factored = false;
  Vector weights;
  double scale = 1;
  Vector ridge;

  static Covariance of(SharedMatrix matrix, double scale = 1);

  Index features() const { return base->cols(); }
  Vector variances() const;
  Matrix dense() const;
  // diag(units) C diag(units)
  Matrix dense(const Vector& units) const;
  // Z Z' for the rows Z of the factor, weighted and multiplied by diag(units).
  Matrix row_products(const Vector& units) const;

  // Becomes (1 - amount) C + amount diag(target).
  void blend(double amount, const Vector& target);
};

enum class Shrinkage { fixed, oas, ledoit_wolf };

// Applied in this order: the divisor, pooling, shrinkage, the ridge.
struct Regularisation {
  bool unbiased = false;
  double pooling = 0;
  Shrinkage shrinkage = Shrinkage::fixed;
  double intensity = 0;  // of fixed shrinkage
  double ridge = 0;

  bool ridged() const { return intensity > 0 || ridge > 0; }

  // The divisor of a scatter of total weight `count` about `means` means.
  double divisor(double count, Index means) const;
};

// The sum over classes of weights[k] times the class's scatter. Where the statistics cannot give
// that, it takes another pass over `sample`.
Covariance weighted_scatter(const Statistics& s, const Vector& weights, const Sample* sample);

// The covariance that LDA shares among classes: the sum of shares[k] C_k, regularised.
Covariance pooled_covariance(const Statistics& s, const Vector& shares, const Regularisation& how,
                             const Sample* sample);

// QDA's covariance of each class, regularised.
std::vector<Covariance> class_covariances(const Statistics& s, const Regularisation& how,
                                          const Sample* sample);

}  // namespace fisherlda
