#pragma once

namespace fisherlda {

double log_gamma(double x);  // for x > 0

// The chance that F on these degrees of freedom exceeds f.
double f_tail(double f, double df1, double df2);

}  // namespace fisherlda
