// The code behind each kind of basis.
#pragma once

#include "core/maps/feature_map.hpp"

namespace fisherlda {

std::shared_ptr<FeatureMap> map_of(const KernelBasis& basis);
std::shared_ptr<FeatureMap> map_of(const Splines& basis);
std::shared_ptr<FeatureMap> map_of(const MonomialBasis& basis);
std::shared_ptr<FeatureMap> map_of(const RampBasis& basis);

// One column's part in some linear functions of splines. Across interval i, where t runs from 0 to
// 1, function k changes by the sum over p of intervals[i](p, k) t^(p + 1).
struct SplinePolynomials {
  Index column;
  std::vector<double> knots;
  std::vector<Matrix> intervals;
};

// `weights` is functions x features. Constant columns are left out.
std::vector<SplinePolynomials> spline_polynomials(const Splines& splines, MatrixIn weights);

// Linear functions of splines as functions of ramps. For the splines' features f and the ramps' r,
//
//     given_weights f(x) = given_weights at_zero + weights r(x).
struct RampFunctions {
  RampBasis basis;
  Matrix weights;  // functions x ramps
  Vector at_zero;  // the splines' features where every ramp is zero
};
RampFunctions as_ramps(const Splines& splines, MatrixIn given_weights);

}  // namespace fisherlda
