// Splines as sums of powers of ramps: one ramp across each interval, and one beyond each end.
//
// The ramps run outwards from each column's middle knot, so that a far knot costs no precision
// near the data.
#include "core/machine/memory.hpp"
#include "core/machine/simd.hpp"
#include "core/maps/bases.hpp"

namespace fisherlda {
namespace {

// The limit of a ramp beyond the knots. float32 can hold it.
constexpr double kEndless = 1e38;

class RampMap final : public FeatureMap {
 public:
  explicit RampMap(RampBasis basis) : r_(std::move(basis)) { outputs = Index(r_.columns.size()); }

  void expand(const double* x, Index x_row, Index count, Span columns, double* out,
              Index out_row) const override {
    for (; count > 0; --count, x += x_row, out += out_row) {
      for (Index f = columns.begin; f < columns.end; ++f) {
        const double t =
            std::clamp((x[r_.columns[f]] - r_.starts[f]) * r_.slopes[f], 0.0, r_.limits[f]);
        out[f - columns.begin] = t * std::pow(std::min(t, 1.0), double(r_.powers[f]));
      }
    }
  }

 private:
  RampBasis r_;
};

// Row p of `a` has the coefficients of t^(p + 1). Returns those in 1 - t, less the constant.
Matrix from_other_end(const Matrix& a) {
  Matrix b = zeros(a.rows(), a.cols());
  for (Index p = 1; p <= a.rows(); ++p) {
    double binomial = 1;
    for (Index q = 1; q <= p; ++q) {
      binomial *= -double(p - q + 1) / double(q);
      b.row(q - 1) += binomial * a.row(p - 1);
    }
  }
  return b;
}

}  // namespace

std::shared_ptr<FeatureMap> map_of(const RampBasis& basis) {
  return std::make_shared<RampMap>(basis);
}

RampFunctions as_ramps(const Splines& splines, MatrixIn given_weights) {
  RampBasis basis;
  std::vector<Vector> weights;
  const auto add = [&](Index column, double start, double slope, double limit, const Matrix& a) {
    for (Index p = 0; p < a.rows(); ++p) {
      basis.columns.push_back(column);
      basis.powers.push_back(p);
      basis.starts.push_back(start);
      basis.slopes.push_back(slope);
      basis.limits.push_back(limit);
      weights.push_back(a.row(p));
    }
  };
  Vector middle_knots = splines.knots.col(0).transpose();
  for (const auto& [column, knots, intervals] : spline_polynomials(splines, given_weights)) {
    const std::size_t middle = knots.size() / 2, last = intervals.size();
    middle_knots[column] = knots[middle];
    for (std::size_t i = 0; i < last; ++i) {
      const double slope = 1 / (knots[i + 1] - knots[i]);
      if (i < middle) add(column, knots[i + 1], -slope, 1, from_other_end(intervals[i]));
      if (i >= middle) add(column, knots[i], slope, 1, intervals[i]);
    }
    // Beyond an end the function goes straight on, and the first coefficient there is its slope.
    const double span = knots[last] - knots[0];
    add(column, knots[0], -1 / span, kEndless,
        -span / (knots[1] - knots[0]) * intervals[0].topRows(1));
    add(column, knots[last], 1 / span, kEndless,
        -span / (knots[last] - knots[last - 1]) * from_other_end(intervals.back()).topRows(1));
  }
  if (weights.empty()) add(0, 0, 0, 1, zeros(1, given_weights.rows()));  // every column is constant

  RampFunctions result{std::move(basis), Matrix(given_weights.rows(), Index(weights.size())),
                       Vector(simd::padded(given_weights.cols()))};
  for (Index f = 0; f < result.weights.cols(); ++f) result.weights.col(f) = weights[f].transpose();
  map_of(splines)->apply(middle_knots.data(), 0, 1, {0, given_weights.cols()},
                         result.at_zero.data(), 0);
  result.at_zero.conservativeResize(given_weights.cols());
  return result;
}

}  // namespace fisherlda
