// Each row's log-likelihoods once all its weight is taken out of its class's mean and, by Sherman
// and Morrison's formula, out of the covariance. Whatever regularises the covariance stays.
#pragma once

#include "core/solve/solution.hpp"

namespace fisherlda {

struct HeldOut {
  // Rows by classes, up to a constant in each row. A row is NaN if it is all of its class, or if
  // the covariance is singular without it; `singular` counts the latter.
  Matrix likelihoods;
  Index singular = 0;
};

// `rows` are distinct rows from among those of `s`.
HeldOut held_out(const Sample& rows, const Statistics& s, const Solution& solution);

// The same for LDA, from the rows' residuals and the class means, both whitened.
HeldOut held_out(const Sample& rows, const Statistics& s, const Covariance& c,
                 const Matrix& residuals, const Matrix& means);

// The rows less their class means.
Matrix residuals(const Sample& rows, const Statistics& s);

}  // namespace fisherlda
