#pragma once

namespace fisherlda {

// The chance that F on these degrees of freedom exceeds f.
double f_tail(double f, double df1, double df2);

}  // namespace fisherlda
