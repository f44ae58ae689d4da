// The classification error under each candidate amount of shrinkage a, and the best of them.
//
// Let S be the pooled covariance on v degrees of freedom, in units that make the target the
// identity, Q = inv((1 - a) S + a I), t = tr(S Q) and f = 1 / (1 - (1 - a) t / v). For two classes
// whose means differ by g, the log-odds of new rows have means `signal` apart and a variance of
// `noise`:
//
//     signal = g'Q g - (1 / n_i + 1 / n_j) t f        noise = f^2 g'Q S Q g
//
// So the error is about Phi(-signal / (2 sqrt(noise))), and honest log-odds are signal / noise
// times the model's. overfitting.hpp has what f and n become where the rows' weights differ.
#pragma once

#include "core/covariance/covariance.hpp"
#include "core/covariance/overfitting.hpp"
#include "core/covariance/resolvent.hpp"
#include "core/covariance/unequal_classes.hpp"

namespace fisherlda {

// From 1 downwards.
const Vector& candidate_amounts();

// What the estimates go by, apart from the scatter and the means. Samples whose classes have the
// same sizes can share one.
struct TuningSample {
  TuningSample(Vector counts, Evidence evidence);

  // No amount is judged for which (1 - a) tr(S Q) is more.
  double most_fitted() const;

  Vector counts;
  Evidence evidence;
  RowWeights weights;
  double freedom;           // generously counted
  Indices classes;          // those that have rows, or some that stand for many
  Resolvents::Pairs pairs;  // of places in `classes`
  double standard_error;    // of a separation
};

// For a covariance C, the choice (1 - amount) C + amount diag(variances).
struct Tuning {
  Target target = Target::diagonal;
  double amount = 1;
  Vector variances;  // zero for a column that is the same in every row
  TunedTemperature temperature;
  SharedMatrix row_products;  // Z diag(1 / variances) Z', if C is Z'Z for a factor at hand
  double merit = -kInfinity;  // the separation that it promises, in standard errors
};

// The best candidate for a target of these variances. `r` are for the sample's pairs and for the
// candidates, and C is `unbiasing` times the unbiased covariance.
Tuning best_tuning(const TuningSample& sample, const Resolvents& r, Target target, Vector variances,
                   double unbiasing);

}  // namespace fisherlda
