#include "core/covariance/whitener.hpp"

#include "core/algebra/cholesky.hpp"
#include "core/algebra/eigensolver.hpp"
#include "core/algebra/linalg.hpp"
#include "core/machine/memory.hpp"

namespace fisherlda {
namespace {

class CholeskyWhitener final : public Whitener {
 public:
  CholeskyWhitener(Cholesky factor, const Vector& inverse_std) : factor_(std::move(factor)) {
    // Each redundant column, less its regression on the pivot columns, is a null vector.
    Indices redundant;
    for (Index j = rank(); j < inverse_std.size(); ++j) {
      if (inverse_std[factor_.order()[j]] > 0) redundant.push_back(j);
    }
    if (redundant.empty()) return;
    Matrix loadings(Index(redundant.size()), rank());
    for (Index i = 0; i < loadings.rows(); ++i) {
      loadings.row(i) = -factor_.remainder().col(redundant[i] - rank()).transpose();
    }
    Matrix null = factor_.directions(std::move(loadings));
    for (Index i = 0; i < null.rows(); ++i) null(i, factor_.order()[redundant[i]]) = 1;
    null_ = transposed(Cholesky(gram(null), 0).whiten(transposed(null)));
  }

  Index rank() const override { return factor_.rank(); }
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

class TriangularWhitener final : public Whitener {
 public:
  TriangularWhitener(Matrix correlation, Indices columns, Index features, double threshold)
      : factor_(std::move(correlation), threshold, false),
        columns_(std::move(columns)),
        features_(features) {}

  Index rank() const override { return factor_.rank(); }
  double log_determinant() const override { return factor_.log_determinant(); }
  Matrix whiten(Matrix x) const override {
    return factor_.whiten(has_all() ? std::move(x) : columns_of(x, columns_));
  }
  Matrix directions(Matrix z) const override {
    if (has_all()) return factor_.directions(std::move(z));
    Matrix x = zeros(z.rows(), features_);
    x(Eigen::placeholders::all, columns_) = factor_.directions(std::move(z));
    return x;
  }
  Matrix outside(Matrix x) const override { return zeros(x.rows(), x.cols()); }

 private:
  bool has_all() const { return Index(columns_.size()) == features_; }

  Cholesky factor_;
  Indices columns_;
  Index features_;
};

class SpanWhitener final : public Whitener {
 public:
  SpanWhitener(const Covariance& c, const Vector& inverse_std, const Matrix& solved) {
    // A solution is redundant if the earlier ones explain all but this share of its squared length:
    // the rest is the error of the iteration.
    constexpr double kSameDirection = 1e-13;
    const Matrix products = c.scatter.forms(solved) + gram(solved, c.ridge.data());
    const Vector scales = (products.diagonal().array() > 0)
                              .select(products.diagonal().array().rsqrt(), 0.0)
                              .transpose();
    const Cholesky factor(rescaled(products, scales), kSameDirection);
    const Vector spreads = inverses_or_zero(inverse_std);
    basis_ = scale_columns(
        product(Matrix(factor.directions(identity(factor.rank())) * scales.asDiagonal()), solved),
        spreads);
  }

  Index rank() const override { return basis_.rows(); }
  Matrix whiten(Matrix x) const override { return product_nt(x, basis_); }
  Matrix directions(Matrix z) const override { return product(z, basis_); }
  Matrix outside(Matrix x) const override { return zeros(x.rows(), x.cols()); }

 private:
  Matrix basis_;
};

// A factor times diag(columns).
struct ScaledFactor {
  Matrix reduce(Matrix x) const {  // x Z'
    x.array().rowwise() *= columns.array();
    return factor.reduce(x);
  }
  Matrix expand(Matrix y) const {  // y Z
    Matrix x = factor.expand(std::move(y));
    x.array().rowwise() *= columns.array();
    return x;
  }

  Factor factor;
  Vector columns;
};

// With G = Z Z' and H'H its pseudo-inverse, the pseudo-inverse of Z'Z is Z' (H'H)^2 Z.
class GramWhitener final : public Whitener {
 public:
  GramWhitener(Factor z, const Vector& inverse_std, double threshold)
      : z_{std::move(z), inverse_std} {
    Matrix g = z_.factor.products(inverse_std);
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
class WoodburyWhitener final : public Whitener {
 public:
  WoodburyWhitener(const Covariance& c, Factor z, const Vector& inverse_std, double threshold)
      : scales_(ridge_scales(c, inverse_std, threshold)),
        z_{std::move(z), scales_.cwiseProduct(inverse_std)},
        factor_(
            plus_identity(c.ridge_products ? *c.ridge_products : z_.factor.products(z_.columns)), 0,
            false) {
    require(factor_.rank() == z_.factor.rows(), "The shrinkage is too small for float64.");
    shifted_ = uninitialized(factor_.rank(), factor_.rank());
    shifted_ = factor_.triangle();
    shifted_.diagonal().array() += 1;
    columns_ = where_positive(inverse_std);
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

  // inv(I + Z'Z) = I - Z' inv(I + Z Z') Z
  Precision precision() const override {
    return {z_.expand(factor_.directions(identity(factor_.rank()))) * scales_.asDiagonal(),
            scales_.cwiseAbs2()};
  }

  double log_determinant() const override {
    return factor_.log_determinant() - 2 * scales_(columns_).array().log().sum();
  }

 private:
  static Matrix plus_identity(Matrix m) {
    m.diagonal().array() += 1;
    return m;
  }

  static Vector ridge_scales(const Covariance& c, const Vector& inverse_std, double threshold) {
    const auto ridge = c.ridge.array() * inverse_std.array() * inverse_std.array();
    return (inverse_std.array() > 0).select(ridge.max(threshold).rsqrt(), 0.0);
  }

  Vector scales_;
  ScaledFactor z_;
  Cholesky factor_;
  Matrix shifted_;
  Indices columns_;
};

}  // namespace

Precision Whitener::precision() const { return {directions(identity(rank())), {}}; }

SharedWhitener cholesky_whitener(Cholesky factor, const Vector& inverse_std) {
  return std::make_shared<CholeskyWhitener>(std::move(factor), inverse_std);
}

SharedWhitener triangular_whitener(const Covariance& c, const Vector& inverse_std,
                                   const Indices& columns, double threshold) {
  Matrix correlation = c.dense(inverse_std);
  if (Index(columns.size()) < correlation.rows())
    correlation = Matrix(correlation(columns, columns));
  auto whitener = std::make_shared<TriangularWhitener>(std::move(correlation), columns,
                                                       inverse_std.size(), threshold);
  return whitener->rank() == Index(columns.size()) ? whitener : nullptr;
}

SharedWhitener span_whitener(const Covariance& c, const Vector& inverse_std, const Matrix& solved) {
  return std::make_shared<SpanWhitener>(c, inverse_std, solved);
}

SharedWhitener gram_whitener(Factor z, const Vector& inverse_std, double threshold) {
  return std::make_shared<GramWhitener>(std::move(z), inverse_std, threshold);
}

SharedWhitener woodbury_whitener(const Covariance& c, Factor z, const Vector& inverse_std,
                                 double threshold) {
  return std::make_shared<WoodburyWhitener>(c, std::move(z), inverse_std, threshold);
}

}  // namespace fisherlda
