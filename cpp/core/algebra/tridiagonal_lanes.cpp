// The reduction runs from the last row to the first, so that what is left is always the start of
// the storage. Rows of zeros below a smaller matrix then change nothing.
#include "core/algebra/tridiagonal_lanes.hpp"

namespace fisherlda {
namespace {

using namespace simd;

// The numbers are of order one, so a row of less squared length needs no reflection.
constexpr double kNegligibleRow = 1e-200;

// An array of vectors, over the numbers of a matrix.
struct LaneArray {
  Vec<double> operator[](Index j) const { return load(numbers + j * kW); }
  void set(Index j, Vec<double> value) const { store(numbers + j * kW, value); }
  LaneArray row(Index i) const { return {numbers + i * (i + 1) / 2 * kW}; }  // of a triangle

  double* numbers;
};

// For `Rows` rows from i on: subtracts v'w + w'v from a, and adds their part of u a to p.
template <Index Rows>
FISHERLDA_INLINE void update_lane_rows(LaneArray a, Index i, LaneArray v, LaneArray w, LaneArray u,
                                       LaneArray p) {
  Vec<double> minus_v[Rows], minus_w[Rows], own_u[Rows], dots[Rows] = {};
  FISHERLDA_UNROLL
  for (Index r = 0; r < Rows; ++r)
    minus_v[r] = -v[i + r], minus_w[r] = -w[i + r], own_u[r] = u[i + r];
  // Column j of the rows from `first` on. It is the diagonal of the first if `on_diagonal`.
  const auto column = [&](Index j, Index first, bool on_diagonal) {
    const Vec<double> vj = v[j], wj = w[j], uj = u[j];
    Vec<double> total = p[j];
    FISHERLDA_UNROLL
    for (Index r = 0; r < Rows; ++r) {
      if (r < first) continue;
      const LaneArray row = a.row(i + r);
      const Vec<double> x = simd::fma(minus_v[r], wj, simd::fma(minus_w[r], vj, row[j]));
      row.set(j, x);
      dots[r] = simd::fma(x, uj, dots[r]);
      total = on_diagonal && r == first ? dots[r] : simd::fma(x, own_u[r], total);
    }
    p.set(j, total);
  };
  for (Index j = 0; j < i; ++j) column(j, 0, false);
  FISHERLDA_UNROLL
  for (Index r = 0; r < Rows; ++r) column(i + r, r, true);
}

Vec<double> lane_dot(LaneArray a, LaneArray b, Index count) {
  Vec<double> even{}, odd{};
  for (Index j = 0; j + 1 < count; j += 2) {
    even = simd::fma(a[j], b[j], even);
    odd = simd::fma(a[j + 1], b[j + 1], odd);
  }
  return (count % 2 ? simd::fma(a[count - 1], b[count - 1], even) : even) + odd;
}

}  // namespace

TridiagonalLanes::TridiagonalLanes(Index order, Index vectors)
    : n_(order),
      triangles_(Vector::Zero(order * (order + 1) / 2 * kW)),
      vectors_(Matrix::Zero(vectors, order * kW)),
      diagonal_(order, kW),
      off_diagonal_(order, kW),
      taus_(order, kW) {}

// Reflection k is I - tau u'u, and clears row k up to its last place before the diagonal. It
// changes the rows above by -(v'w + w'v), which waits for the next pass over them.
void TridiagonalLanes::reduce() {
  constexpr Index kRows = kHas32Registers ? 4 : 2;
  Matrix work = Matrix::Zero(3, n_ * kW);
  const LaneArray a{triangles_.data()};
  LaneArray v{&work(0, 0)}, w{&work(1, 0)}, p{&work(2, 0)};
  for (Index k = n_ - 1;; --k) {
    const LaneArray u = a.row(k);
    const Vec<double> minus_v = -v[k], minus_w = -w[k];
    for (Index j = 0; j <= k; ++j)
      u.set(j, simd::fma(minus_v, w[j], simd::fma(minus_w, v[j], u[j])));
    set_cell(diagonal_, k, 0, u[k]);
    if (k == 0) break;
    const Vec<double> square = lane_dot(u, u, k), alpha = u[k - 1], length = simd::sqrt(square);
    const Vec<double> beta = alpha > 0 ? -length : length;
    const Vec<double> tau = square > kNegligibleRow ? 1 / (beta * (beta - alpha)) : Vec<double>{};
    u.set(k - 1, alpha - beta);
    set_cell(off_diagonal_, k - 1, 0, beta);
    set_cell(taus_, k, 0, tau);

    Index i = 0;
    for (; i < k % kRows; ++i) update_lane_rows<1>(a, i, v, w, u, p);
    for (; i < k; i += kRows) update_lane_rows<kRows>(a, i, v, w, u, p);
    const Vec<double> along = -0.5 * tau * lane_dot(u, p, k);
    for (Index j = 0; j < k; ++j) p.set(j, tau * simd::fma(along, u[j], p[j]));
    v = u;
    std::swap(w, p);
    reflect_vectors(k);
  }
}

void TridiagonalLanes::reflect_vectors(Index k) {
  const LaneArray u = LaneArray{triangles_.data()}.row(k);
  for (Index c = 0; c < vectors_.rows(); ++c) {
    const LaneArray x{&vectors_(c, 0)};
    const Vec<double> along = -cell(taus_, k) * lane_dot(u, x, k);
    for (Index j = 0; j < k; ++j) x.set(j, simd::fma(along, u[j], x[j]));
  }
}

Tridiagonal TridiagonalLanes::reduced(Index lane, Index order) {
  return {diagonal_.col(lane).head(order).transpose(),
          off_diagonal_.col(lane).head(order - 1).transpose(), vectors(lane, order).transpose()};
}

// An LDL' factorisation, then a substitution each way.
void TridiagonalLanes::solve(Vec<double> amounts) {
  const Vec<double> keep = 1 - amounts;
  Matrix factors(2, n_ * kW);
  const LaneArray inverse_pivots{&factors(0, 0)}, multipliers{&factors(1, 0)};
  Vec<double> inverse{};
  for (Index j = 0; j < n_; ++j) {
    const Vec<double> coupling = j ? keep * cell(off_diagonal_, j - 1) : Vec<double>{};
    multipliers.set(j, coupling * inverse);
    inverse = 1 / (keep * cell(diagonal_, j) + amounts - coupling * multipliers[j]);
    inverse_pivots.set(j, inverse);
  }
  for (Index c = 0; c < vectors_.rows(); ++c) {
    const LaneArray x{&vectors_(c, 0)};
    for (Index j = 1; j < n_; ++j) x.set(j, x[j] - multipliers[j] * x[j - 1]);
    Vec<double> carried{};
    for (Index j = n_ - 1; j >= 0; --j) {
      x.set(j, simd::fma(x[j], inverse_pivots[j], carried));
      carried = -multipliers[j] * x[j];
    }
  }
  for (Index k = 1; k < n_; ++k) reflect_vectors(k);
}

}  // namespace fisherlda
