// Leave-one-out scores without refitting. Taking a row out changes each covariance by a rank-one
// term, and fixed shrinkage by a multiple of the identity; Sherman and Morrison's formula undoes
// both in the eigenbasis.
#pragma once

#include "core/covariance/covariance.hpp"

namespace fisherlda {

struct LeaveOneOutOptions {
  bool quadratic = false;
  Regularisation how;           // with fixed shrinkage
  Vector priors;                // empty if each fit estimates them
  bool prior_weighted = false;  // LDA pools its covariances by the priors
  bool decisions = false;  // LDA's scores have the term that all classes share, which costs digits
  bool uncentred = false;  // that term is relative to the origin
  double tol = 1e-4;
};

// Each row's scores under the model fitted to all the others. They are NaN for a row
// whose removal changes the rank or the classes: that one needs a real refit.
Matrix leave_one_out(const Sample& sample, const LeaveOneOutOptions& options);

}  // namespace fisherlda
