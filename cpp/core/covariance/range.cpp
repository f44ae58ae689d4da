#include "core/covariance/range.hpp"

#include "core/algebra/cholesky.hpp"
#include "core/algebra/eigensolver.hpp"
#include "core/machine/memory.hpp"

namespace fisherlda {
namespace {

class CholeskyRange final : public Range {
 public:
  CholeskyRange(const Covariance& c, const Vector& units, double threshold)
      : factor_(c.dense(units), threshold) {
    // Each redundant column, less its regression on the pivot columns, is a null vector.
    Indices redundant;
    for (Index j = rank(); j < units.size(); ++j) {
      if (units[factor_.order()[j]] > 0) redundant.push_back(j);
    }
    if (redundant.empty()) return;
    Matrix loadings(Index(redundant.size()), rank());
    for (Index i = 0; i < loadings.rows(); ++i) {
      loadings.row(i) = -factor_.remainder().col(redundant[i] - rank()).transpose();
    }
    Matrix null = factor_.directions(std::move(loadings));
    for (Index i = 0; i < null.rows(); ++i) null(i, factor_.order()[redundant[i]]) = 1;
    null_ = Cholesky(gram(null), 0).whiten(null.transpose()).transpose();
  }

  Index rank() const override { return factor_.rank(); }
  double smallest_pivot() const override { return factor_.smallest_pivot(); }
  Matrix whiten(Matrix x) const override { return factor_.whiten(inside(std::move(x))); }
  Matrix directions(Matrix z) const override { return inside(factor_.directions(std::move(z))); }

  Matrix outside(Matrix x) const override {
    return null_.rows() ? product(product_nt(x, null_), null_) : zeros(x.rows(), x.cols());
  }

 private:
  // Projecting first makes the answer the same whichever columns were the pivots.
  Matrix inside(Matrix x) const {
    if (null_.rows()) x -= outside(x);
    return x;
  }

  Cholesky factor_;
  Matrix null_;  // orthonormal rows
};

// Z = diag(row scales) F diag(column scales), applied without being formed.
class ScaledFactor {
 public:
  ScaledFactor(const Covariance& c, Vector columns)
      : factor_(c.base), rows_((c.scale * c.weights).cwiseSqrt()), columns_(std::move(columns)) {}

  Matrix reduce(Matrix x) const {  // x Z'
    x.array().rowwise() *= columns_.array();
    return product_nt(x, *factor_).array().rowwise() * rows_.array();
  }

  Matrix expand(Matrix y) const {  // y Z
    y.array().rowwise() *= rows_.array();
    return product(y, *factor_).array().rowwise() * columns_.array();
  }

 private:
  SharedMatrix factor_;
  Vector rows_, columns_;
};

// With G = Z Z' and H'H its pseudo-inverse, the pseudo-inverse of Z'Z is Z' (H'H)^2 Z.
class GramRange final : public Range {
 public:
  GramRange(const Covariance& c, const Vector& units, double threshold) : z_(c, units) {
    Matrix g = c.row_products(units);
    const Index n = g.rows();
    threshold = std::max(threshold, 8 * kEpsilon * g.trace());
    // If no singular value is to be cut, a Cholesky factor does as well as the SVD, far sooner.
    const Cholesky factor(g, threshold);
    if (factor.rank() == n) {
      half_inverse_ = factor.directions(identity(n));
      if (half_inverse_.squaredNorm() * threshold < 1) {
        whitening_ = cross_product(half_inverse_);
        return;
      }
    }
    const Spectrum spectrum = eigenpairs(g);
    const Index rank = (spectrum.values.array() > threshold).count();
    const Vector inverse_roots = spectrum.values.head(rank).array().rsqrt();
    half_inverse_ = inverse_roots.asDiagonal() * spectrum.vectors.topRows(rank);
    whitening_ = inverse_roots.asDiagonal() * half_inverse_;
  }

  Index rank() const override { return whitening_.rows(); }
  Matrix whiten(Matrix x) const override { return product_nt(z_.reduce(std::move(x)), whitening_); }
  Matrix directions(Matrix z) const override { return z_.expand(product(z, whitening_)); }

  Matrix outside(Matrix x) const override {
    for (int pass = 0; pass < 2; ++pass) {  // the second removes the rounding of the first
      x -= z_.expand(product(product_nt(z_.reduce(x), half_inverse_), half_inverse_));
    }
    return x;
  }

 private:
  ScaledFactor z_;
  Matrix half_inverse_, whitening_;
};

// In units of the ridge the covariance is I + Z'Z. With I + Z Z' = U'U, its inverse is W W' for
// W = I - Z' inv(U) inv(U' + I) Z (Andrews, 1968).
class WoodburyRange final : public Range {
 public:
  WoodburyRange(const Covariance& c, const Vector& units, double threshold)
      : scales_(ridge_scales(c, units, threshold)),
        z_(c, scales_.cwiseProduct(units)),
        factor_(c.row_products(scales_.cwiseProduct(units)) + identity(c.base->rows()), 0, false) {
    require(factor_.rank() == c.base->rows(), "The shrinkage is too small for float64.");
    shifted_ = factor_.triangle();
    shifted_.diagonal().array() += 1;
    for (Index j = 0; j < units.size(); ++j) {
      if (units[j] > 0) columns_.push_back(j);
    }
  }

  Index rank() const override { return Index(columns_.size()); }

  Matrix whiten(Matrix x) const override {
    x.array().rowwise() *= scales_.array();
    Matrix y = z_.reduce(x);
    factor_.solve(y);
    solve_upper_transposed(shifted_, y);
    x -= z_.expand(std::move(y));
    if (rank() == x.cols()) return x;
    return x(Eigen::placeholders::all, columns_);
  }

  Matrix directions(Matrix z) const override {
    Matrix x = zeros(z.rows(), scales_.size());
    x(Eigen::placeholders::all, columns_) = z;
    Matrix y = z_.reduce(x);
    solve_upper(shifted_, y);
    factor_.solve_transposed(y);
    return (x - z_.expand(std::move(y))).array().rowwise() * scales_.array();
  }

  Matrix outside(Matrix x) const override { return zeros(x.rows(), x.cols()); }

 private:
  static Vector ridge_scales(const Covariance& c, const Vector& units, double threshold) {
    const auto ridge = c.ridge.array() * units.array() * units.array();
    return (units.array() > 0).select(ridge.max(threshold).rsqrt(), 0.0);
  }

  Vector scales_;
  ScaledFactor z_;
  Cholesky factor_;
  Matrix shifted_;
  Indices columns_;
};

}  // namespace

std::unique_ptr<Range> cholesky_range(const Covariance& c, const Vector& units, double threshold) {
  return std::make_unique<CholeskyRange>(c, units, threshold);
}

std::unique_ptr<Range> gram_range(const Covariance& c, const Vector& units, double threshold) {
  return std::make_unique<GramRange>(c, units, threshold);
}

std::unique_ptr<Range> woodbury_range(const Covariance& c, const Vector& units, double threshold) {
  return std::make_unique<WoodburyRange>(c, units, threshold);
}

}  // namespace fisherlda
