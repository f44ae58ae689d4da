#include "core/algebra/f_distribution.hpp"

#include "core/machine/types.hpp"

namespace fisherlda {

// By Stirling's series. std::lgamma writes a global, so threads may not share it.
double log_gamma(double x) {
  double product = 1;
  for (; x < 16; ++x) product *= x;
  const double r = 1 / (x * x),
               series =
                   (1. / 12 - r * (1. / 360 - r * (1. / 1260 - r * (1. / 1680 - r / 1188)))) / x;
  return (x - 0.5) * std::log(x) - x + 0.91893853320467274 + series - std::log(product);
}

namespace {

// The regularised incomplete beta function, for x below the mode, by Lentz's evaluation of its
// continued fraction. y is 1 - x.
double lower_beta(double x, double y, double a, double b) {
  constexpr double kTiny = 1e-300;
  double fraction = 1, c = 1, d = 0;
  for (int i = 1; i < 1 << 20; ++i) {
    const double m = i / 2;
    const double term = i % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                              : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
    d = 1 / (1 + term * d + kTiny);
    c = 1 + term / c + kTiny;
    fraction *= c * d;
    if (std::abs(c * d - 1) < 4 * kEpsilon) break;
  }
  return std::exp(a * std::log(x) + b * std::log(y) + log_gamma(a + b) - log_gamma(a) -
                  log_gamma(b)) /
         (a * fraction);
}

}  // namespace

double f_tail(double f, double df1, double df2) {
  if (!(f > 0) || f == kInfinity) return f > 0 ? 0 : 1;
  const double x = df2 / (df2 + df1 * f), y = df1 * f / (df2 + df1 * f), a = df2 / 2, b = df1 / 2;
  return x < (a + 1) / (a + b + 2) ? lower_beta(x, y, a, b) : 1 - lower_beta(y, x, b, a);
}

}  // namespace fisherlda
