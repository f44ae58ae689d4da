// Estimates of how far to shrink a covariance, on standardised columns.
#pragma once

#include "core/rows/sample.hpp"
#include "core/statistics/statistics.hpp"

namespace fisherlda {

// Chen, Wiesel, Eldar and Hero's oracle approximating shrinkage, for a sample of this size.
// `energy` is the sum of the squared correlations of the d columns that vary.
double oas_intensity(double energy, Index d, double size);

// Ledoit and Wolf's estimate for each class: C_k becomes (1 - a_k) C_k + a_k diag(targets_k).
struct LedoitWolf {
  LedoitWolf(const Statistics& s, const Sample* sample);

  // The identity of the standardised columns, times their mean variance, in the columns' units.
  // As in scikit-learn, a column that does not vary has a scale of one.
  static Vector target(const Vector& variances);

  // From the sum of a class's squared correlations, and the mean fourth power of the length of its
  // standardised residuals. `inverse_std` mark the columns that vary.
  static double intensity(double energy, double fourth_moment, const Vector& inverse_std,
                          double size);

  Vector intensities;
  Matrix targets;
};

// The weighted sum, by class, of the fourth power of the standardised residual's length.
Vector fourth_moments(const Sample& sample, const Matrix& means, const Matrix& inverse_std);

}  // namespace fisherlda
