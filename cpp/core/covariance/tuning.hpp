// The shrinkage with the least estimated classification error, from the statistics alone.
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
#include "core/covariance/unequal_classes.hpp"

namespace fisherlda {

// For a covariance C, the choice (1 - amount) C + amount diag(variances).
struct Tuning {
  Target target = Target::diagonal;
  double amount = 1;
  Vector variances;  // zero for a column that is the same in every row
  TunedTemperature temperature;
  SharedMatrix row_products;  // Z diag(1 / variances) Z', if C is Z'Z for a factor at hand
};

// `c` is a pooled covariance that has no ridge yet. Without a `target` it chooses that too, and
// gives the identity a start of so many standard errors.
Tuning tune(const Covariance& c, const Statistics& s, std::optional<Target> target,
            double identity_start = 0);

// Shrinks it so, and sets its temperature.
void shrink_as_tuned(Covariance& c, const Statistics& s, std::optional<Target> target);

// The pooled variances as a target. A column that has no variance within the classes, but whose
// means differ, gets as much as if one row had strayed between them.
Vector diagonal_target(const Vector& variances, const Statistics& s);

}  // namespace fisherlda
