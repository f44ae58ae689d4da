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

  template <class Self, class Visit>
  static void fields(Self& c, const Visit& visit) {
    visit("within", c.within);
    visit("between", c.between);
    visit("rank", c.rank);
    visit("test_eigenvalues", c.test_eigenvalues);
    visit("partial_wilks", c.partial_wilks);
    visit("classical", c.classical);
    visit("axes", c.axes);
    visit("structure", c.structure);
    visit("centroids", c.centroids);
    visit("constants", c.constants);
    visit("eigenvalues", c.eigenvalues);
    visit("correlations", c.correlations);
    visit("functions", c.functions);
  }
};

// `solution` is a fresh fit of `spec` to `s`.
Canonical canonical_analysis(const Statistics& s, const Spec& spec, const Model& solution,
                             bool regularised);

}  // namespace fisherlda
