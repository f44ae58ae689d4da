// Feature maps: what kernel and flexible analysis put in front of the linear model.
#pragma once

#include "core/rows/rows.hpp"

namespace fisherlda {

class FeatureMap {
 public:
  virtual ~FeatureMap() = default;

  // Writes some columns of the features of `count` finite rows. It may overwrite the rows. Each
  // row of `out` has room for simd::padded(columns.size()).
  virtual void apply(double* x, Index x_row, Index count, Span columns, double* out,
                     Index out_row) const = 0;

  // The quadratic form that flexible analysis penalises; zero on linear functions.
  virtual Matrix roughness() const;

  Index inputs = 0, outputs = 0;
};

using SharedMap = std::shared_ptr<const FeatureMap>;

// The most features that a basis may have: flexible analysis factorises matrices of this order.
constexpr Index kLargestBasis = 8192;
void require_basis_size(double size);

// exp(-gamma |x - l|^2) for each landmark l.
SharedMap rbf_kernel_map(const Matrix& landmarks, double gamma);

// (gamma x . l + coef0)^degree for each landmark l.
SharedMap polynomial_kernel_map(const Matrix& landmarks, double gamma, int degree, double coef0);

// Each row of `knots` holds one column's ascending knots, padded by repeating the last.
SharedMap spline_map(const Matrix& knots, int degree);

// Every monomial of degree 1 to `degree` in (x - centre) * scale.
SharedMap monomial_map(const Vector& centre, const Vector& scale, int degree);

// Rows seen through a map, computed block by block as they are read.
class MappedRows final : public Rows {
 public:
  MappedRows(const Rows& source, const FeatureMap& map);

  void read(Span rows, Span columns, double* out, Index out_row) const override;
  [[noreturn]] void reject() const override { source_.reject(), std::abort(); }

 private:
  const Rows& source_;
  const FeatureMap& map_;
};

}  // namespace fisherlda
