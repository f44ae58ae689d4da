#include "core/predict/row_functions.hpp"

#include "core/predict/job.hpp"

namespace fisherlda {
namespace {

using namespace simd;

// Each row's sums take kDotsAtOnce registers, and the row one more.
constexpr Index kDotRows = kHas32Registers || kW > 2 ? 3 : 2;

template <Index Rows>
FISHERLDA_INLINE void dots(const double* u, Index u_step,
                           const double* const (&weights)[kDotsAtOnce], Index depth, double* out,
                           Index out_step) {
  Vec<double> total[Rows][kDotsAtOnce];
  FISHERLDA_UNROLL
  for (Index i = 0; i < Rows; ++i) {
    FISHERLDA_UNROLL
    for (Index k = 0; k < kDotsAtOnce; ++k) total[i][k] = Vec<double>{};
  }
  for (Index j = 0; j < depth; j += kW) {
    Vec<double> x[Rows];
    FISHERLDA_UNROLL
    for (Index i = 0; i < Rows; ++i) x[i] = load(u + i * u_step + j);
    FISHERLDA_UNROLL
    for (Index k = 0; k < kDotsAtOnce; ++k) {
      const Vec<double> w = in_register(load(weights[k] + j));
      FISHERLDA_UNROLL
      for (Index i = 0; i < Rows; ++i) total[i][k] = simd::fma(x[i], w, total[i][k]);
    }
  }
  FISHERLDA_UNROLL
  for (Index i = 0; i < Rows; ++i) {
    FISHERLDA_UNROLL
    for (Index k = 0; k < kDotsAtOnce; ++k) out[i * out_step + k] = sum(total[i][k]);
  }
}

}  // namespace

Vector largest_weights(const Functions<double>& f) {
  Vector largest = Vector::Zero(f.centre.size());
  for (Index k = 0; k < f.count; ++k)
    largest = largest.cwiseMax(f.linear.weights.row(k).cwiseAbs());
  return largest;
}

void multiply_rows(const Matrix& weights, Index count, const Index* depths, const double* u,
                   Index n, double* out, Index out_step) {
  const Index width = weights.cols(), groups = ceil_div(count, kDotsAtOnce);
  const auto multiply_group = [=, all = weights.data()](Index g,
                                                        Index some) __attribute__((always_inline)) {
    const Index first = g * kDotsAtOnce;
    const double* rows[kDotsAtOnce];
    Index depth = depths ? 0 : width;
    FISHERLDA_UNROLL
    for (Index k = 0; k < kDotsAtOnce; ++k) {
      const Index r = std::min(first + k, count - 1);
      rows[k] = all + r * width;
      if (depths) depth = std::max(depth, depths[r]);
    }
    Index i = 0;
    for (; i + kDotRows <= some && some - i != 4; i += kDotRows)
      dots<kDotRows>(u + i * width, width, rows, depth, out + i * out_step + first, out_step);
    for (; i + 2 <= some; i += 2)
      dots<2>(u + i * width, width, rows, depth, out + i * out_step + first, out_step);
    if (i < some) dots<1>(u + i * width, width, rows, depth, out + i * out_step + first, out_step);
  };
  if (n > 1 || count * width >= kLeastTask)
    return share_weights(groups, (n + 1) * kDotsAtOnce * width,
                         [&](Index g) { multiply_group(g, n); });
  for (Index g = 0; g < groups; ++g) multiply_group(g, 1);  // a loop of its own, for its latency
}

void multiply_chosen(const Matrix& weights, const Label* chosen, Index count, const double* u,
                     double* out) {
  for (Index first = 0; first < count; first += kDotsAtOnce) {
    const Index some = std::min(kDotsAtOnce, count - first);
    const double* rows[kDotsAtOnce];
    for (Index k = 0; k < kDotsAtOnce; ++k)
      rows[k] = weights.row(chosen[first + std::min(k, some - 1)]).data();
    double products[kDotsAtOnce];
    dots<1>(u, 0, rows, weights.cols(), products, 0);
    for (Index k = 0; k < some; ++k) out[chosen[first + k]] = products[k];
  }
}

double diagonal_form(const Functions<double>& f, const double* u, Index group) {
  if (f.forms.precisions.size() == 0) return 0;
  return (Eigen::Map<const Vector>(u, f.centre.size()) - f.forms.means.row(group))
      .cwiseAbs2()
      .dot(f.forms.precisions.row(group));
}

double distance_from_mean(const Distances& d, const Rows& rows, Index i, Index k, double* scratch) {
  const Functions<double>& f = d.halves;
  Eigen::Map<Vector> u(scratch, f.centre.size());
  double* const products = scratch + u.size();
  rows.read({i, i + 1}, {0, f.width}, u.data(), u.size());
  u.head(f.width) -= d.means.row(k);
  u.tail(u.size() - f.width).setZero();
  const Affine<double>& factors = f.forms.factors;
  multiply_rows(factors.weights, factors.size(), f.forms.depths.data(), u.data(), 1, products, 0);
  return signed_squares(f.forms, products, 0) + diagonal_form(f, u.data(), 0);
}

}  // namespace fisherlda
