#include "core/train/rank_one.hpp"

#include "core/algebra/eigensolver.hpp"
#include "core/covariance/covariance_model.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/predict/row_functions.hpp"

namespace fisherlda {
namespace {

// Limits that keep about eight digits in a score: on the condition of S + lambda I, on a mean's
// squared distance from the centre, and on how far one row outweighs S along its own direction.
constexpr double kWorstCondition = 1e7, kFarthestMean = 1e7, kMostLeverage = 1e3;

// Without a ridge, a column's scatter may grow this much, if the rank rule had its square to spare.
constexpr double kMostGrowth = 4;

// How far a row may depart from a relation between standardised columns.
constexpr double kMostDeparture = 1e-5;

// The range of lambda is at most this share of it, and R is interpolated to this share of itself.
constexpr double kWidestRange = 0.5, kInterpolationError = 1e-12;

// A wider scatter is followed only once it has been formed as a matrix.
constexpr Index kWidestFactored = 1024;

Matrix with_whole_vectors(MatrixIn m) {
  Matrix padded = zeros(m.rows(), simd::padded(m.cols()));
  padded.leftCols(m.cols()) = m;
  return padded;
}

// x weights', for rows of whole vectors.
Matrix few_products(const Matrix& x, const Matrix& weights, const Index* depths = nullptr) {
  Matrix out(x.rows(), simd::padded(round_up(weights.rows(), kDotsAtOnce)));
  multiply_rows(weights, weights.rows(), depths, x.data(), x.rows(), out.data(), out.cols());
  return out;
}

// R has its poles at lambda <= 0, whose distance from the range sets how fast the error falls.
Vector chebyshev_points(double low, double high) {
  const double middle = (low + high) / 2, half = (high - low) / 2;
  Vector points(Index(std::ceil(std::log(kInterpolationError) / -std::acosh(middle / half))));
  for (Index j = 0; j < points.size(); ++j)
    points[j] =
        middle + half * std::cos(double(EIGEN_PI) * (double(j) + 0.5) / double(points.size()));
  return points;
}

Vector lagrange_weights(const Vector& points, double at) {
  Vector weights = Vector::Ones(points.size());
  for (Index j = 0; j < points.size(); ++j) {
    for (Index i = 0; i < points.size(); ++i)
      weights[j] *= i == j ? 1 : (at - points[i]) / (points[j] - points[i]);
  }
  return weights;
}

}  // namespace

// Rows are padded to whole vectors.
struct RankOneUpdates::Basis {
  bool whiten(double tol);
  bool diagonalise(double lambda, double range);

  std::shared_ptr<const Statistics> statistics;
  Vector centre;
  Matrix axes;       // z = axes (x - centre)
  Indices depths;    // of each axis, before its trailing zeros
  Matrix relations;  // whose products with x - centre are zero
  Matrix means;      // as z
  Vector spectrum;   // the first S, as a diagonal
  double tol = 0, low = 0, high = 0;
  Vector lambdas;
  Matrix inverses;  // of spectrum + lambda, for each
};

bool RankOneUpdates::Basis::whiten(double rank_tol) {
  const Statistics& s = *statistics;
  const double n = s.counts.sum();
  const CovarianceModel model(s, Covariance(s.scatters[0].scaled(1 / n)), tol = rank_tol, false);
  if (model.has_flat_separation() || model.rank() == 0 ||
      !(model.headroom() > kMostGrowth * kMostGrowth))
    return false;
  axes = with_whole_vectors(model.directions(identity(model.rank())));
  means = with_whole_vectors(model.whiten(s.centred_means(centre)));
  spectrum = Vector::Constant(means.cols(), n);
  lambdas = Vector::Zero(1);
  relations = with_whole_vectors(model.null_axes(s));
  const Vector spreads = model.covariance().variances().cwiseSqrt();
  for (auto relation : relations.rowwise())
    relation /= relation.head(spreads.size()).cwiseProduct(spreads).norm();
  return true;
}

bool RankOneUpdates::Basis::diagonalise(double lambda, double range) {
  const Statistics& s = *statistics;
  const Vector variances = (s.scatters[0].diagonal().array() + lambda) / s.counts.sum();
  if (!(column_inverse_std(variances, s).array() > 0).all()) return false;
  const Spectrum found = eigenpairs(s.scatters[0].dense());
  if (!(found.values[0] < kWorstCondition * (lambda + found.values.minCoeff()))) return false;
  axes = with_whole_vectors(found.vectors);
  means = with_whole_vectors(product_nt(s.centred_means(centre), found.vectors));
  spectrum = with_whole_vectors(found.values.cwiseMax(0.0));
  lambdas = chebyshev_points(low = lambda * (1 - range / 16), high = lambda * (1 + range));
  return true;
}

std::optional<RankOneUpdates> RankOneUpdates::start(std::shared_ptr<const Statistics> statistics,
                                                    const CovarianceRule& rule, double growth) {
  const Statistics& s = *statistics;
  const Index d = s.features();
  const bool is_matrix = s.scatters[0].smaller_order() == d;
  const bool counts_rows = rule.may_tune() && (s.distinct.list || s.distinct.has_copies());
  if (!Stream::suits(s) || s.present_classes() < 2 || counts_rows ||
      !(is_matrix || (rule.ridged() && d <= kWidestFactored)))
    return std::nullopt;
  RankOneUpdates u;
  u.counts_ = s.counts;
  u.diagonal_ = s.scatters[0].diagonal();
  u.squares_ = std::pow(s.counts.sum(), 2) / joint_size(s.counts, s.sizes.kish);
  u.relative_ = s.relative;
  const Shape shape = u.shape(rule);
  if (!(shape.multiple > 0 && std::isfinite(shape.lambda))) return std::nullopt;

  const auto b = std::make_shared<Basis>();
  b->centre = s.centre(s.shares());
  b->statistics = std::move(statistics);
  const double range = std::clamp(1.5 * growth * double(capacity(d)), 1e-3, kWidestRange);
  if (!(rule.ridged() ? shape.lambda > 0 && b->diagonalise(shape.lambda, range)
                      : b->whiten(rule.tol)))
    return std::nullopt;
  for (const auto axis : b->axes.rowwise()) {
    Index depth = d;
    while (depth > 1 && axis[depth - 1] == 0) --depth;
    b->depths.push_back(depth);
  }
  b->inverses = (b->spectrum.replicate(b->lambdas.size(), 1).colwise() + b->lambdas.transpose())
                    .cwiseInverse();
  u.forms_ = product_nt(b->inverses, Matrix(b->means.cwiseAbs2()));
  u.basis_ = b;
  return u;
}

double RankOneUpdates::size() const {
  const double total = counts_.sum();
  return relative_ ? total * total / squares_ : total;
}

// As pooled_covariance has it. The multiple is zero where that would tune, or refuse.
RankOneUpdates::Shape RankOneUpdates::shape(const CovarianceRule& rule) const {
  const Index d = diagonal_.size(), classes = (counts_.array() > 0).count();
  const double rows = size();
  if (rule.tunes_pooled(rows - double(classes), d) || rows <= double(classes)) return {0, 0};
  const double amount = rule.intensity, divisor = rule.divisor(counts_.sum(), rows, classes);
  const double multiple = (1 - rule.ridge) * (1 - amount) / divisor;
  return {multiple, amount / (1 - amount) * diagonal_.mean() + rule.ridge / multiple};
}

void RankOneUpdates::decay(double factor) {
  inflation_ /= factor;
  relative_ |= factor != 1;
}

std::optional<Matrix> RankOneUpdates::in_basis(const Matrix& u) const {
  const Basis& b = *basis_;
  if (b.relations.size() > 0 &&
      !(few_products(u, b.relations).leftCols(b.relations.rows()).array().abs() < kMostDeparture)
           .all())
    return std::nullopt;
  return with_whole_vectors(few_products(u, b.axes, b.depths.data()).leftCols(b.axes.rows()));
}

// R z, at one lambda.
Vector RankOneUpdates::solved(const Vector& z, Index point) const {
  Vector v = z.cwiseProduct(basis_->inverses.row(point));
  for (const SharedMatrix& term : terms_) v -= term->row(point).dot(z) * term->row(point);
  return v;
}

Matrix RankOneUpdates::times_means(const Matrix& v) const {
  Matrix products = few_products(v, basis_->means);
  for (const auto& mean : moved_) {
    for (Index i = 0; i < v.rows(); ++i) products(i, mean->k) = v.row(i).dot(mean->z);
  }
  return products;
}

bool RankOneUpdates::add(const StreamRow& row) {
  const Basis& b = *basis_;
  const Statistics& s = *b.statistics;
  const Label k = row.label;
  if (Index(terms_.size()) >= capacity(s.features()) || !(inflation_ < 1e6)) return false;

  // The mean moves by `step` of its gap to the row, and S gains `gain` times the gap's square.
  const auto earlier =
      std::find_if(moved_.begin(), moved_.end(), [&](auto& m) { return m->k == k; });
  MovedMean mean =
      earlier == moved_.end() ? MovedMean{k, s.means.row(k), b.means.row(k)} : **earlier;
  const double weight = row.weight * inflation_, step = weight / (counts_[k] + weight),
               gain = counts_[k] * step;
  const Vector gap = row.x - mean.x;
  counts_[k] += weight;
  squares_ += weight * weight;
  relative_ |= row.weight != std::floor(row.weight);
  diagonal_ += gain * gap.cwiseAbs2();
  if (b.high == 0 && (diagonal_.array() > kMostGrowth * s.scatters[0].diagonal().array()).any())
    return false;
  const std::optional<Matrix> turned = in_basis(with_whole_vectors(gap));
  if (!turned) return false;
  const Vector z = *turned;

  Matrix h(b.lambdas.size(), z.size());
  parallel_rows(h.rows(), Index(terms_.size()) * z.size(), [&](Span points) {
    for (Index j = points.begin; j < points.end; ++j) h.row(j) = solved(z, j);
  });
  Matrix along = times_means(h);
  for (Index j = 0; j < h.rows(); ++j) {
    const double length = h.row(j).dot(z), lost = gain / (1 + gain * length);
    if (!(gain * length < kMostLeverage)) return false;
    forms_(j, k) += step * (2 * along(j, k) + step * length);
    along(j, k) += step * length;
    forms_.row(j) -= lost * along.row(j).head(forms_.cols()).cwiseAbs2();
    h.row(j) *= std::sqrt(lost);
  }
  terms_.push_back(share(std::move(h)));
  mean.x += step * gap;
  mean.z += step * z;
  (earlier == moved_.end() ? moved_.emplace_back() : *earlier) =
      std::make_shared<const MovedMean>(std::move(mean));
  return true;
}

std::optional<RankOneUpdates::Scoring> RankOneUpdates::scoring(const CovarianceRule& rule,
                                                               const Vector& priors) const {
  const Basis& b = *basis_;
  const auto [multiple, lambda] = shape(rule);
  if (!(multiple > 0 && lambda >= b.low && lambda <= b.high) ||
      (!rule.ridged() && rule.tol != b.tol))
    return std::nullopt;
  const Vector mixture = lagrange_weights(b.lambdas, lambda) / multiple;
  Vector forms = Vector::Zero(forms_.cols());
  for (Index j = 0; j < mixture.size(); ++j) forms += mixture[j] * forms_.row(j);
  if (!(forms.maxCoeff() < kFarthestMean)) return std::nullopt;
  return Scoring{mixture, priors.array().log() - forms.array() / 2};
}

std::optional<Matrix> RankOneUpdates::scores(const Scoring& scoring, const Rows& rows) const {
  const Index d = rows.width, points = scoring.mixture.size(), classes = counts_.size();
  Matrix u(rows.count, simd::padded(d));
  rows.read({0, rows.count}, {0, d}, u.data(), u.cols());
  u.leftCols(d).rowwise() -= basis_->centre;
  u.rightCols(u.cols() - d).setZero();
  std::optional<Matrix> z = u.allFinite() ? in_basis(u) : std::nullopt;
  if (!z) return std::nullopt;
  Matrix parts(rows.count * points, z->cols());
  parallel_rows(parts.rows(), Index(terms_.size()) * z->cols(), [&](Span some) {
    for (Index i = some.begin; i < some.end; ++i)
      parts.row(i) = scoring.mixture[i % points] * solved(z->row(i / points), i % points);
  });
  z->setZero();
  for (Index i = 0; i < parts.rows(); ++i) z->row(i / points) += parts.row(i);
  Matrix scores = times_means(*z);
  if (!scores.leftCols(classes).allFinite()) return std::nullopt;
  scores.leftCols(classes).rowwise() += scoring.constants;
  return scores;
}

}  // namespace fisherlda
