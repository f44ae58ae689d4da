// Probabilistic LDA's log-likelihood ratios: that rows share a class, against that they do not.
#pragma once

#include "core/predict/predictor.hpp"

namespace fisherlda {

// Its answers never change, so threads may share it. `Out` is float or double.
class Verifier {
 public:
  // The model's kept axes make the within-class covariance the identity, and their eigenvalues are
  // the between-class variances.
  explicit Verifier(const Model& model);

  // One ratio for each row of a and the same row of b.
  template <class Out>
  void score_pairs(const Rows& a, const Rows& b, Out* out) const;

  // rows.count x enrolled.count ratios. Enrolled row j is the mean of counts[j] > 0 rows of a
  // class.
  template <class Out>
  void score_matrix(const Rows& rows, const Rows& enrolled, const Vector& counts, Out* out) const;

 private:
  const Vector psi_;  // the positive eigenvalues: the other axes add nothing to a ratio
  const Predictor projector_;
  const double pair_constant_;
};

}  // namespace fisherlda
