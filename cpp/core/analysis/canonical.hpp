// The numbers of a classical discriminant analysis, from the statistics alone.
#pragma once

#include "core/train/fit.hpp"

namespace fisherlda {

struct Canonical {
  Vector within, between;  // each feature's sums of squares; both zero for a constant

  // Of the unshrunk statistics, with the classes weighed by their counts. `rank` is zero if there
  // are too few rows for that, and negative if a direction without spread separates the classes.
  Index rank = 0;
  Vector test_eigenvalues;
  Vector partial_wilks;  // the lambda of all the features over that without each; NaN if redundant

  // LDA's axes, one to a row: those same ones, or a regularised model's own.
  bool classical = false;
  Matrix axes, structure, centroids;
  Vector constants, eigenvalues, correlations;
  Matrix functions;  // Fisher's classification functions, with the constant last
};

// `solution` is that of `spec` on `s`.
Canonical canonical_analysis(const Statistics& s, const Spec& spec, const Solution& solution,
                             bool regularised);

}  // namespace fisherlda
