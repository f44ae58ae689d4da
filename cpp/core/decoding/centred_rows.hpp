// What tuned fits to some rows have in common under any labels.
#pragma once

#include <optional>

#include "core/algebra/eigensolver.hpp"

namespace fisherlda {

// Squares between this and its inverse are far from underflow and overflow.
constexpr double kLeastSquares = 1e-200;

struct CentredRows {
  // Nothing where there may be copies or fill values, or squares near the limits of float64.
  static std::optional<CentredRows> of(Matrix rows);

  bool is_wide() const { return x.rows() < x.cols(); }

  // Sets `axes` to the eigenpairs of x'x, if x is clearly of the highest rank that it could have.
  // That is worth its cost only for many labellings.
  void find_axes();

  Matrix x;              // less their mean
  Vector mean, squares;  // the latter are summed over x
  Matrix products;       // x'x, or if it is wide x x'
  Matrix transposed;     // of x, if it is wide
  std::optional<Spectrum> axes;
};

}  // namespace fisherlda
