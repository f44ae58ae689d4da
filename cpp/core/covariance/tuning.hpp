// The shrinkage towards the diagonal with the least estimated classification error.
//
// Let S be the pooled correlation on v degrees of freedom, Q = inv((1 - a) S + a I),
// t = tr(S Q) and f = 1 / (1 - (1 - a) t / v). For two classes whose standardised means differ by
// g, the log-odds of new rows have means `signal` apart and a variance of `noise`:
//
//     signal = g'Q g - (1 / n_i + 1 / n_j) t f        noise = f^2 g'Q S Q g
//
// So the error is about Phi(-signal / (2 sqrt(noise))), and honest log-odds are signal / noise
// times the model's.
#pragma once

#include "core/covariance/covariance.hpp"

namespace fisherlda {

// Shrinks a pooled covariance that has no ridge yet, and sets its temperature.
void shrink_as_tuned(Covariance& c, const Statistics& s);

}  // namespace fisherlda
