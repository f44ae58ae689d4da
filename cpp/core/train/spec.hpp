// The checked settings of a discriminant.
#pragma once

#include "core/covariance/rank_rule.hpp"
#include "core/model/costs.hpp"
#include "core/solve/axes.hpp"

namespace fisherlda {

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
