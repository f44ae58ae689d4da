#include "core/covariance/whitener.hpp"

#include "core/algebra/linalg.hpp"

namespace fisherlda {
namespace {

template <class Rows>
Matrix in_units(const Rows& x, const Vector& units) {
  return x.array().rowwise() * units.array();
}

// A column that varies, but has lost its variance to underflow, must not pass for a constant.
void require_representable(const Statistics& s, const Vector& variances) {
  const double weight = std::min(s.counts.sum(), 1.0);
  const auto present = s.counts.transpose().array() > 0;
  for (Index j = 0; j < s.features(); ++j) {
    if (variances[j] * weight >= 1e-280) continue;
    const double low = present.select(s.means.col(j), kInfinity).minCoeff();
    const double high = present.select(s.means.col(j), -kInfinity).maxCoeff();
    if (low == high || std::max(-low, high) * std::sqrt(weight) > 1e-120) continue;
    throw std::invalid_argument(
        "The values in column " + std::to_string(j) +
        " of X, or their weights, are too small: their squares underflow float64. Rescale them.");
  }
}

}  // namespace

// The size is that of the second smallest mean: a spread that two classes can resolve may tell them
// apart, though another holds a fill value such as 1e20.
Vector column_units(const Vector& variances, const Statistics& s) {
  Vector smallest = Vector::Constant(s.features(), kInfinity), size = smallest;
  for (Index k = 0; k < s.classes(); ++k) {
    if (s.counts[k] == 0) continue;
    size = size.cwiseMin(smallest.cwiseMax(s.means.row(k).cwiseAbs()));
    smallest = smallest.cwiseMin(s.means.row(k).cwiseAbs());
  }
  if (s.present_classes() < 2) size = smallest;
  const auto spread = variances.array().max(0.0).sqrt().eval();
  return (spread > kRoundingSpread * size.array()).select(spread.inverse(), 0.0);
}

Whitener::Whitener(const Statistics& s, const Covariance& c, double tol) {
  require(c.features() == s.features(), "The covariance does not match the statistics.");
  const Index d = s.features(), classes = s.present_classes();
  const Vector variances = c.variances();
  require(variances.allFinite(), "The covariance is not finite.");
  require_representable(s, variances);
  units_ = column_units(variances, s);
  const auto varies = units_.array() > 0;
  const double floor = std::max(tol * tol, rounding_variance(d));

  // A ridge is the caller's own answer to small variances, so it is taken as given.
  const bool regularised = varies.any() && (c.ridge.array() > 0 || !varies).all();
  const double threshold = regularised ? rounding_variance(d) : floor;
  if (!c.factored) {
    range_ = cholesky_range(c, units_, threshold);
  } else if (regularised) {
    range_ = woodbury_range(c, units_, threshold);
  } else {
    range_ = gram_range(c, units_, threshold);
  }
  if (range_->rank() == d) return;

  // A column with no spread within classes takes its scale from the spread of their means.
  const Vector equal = (s.counts.array() > 0).cast<double>();
  const Matrix means = s.centred_means(s.centre(equal));
  const Vector flat_units =
      varies.select(0.0, column_units(means.colwise().squaredNorm() / double(classes), s));
  const Index columns = varies.count() + (flat_units.array() > 0).count();
  const bool enough_rows = s.effective_rows() - double(classes) >= double(columns);
  const bool keep = enough_rows || regularised || range_->rank() == 0;
  if (!keep && c.factored) {
    flat_separation_ = true;  // so few rows cannot show otherwise
    return;
  }

  const Matrix outside = range_->outside(in_units(means, units_)) + in_units(means, flat_units);
  const Matrix separating = orthonormal_span(outside, std::min(std::sqrt(floor), 0.5));
  flat_separation_ = separating.rows() > 0;
  if (keep) floored_ = in_units(separating, units_ + flat_units) / std::sqrt(floor);
}

Matrix Whitener::whiten(MatrixIn x) const {
  Matrix z = range_->whiten(in_units(x, units_));
  if (floored_.rows() == 0) return z;
  Matrix both(x.rows(), rank());
  both.leftCols(z.cols()) = z;
  both.rightCols(floored_.rows()) = product_nt(x, floored_);
  return both;
}

Matrix Whitener::directions(MatrixIn z) const {
  Matrix x = range_->directions(z.leftCols(range_->rank()));
  x.array().rowwise() *= units_.array();
  if (floored_.rows() > 0) x += product(z.rightCols(floored_.rows()), floored_);
  return x;
}

}  // namespace fisherlda
