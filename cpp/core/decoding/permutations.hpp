// LDA's held-out scores under many labellings of the same rows, from one decomposition.
//
// The total scatter T does not depend on the labels, and Sw = T - M'N M for the class means M and
// counts N. With no or fixed shrinkage the covariance is k Sw + s I. In T's eigenbasis let
// D = inv(k T + s I) and G = M D M'. By Woodbury's identity the weights are then
// inv(I - k G N) M D, and the class sums of many labellings are one matrix product.
#pragma once

#include "core/rows/rows.hpp"
#include "core/train/spec.hpp"

namespace fisherlda {

class PermutationSolver {
 public:
  // Nothing if the settings or the rows need real fits.
  static std::optional<PermutationSolver> of(const Rows& train, const Matrix& test,
                                             const Spec& spec, Index classes);

  // `labels` has the training rows' labels, in a column for each of `count` labellings. Both they
  // and the scores are as a ColumnScorer takes them. A labelling that needs a real fit is added to
  // `unsolved`.
  Matrix scores(const Matrix& labels, Index count, Indices& unsolved) const;

 private:
  struct Solutions;

  const Spec* spec_;
  Index classes_, features_;
  Matrix train_, test_;  // centred, in the eigenbasis
  Vector values_;
};

}  // namespace fisherlda
