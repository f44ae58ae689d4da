#include "core/decoding/centred_rows.hpp"

#include "core/algebra/linalg.hpp"
#include "core/machine/simd.hpp"
#include "core/rows/copies.hpp"
#include "core/statistics/fill_values.hpp"

namespace fisherlda {
namespace {

// An eigenvalue is clear of rounding if it is this many times as large.
constexpr double kClearOfRounding = 1e4;

// The mean is taken about the first row, so that a constant column becomes exactly zero.
void centre_columns(CentredRows& c) {
  using namespace simd;
  const Index n = c.x.rows(), d = c.x.cols();
  c.mean.resize(d);
  c.squares.resize(d);
  const auto centre = [&](auto part, Index j) {
    using Part = decltype(part);
    const auto of_row = [&](Index i) { return Eigen::Map<Part>(&c.x(i, j)); };
    const Part first = of_row(0);
    Part sum = Part::Zero(), squares = sum;
    for (Index i = 0; i < n; ++i) sum += of_row(i) - first;
    const Part mean = first + sum / double(n);
    for (Index i = 0; i < n; ++i) squares += (of_row(i) -= mean).cwiseAbs2();
    c.mean.segment(j, part.size()) = mean;
    c.squares.segment(j, part.size()) = squares;
  };
  Index j = 0;
  for (; j + 4 * kW <= d; j += 4 * kW) centre(Eigen::Matrix<double, 1, 4 * kW>::Zero().eval(), j);
  for (; j + kW <= d; j += kW) centre(Eigen::Matrix<double, 1, kW>::Zero().eval(), j);
  for (; j < d; ++j) centre(Eigen::Matrix<double, 1, 1>::Zero().eval(), j);
}

// Equal rows have equal projections. Others seldom do, and then only take the slower way.
bool may_have_copies(const CentredRows& c) {
  const Vector direction =
      (Vector::LinSpaced(c.squares.size(), 1, 3).array() * (c.squares.array() + kLeastSquares))
          .rsqrt();
  const Vector keys = product_nt(direction, c.x);
  Vector table = Vector::Constant(4 * keys.size(), kInfinity);
  for (const double key : keys) {
    Index at = Index((cell_hash(key, 0) >> 32) * std::uint64_t(table.size()) >> 32);
    for (; table[at] != kInfinity; at = (at + 1) % table.size()) {
      if (table[at] == key) return true;
    }
    table[at] = key;
  }
  return false;
}

}  // namespace

std::optional<CentredRows> CentredRows::of(Matrix rows) {
  CentredRows c{std::move(rows), {}, {}, {}, {}, {}};
  centre_columns(c);
  for (Index j = 0; j < c.squares.size(); ++j) {
    const bool is_in_range = c.squares[j] > kLeastSquares && c.squares[j] < 1 / kLeastSquares;
    if (!is_in_range && c.x.col(j).any()) return std::nullopt;
  }
  if (!c.squares.any() || may_have_copies(c) ||
      may_hold_fill(DenseRows(c.x), c.squares / double(c.x.rows())))
    return std::nullopt;
  if (c.is_wide()) c.transposed = fisherlda::transposed(c.x);
  c.products = cross_product(c.is_wide() ? c.transposed : c.x);
  return c;
}

void CentredRows::find_axes() {
  const double rounding = rounding_variance(x.cols());
  Spectrum found = principal_axes(x, rounding);
  const Index rank = (found.values.array() > kClearOfRounding * rounding * squares.sum()).count();
  if (rank == std::min(x.rows() - 1, (squares.array() > 0).count())) axes = std::move(found);
}

}  // namespace fisherlda
