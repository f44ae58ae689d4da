#include "core/train/rank_one.hpp"

#include "core/algebra/linalg.hpp"
#include "core/algebra/tridiagonal.hpp"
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
constexpr double kWidestRange = 0.5, kInterpolationError = 1e-11;

// A wider scatter is followed only once it has been formed as a matrix.
constexpr Index kWidestFactored = 1024;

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
  bool tridiagonalise(double lambda, double range);
  Matrix forms() const;

  std::shared_ptr<const Statistics> statistics;
  Vector centre;
  Matrix axes;       // z = axes (x - centre)
  Indices depths;    // of each axis, before its trailing zeros
  Matrix relations;  // whose products with x - centre are zero
  Matrix means;      // as z
  double tol = 0, low = 0, high = 0;
  Vector lambdas;

  // For each lambda, the first S + lambda I as L D L'. These are inv(D), and what L has below its
  // diagonal, which is empty without a ridge.
  Matrix inverse_pivots, multipliers;
};

bool RankOneUpdates::Basis::whiten(double rank_tol) {
  const Statistics& s = *statistics;
  const double n = s.counts.sum();
  const CovarianceModel model(s, Covariance(s.scatters[0].scaled(1 / n)), tol = rank_tol, false);
  if (model.has_flat_separation() || model.rank() == 0 ||
      !(model.headroom() > kMostGrowth * kMostGrowth))
    return false;
  axes = padded_rows(model.directions(identity(model.rank())));
  means = padded_rows(model.whiten(s.centred_means(centre)));
  inverse_pivots = Vector::Constant(means.cols(), 1 / n);
  lambdas = Vector::Zero(1);
  relations = padded_rows(model.null_axes(s));
  const Vector spreads = model.covariance().variances().cwiseSqrt();
  for (auto relation : relations.rowwise())
    relation /= relation.head(spreads.size()).cwiseProduct(spreads).norm();
  return true;
}

bool RankOneUpdates::Basis::tridiagonalise(double lambda, double range) {
  const Statistics& s = *statistics;
  const Index d = s.features();
  const Vector variances = (s.scatters[0].diagonal().array() + lambda) / s.counts.sum();
  if (!(column_inverse_std(variances, s).array() > 0).all()) return false;
  Tridiagonal t(s.scatters[0].dense());
  const double largest = t.diagonal.maxCoeff() + 2 * t.off_diagonal.lpNorm<Eigen::Infinity>();
  if (t.count_above(largest / kWorstCondition - lambda) < d) return false;
  means = padded_rows(product_nt(s.centred_means(centre), t.basis));
  axes = padded_rows(t.basis);
  lambdas = chebyshev_points(low = lambda * (1 - range / 16), high = lambda * (1 + range));
  inverse_pivots = multipliers = zeros(lambdas.size(), means.cols());
  for (Index p = 0; p < lambdas.size(); ++p) {
    for (Index j = 0; j < d; ++j) {
      const double coupling = j > 0 ? t.off_diagonal[j - 1] : 0;
      multipliers(p, j) = j > 0 ? coupling * inverse_pivots(p, j - 1) : 0;
      inverse_pivots(p, j) = 1 / (t.diagonal[j] + lambdas[p] - multipliers(p, j) * coupling);
    }
  }
  return true;
}

// Some means go through the substitution together, each in a lane of its own.
Matrix RankOneUpdates::Basis::forms() const {
  constexpr Index kTogether = 16;
  using Lanes = Eigen::Array<double, 1, kTogether>;
  Matrix found(lambdas.size(), means.rows());
  parallel_for(ceil_div(means.rows(), kTogether), [&](Index block) {
    const Span some = piece(block, kTogether, means.rows());
    const Matrix columns = transposed(means.middleRows(some.begin, some.size()), kTogether);
    for (Index p = 0; p < found.rows(); ++p) {
      Lanes y = Lanes::Zero(), total = y;
      for (Index j = 0; j < columns.rows(); ++j) {
        y = Eigen::Map<const Lanes>(&columns(j, 0)) -
            (multipliers.size() ? multipliers(p, j) : 0) * y;
        total += inverse_pivots(p, j) * y * y;
      }
      found.row(p).segment(some.begin, some.size()) = total.head(some.size());
    }
  });
  return found;
}

std::optional<RankOneUpdates> RankOneUpdates::start(std::shared_ptr<const Statistics> statistics,
                                                    const CovarianceRule& rule, double growth) {
  const Statistics& s = *statistics;
  const Index d = s.features();
  const bool is_matrix = s.scatters[0].smaller_order() == d;
  if (!Stream::suits(s) || s.present_classes() < 2 ||
      !(is_matrix || (rule.ridged() && d <= kWidestFactored)))
    return std::nullopt;
  RankOneUpdates u;
  u.counts_ = s.counts;
  u.diagonal_ = s.scatters[0].diagonal();
  u.squares_ = std::pow(s.counts.sum(), 2) / joint_size(s.counts, s.sizes.kish);
  u.relative_ = s.relative;
  u.copies_matter_ = s.distinct.list || s.distinct.has_copies();
  const Shape shape = u.shape(rule);
  if (!(shape.multiple > 0 && std::isfinite(shape.lambda))) return std::nullopt;

  const auto b = std::make_shared<Basis>();
  b->centre = s.centre(s.shares());
  b->statistics = std::move(statistics);
  const double range = std::clamp(1.5 * growth * double(capacity(d)), 1e-3, kWidestRange);
  if (!(rule.ridged() ? shape.lambda > 0 && b->tridiagonalise(shape.lambda, range)
                      : b->whiten(rule.tol)))
    return std::nullopt;
  for (const auto axis : b->axes.rowwise()) {
    Index depth = d;
    while (depth > 1 && axis[depth - 1] == 0) --depth;
    b->depths.push_back(depth);
  }
  u.forms_ = b->forms();
  u.basis_ = b;
  return u;
}

// A solve's products run several times as fast as those of a few rows, which wait for memory.
Index RankOneUpdates::rows_for_a_solve() const {
  const Index d = features(), classes = counts_.size();
  const Index row = d + classes + 6 * basis_->lambdas.size() * Index(terms_.size()) + 100;
  return (d * (d / 2 + 2 * classes) + 400 * (d + classes)) / (3 * row);
}

double RankOneUpdates::size() const {
  const double total = counts_.sum();
  return relative_ ? total * total / squares_ : total;
}

// As pooled_covariance has it. The multiple is zero where that would tune, or refuse.
RankOneUpdates::Shape RankOneUpdates::shape(const CovarianceRule& rule) const {
  const Index d = diagonal_.size(), classes = (counts_.array() > 0).count();
  const double rows = size();
  if (rule.tunes_pooled(rows - double(classes), d) || (rule.may_tune() && copies_matter_) ||
      rows <= double(classes))
    return {0, 0};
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
  return padded_rows(few_products(u, b.axes, b.depths.data()).leftCols(b.axes.rows()));
}

// R z for each row z and each lambda, with the lambdas of one row together. The threads share the
// terms, in parts that go by their number alone.
Matrix RankOneUpdates::solved(const Matrix& z) const {
  constexpr Index kTermsInAPart = 32;
  const Basis& b = *basis_;
  const Index points = b.lambdas.size(), coupled = b.multipliers.cols(),
              count = Index(terms_.size());
  std::vector<Matrix> parts(1 + ceil_div(count, kTermsInAPart));
  const auto work_out = [&](Index part) {
    Matrix& found = parts[part] = zeros(z.rows() * points, z.cols());
    const Span some = part > 0 ? piece(part - 1, kTermsInAPart, count) : Span{0, 0};
    for (Index t = some.begin; t < some.end; ++t) {
      for (Index i = 0; i < found.rows(); ++i) {
        const auto h = terms_[t]->row(i % points);
        found.row(i) -= h.dot(z.row(i / points)) * h;
      }
    }
    for (Index i = 0; part == 0 && i < found.rows(); ++i) {
      const Index p = i % points;
      auto v = found.row(i);
      v = z.row(i / points);
      for (Index j = 1; j < coupled; ++j) v[j] -= b.multipliers(p, j) * v[j - 1];
      v.array() *= b.inverse_pivots.row(p).array();
      for (Index j = coupled - 1; j > 0; --j) v[j - 1] -= b.multipliers(p, j) * v[j];
    }
  };
  parallel_rows(Index(parts.size()), 4 * kTermsInAPart * points * z.size(), [&](Span some) {
    for (Index part = some.begin; part < some.end; ++part) work_out(part);
  });
  for (std::size_t part = 1; part < parts.size(); ++part) parts[0] += parts[part];
  return std::move(parts[0]);
}

Matrix RankOneUpdates::times_means(const Matrix& v) const {
  Matrix products = few_products(v, basis_->means);
  parallel_rows(Index(moved_.size()), 2 * v.size(), [&](Span some) {
    for (Index m = some.begin; m < some.end; ++m) {
      for (Index i = 0; i < v.rows(); ++i) products(i, moved_[m]->k) = v.row(i).dot(moved_[m]->z);
    }
  });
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
  const std::optional<Matrix> turned = in_basis(padded_rows(gap));
  if (!turned) return false;
  const Vector z = *turned;

  Matrix h = solved(*turned);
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
  const Matrix parts = solved(*z);
  z->setZero();
  for (Index i = 0; i < parts.rows(); ++i)
    z->row(i / points) += scoring.mixture[i % points] * parts.row(i);
  Matrix scores = times_means(*z);
  if (!scores.leftCols(classes).allFinite()) return std::nullopt;
  scores.leftCols(classes).rowwise() += scoring.constants;
  return scores;
}

}  // namespace fisherlda
