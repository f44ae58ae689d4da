// The target and amount of shrinkage with the least estimated error, from the statistics alone.
#pragma once

#include "core/covariance/error_estimates.hpp"

namespace fisherlda {

// `c` is a pooled covariance that has no ridge yet. Without a `target` it chooses that too, and
// gives the identity a start of so many standard errors.
Tuning tune(const Covariance& c, const Statistics& s, std::optional<Target> target,
            double identity_start = 0);

// Shrinks it so, and sets its temperature.
void shrink_as_tuned(Covariance& c, const Statistics& s, std::optional<Target> target);

// The pooled variances as a target. A column that has no variance within the classes, but whose
// means differ, gets as much as if one row had strayed between them.
Vector diagonal_target(const Vector& variances, const Statistics& s);

// The steps of that choice, for fits that reduce their own scatters. `within` are the variances
// within the classes.

// The mean variance, for the columns that the diagonal target shows to vary.
Vector identity_target(const Vector& within, const Vector& diagonal);

// Whether the identity is worth trying beside the diagonal, and whether it then wins.
bool identity_may_win(const Vector& within);
bool identity_wins(const Tuning& identity, const Tuning& diagonal, const TuningSample& sample,
                   double start = 0);

// The same model, with the amount and target of a fixed shrinkage.
Tuning as_fixed_shrinkage(Tuning t, const Vector& within);

}  // namespace fisherlda
