// Kernel values between rows and landmarks: a tiled product, finished in vectors.
#include "core/machine/memory.hpp"
#include "core/machine/tile.hpp"
#include "core/maps/bases.hpp"

namespace fisherlda {
namespace {

using namespace simd;

// Keeps products of kernel values clear of the slow subnormal numbers.
constexpr double kLeastExponent = -200;

class LandmarkMap : public FeatureMap {
 protected:
  explicit LandmarkMap(const Matrix& landmarks)
      : strips_(zeros(ceil_div(landmarks.rows(), kS) * landmarks.cols(), kS)) {
    inputs = landmarks.cols();
    outputs = landmarks.rows();
    for (Index l = 0; l < outputs; ++l) {
      strips_.col(l % kS).segment(l / kS * inputs, inputs) = landmarks.row(l).transpose();
    }
  }

  // out = x landmarks'
  void products(const double* x, Index x_row, Index count, Span columns, double* out,
                Index out_row) const {
    Lookahead none;
    for (Index j = columns.begin; j < columns.end; j += kS) {
      const Index vectors = std::min(kTileVectors, ceil_div(columns.end - j, kW));
      for (Index i = 0; i < count; i += kTileRows) {
        set_tile<double>({std::min(kTileRows, count - i), vectors, inputs, x + i * x_row, x_row, 1,
                          strips_.data() + j * inputs},
                         out + i * out_row + j - columns.begin, out_row, none);
      }
    }
  }

 private:
  Matrix strips_;
};

// |x - l|^2 = |x|^2 + |l|^2 - 2 x . l, for rows and landmarks that have been centred.
class RbfMap final : public LandmarkMap {
 public:
  RbfMap(const Matrix& centred, double gamma)
      : LandmarkMap(centred),

        squares_(Vector::Zero(padded(outputs))),
        gamma_(gamma) {
    squares_.head(outputs) = centred.rowwise().squaredNorm().transpose();
  }

  void expand(const double* x, Index x_row, Index count, Span columns, double* out,
              Index out_row) const override {
    const auto row = [&](Index i) { return Eigen::Map<const Vector>(x + i * x_row, inputs); };
    products(x, x_row, count, columns, out, out_row);
    for (Index i = 0; i < count; ++i, out += out_row) {
      const double square = row(i).squaredNorm();
      for (Index j = 0; j < columns.size(); j += kW) {
        const Vec<double> distance =
            square + load(&squares_[columns.begin + j]) - 2 * load(out + j);
        const Vec<double> exponent =
            min(broadcast(0.0), max(broadcast(kLeastExponent), -gamma_ * distance));
        store(out + j, simd::exp(exponent));
      }
    }
  }

 private:
  Vector squares_;
  double gamma_;
};

class PolynomialKernelMap final : public LandmarkMap {
 public:
  PolynomialKernelMap(const Matrix& landmarks, double gamma, int degree, double coef0)
      : LandmarkMap(landmarks), gamma_(gamma), coef0_(coef0), degree_(degree) {}

  void expand(const double* x, Index x_row, Index count, Span columns, double* out,
              Index out_row) const override {
    products(x, x_row, count, columns, out, out_row);
    for (Index i = 0; i < count; ++i, out += out_row) {
      for (Index j = 0; j < columns.size(); j += kW) {
        const Vec<double> base = gamma_ * load(out + j) + coef0_;
        Vec<double> power = base;
        for (int p = 1; p < degree_; ++p) power *= base;
        store(out + j, power);
      }
    }
  }

 private:
  double gamma_, coef0_;
  int degree_;
};

}  // namespace

std::shared_ptr<FeatureMap> map_of(const KernelBasis& basis) {
  const Kernel& k = basis.kernel;
  if (k.shape == Kernel::Shape::rbf) return std::make_shared<RbfMap>(basis.landmarks, k.gamma);
  return std::make_shared<PolynomialKernelMap>(basis.landmarks, k.gamma, k.degree, k.coef0);
}

}  // namespace fisherlda
