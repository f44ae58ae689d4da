// The checked settings of a discriminant.
#pragma once

#include "core/covariance/rank_rule.hpp"
#include "core/model/costs.hpp"

namespace fisherlda {

// Which axes to keep, and how to report them.
struct AxisSpec {
  Index count = 0;         // of axes in all; 0 for min(K - 1, d)
  Index components = 0;    // to keep; 0 for all
  double share = 0;        // if positive, keep the fewest axes that reach it instead
  bool uncentred = false;  // scikit-learn's "eigen" and "lsqr" report about the origin
};

struct Spec {
  bool quadratic = false;
  CovarianceRule regularisation;
  double tol = kDefaultTol;

  Vector priors;  // empty for the classes' shares of the rows
  Costs costs;
  bool calibrate = false;

  // LDA's alone.
  bool pool_by_priors = false;
  bool reduced_rank = false;
  AxisSpec axes;

  // The priors in use. A class with no rows has none.
  Vector priors_for(const Vector& counts) const;
};

}  // namespace fisherlda
