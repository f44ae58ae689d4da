// A covariance that has been pooled, shrunk and ranked: all that a discriminant asks of one.
#pragma once

#include "core/covariance/pooling.hpp"
#include "core/covariance/whitener.hpp"

namespace fisherlda {

// A d x rank() map W with W' C W = I.
//
// Columns are scaled to unit variance. The directions that the rank rule finds real are whitened,
// and the others dropped, but for those that separate the class means: given enough rows, these are
// kept with their variance floored at tol^2.
class CovarianceModel {
 public:
  CovarianceModel(const Statistics& s, Covariance c, double tol, bool may_iterate = true);

  // QDA's, which all have the same rank; null for an empty class. Throws ClassError if one is
  // singular beyond the columns that are redundant in all.
  static std::vector<std::shared_ptr<const CovarianceModel>> of_classes(
      const Statistics& s, const std::vector<Covariance>& covariances, double tol);

  const Covariance& covariance() const { return covariance_; }
  Index rank() const { return whitener_->rank() + flat_axes_.rows(); }

  // Whether a direction without spread separates the means, whether or not it is kept.
  bool has_flat_separation() const { return flat_separation_; }

  // How many times smaller a variance could get before the rank rule might drop it; 0 if unknown.
  double headroom() const { return headroom_; }

  // A largest set of columns of which none is constant or redundant, if the covariance is dense.
  const Indices& independent_columns() const { return columns_; }

  Matrix whiten(Matrix x) const;        // x W
  Matrix directions(MatrixIn z) const;  // z W'

  // x inv(C). If the model is iterative, W spans only what classifying needs, and this is more than
  // x W W'.
  Matrix solve(MatrixIn x) const;
  bool is_iterative() const { return iterative_; }

  // x inv(C) x' for each row.
  Vector forms(const Matrix& x) const;

  // `model`, or if that iterates and so many rows repay a factorisation, one that has it.
  static std::shared_ptr<const CovarianceModel> for_rows(
      std::shared_ptr<const CovarianceModel> model, const Statistics& s, Index rows);

  // W W' but for `flat_axes`, in a form that does not depend on the training rows' own directions.
  Precision precision() const;
  // The last rows of W' (any x d). A flat direction has no spread within the classes, but separates
  // their means.
  const Matrix& flat_axes() const { return flat_axes_; }

  // F, such that flooring the variance along `flat_axes` adds F'F to the covariance.
  Matrix flat_loadings() const;

  // Rows that span the dropped directions among the columns that are not constant, each over the
  // standard deviation that NullSpace gives it.
  Matrix null_axes(const Statistics& s) const;

  // log det(C), only for the models from of_classes, and up to a constant that they share.
  double log_determinant() const;

 private:
  CovarianceModel(Covariance c, Vector inverse_std, SharedWhitener whitener);
  void solve_for_means(const Statistics& s, const RankRule& rule);
  void keep_flat_directions(const Statistics& s, const RankRule& rule);

  Covariance covariance_;
  Vector inverse_std_;  // one over each column's spread, or zero where it has none
  SharedWhitener whitener_;
  Indices columns_;
  Matrix flat_axes_;  // more rows of W'
  // For a column with no spread within the classes, one over the spread of their means.
  Vector flat_inverse_std_;
  double tol_ = 0, headroom_ = 0, dropped_spread_ = 0;
  bool flat_separation_ = false, factored_ = false, iterative_ = false;
};

// Without a ridge, wide data has a regular covariance only if most of its columns are redundant.
// That is looked into up to this width.
constexpr Index kWidestWithoutRidge = 2048;

}  // namespace fisherlda
