#include "core/decoding/scaler.hpp"

namespace fisherlda {

Scaler::Scaler(const Matrix& x, bool centres, bool scales, bool is_single) : single(is_single) {
  if (!centres && !scales) return;
  const double n = double(x.rows());
  Vector mean = Vector::Zero(x.cols()), drift = mean, variance = mean;
  for (Index i = 0; i < x.rows(); ++i) mean += x.row(i);
  mean /= n;
  for (Index i = 0; i < x.rows(); ++i) {
    drift += x.row(i) - mean;
    variance += (x.row(i) - mean).cwiseAbs2();
  }
  variance = (variance - drift.cwiseAbs2() / n) / n;
  const auto varies =
      variance.array() > n * kEpsilon * variance.array() + (n * kEpsilon * mean.array()).square();
  centre = centres ? mean : Vector::Zero(x.cols());
  spread = scales ? Vector(varies.select(variance.cwiseSqrt(), 1.0)) : Vector::Ones(x.cols());
}

Matrix Scaler::operator()(Matrix x) const {
  if (centre.size() == 0) return x;
  for (Index i = 0; i < x.rows(); ++i) {
    if (single) {
      x.row(i) = (x.row(i).cast<float>() - centre.cast<float>())
                     .cwiseQuotient(spread.cast<float>())
                     .cast<double>();
    } else {
      x.row(i) = (x.row(i) - centre).cwiseQuotient(spread);
    }
  }
  return x;
}

}  // namespace fisherlda
