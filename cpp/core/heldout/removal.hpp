// The algebra of leaving one row out, which every held-out score is made from.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

// A row of weight w, with residual e about its class's mean, leaves a class of weight n. It then
// lies stretch e from the mean of the rest, and the class's scatter has lost w stretch e'e.
struct Removal {
  Removal(double w, double n) : share(w / n), stretch(n / (n - w)), loss(w * stretch) {}

  double share;    // of its class's weight
  double stretch;  // 1 / (1 - share)
  double loss;     // w stretch
};

// A covariance C loses beta e'e. By Sherman and Morrison's formula its inverse gains
// gain inv(C) e'e inv(C), and its determinant is multiplied by `left`.
struct Downdate {
  Downdate() = default;

  // `square` is e inv(C) e'.
  Downdate(double beta, double square) : left(1 - beta * square), gain(beta / left) {}

  // The new squared length of u, from the old one, u inv(C) u', and from u inv(C) e'. They may be
  // arrays.
  template <class Square, class Overlap>
  auto square_of(const Square& square, const Overlap& overlap) const {
    return square + gain * (overlap * overlap);
  }

  double left = 1, gain = 0;
};

}  // namespace fisherlda
