#include "core/covariance/covariance_model.hpp"

#include "core/algebra/probes.hpp"
#include "core/covariance/krylov.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/statistics/fill_values.hpp"

namespace fisherlda {
namespace {

// Means that are within this many of a dropped direction's standard deviations differ by chance.
constexpr double kChanceSpreads = 8;

// Iteration has no rank rule but a floor, so without a ridge it waits for a square this wide.
constexpr Index kWidestSparseSquare = 8192;

Matrix in_units(Matrix x, const Vector& units) {
  parallel_rows(x.rows(), x.cols(), [&](Span s) {
    x.middleRows(s.begin, s.size()).array().rowwise() *= units.array();
  });
  return x;
}

}  // namespace

CovarianceModel::CovarianceModel(Covariance c, Vector units, SharedRange range)
    : covariance_(std::move(c)), units_(std::move(units)), range_(std::move(range)) {}

CovarianceModel::CovarianceModel(const Statistics& s, Covariance given, double tol,
                                 bool may_iterate)
    : covariance_(std::move(given)), tol_(tol) {
  const Covariance& c = covariance_;
  require(c.features() == s.features(), "The covariance does not match the statistics.");
  const Vector variances = c.variances();
  require(variances.allFinite(), "The covariance is not finite.");
  require_representable(s, variances);
  if (s.ordinary.size() > 0) refuse_fill_values(s, s.within_scatter(), s.counts.sum());
  units_ = column_units(variances, s);
  floored_.resize(0, s.features());

  const RankRule rule(c, units_, tol);
  const bool has_rows = s.spanning_rows() - double(s.present_classes()) >= double(s.features());
  if (may_iterate && (rule.regularised || (has_rows && s.features() > kWidestSparseSquare)) &&
      prefers_iteration(c.scatter, s.classes())) {
    solve_for_means(s, rule);
  } else if (std::optional<Factor> z = c.scatter.factor()) {
    factored_ = true;
    range_ = rule.regularised ? woodbury_range(c, std::move(*z), units_, rule.threshold)
                              : gram_range(std::move(*z), units_, rule.threshold);
  } else {
    RankedFactor ranked = ranked_factor(c, s, units_, rule);
    columns_.assign(ranked.factor.order().begin(),
                    ranked.factor.order().begin() + ranked.factor.rank());
    std::sort(columns_.begin(), columns_.end());
    dropped_spread_ = ranked.dropped_spread;
    headroom_ = ranked.headroom;
    range_ = cholesky_range(std::move(ranked.factor), units_);
  }
  if (range_->rank() < s.features()) keep_flat_directions(s, rule);
}

void CovarianceModel::solve_for_means(const Statistics& s, const RankRule& rule) {
  iterative_ = true;
  if (!rule.regularised) covariance_.ridge += rule.floor * covariance_.scatter.diagonal();
  Index largest;
  s.counts.maxCoeff(&largest);
  Matrix means = s.centred_means(s.means.row(largest));
  means.row(largest) = s.means.row(largest);
  range_ = span_range(covariance_, units_, solve_iteratively(covariance_, units_, means));
}

Matrix CovarianceModel::solve(MatrixIn x) const {
  if (!iterative_) return directions(whiten(x));
  return solve_iteratively(covariance_, units_, x) + product(product_nt(x, floored_), floored_);
}

Vector CovarianceModel::forms(const Matrix& x) const {
  if (!iterative_) return whiten(x).rowwise().squaredNorm().transpose();
  Vector forms(x.rows());
  for (Index b = 0; b * kSolvedAtOnce < x.rows(); ++b) {
    const Span span = piece(b, kSolvedAtOnce, x.rows());
    const auto rows = x.middleRows(span.begin, span.size());
    forms.segment(span.begin, span.size()) = solve(rows).cwiseProduct(rows).rowwise().sum();
  }
  return forms;
}

std::shared_ptr<const CovarianceModel> CovarianceModel::for_rows(
    std::shared_ptr<const CovarianceModel> model, const Statistics& s, Index rows) {
  const Scatter& scatter = model->covariance_.scatter;
  if (!model->iterative_ || scatter.smaller_order() > kWidestSparseSquare ||
      prefers_iteration(scatter, rows))
    return model;
  return std::make_shared<const CovarianceModel>(s, model->covariance_, model->tol_, false);
}

void CovarianceModel::keep_flat_directions(const Statistics& s, const RankRule& rule) {
  // A column with no spread within classes takes its scale from the spread of their means.
  const auto varies = units_.array() > 0;
  const double classes = double(s.present_classes());
  const Matrix means = s.centred_means(s.centre((s.counts.array() > 0).cast<double>()));
  const Vector& flat_units = flat_units_ =
      varies.select(0.0, column_units(means.colwise().squaredNorm() / classes, s));

  const Index columns = varies.count() + (flat_units.array() > 0).count();
  const bool keep =
      s.spanning_rows() - classes >= double(columns) || rule.regularised || range_->rank() == 0;
  if (range_->rank() > 0 && !flat_units.any() && (iterative_ || (factored_ && rule.regularised)))
    return;
  if (!keep && s.features() > kWidestWithoutRidge) {
    flat_separation_ = true;  // so few rows cannot show otherwise
    return;
  }
  const Matrix outside = range_->outside(in_units(means, units_)) + in_units(means, flat_units);
  const double spread = std::sqrt(rule.floor);
  const Matrix separating =
      orthonormal_span(outside, std::min(std::max(spread, kChanceSpreads * dropped_spread_), 0.5));
  flat_separation_ = separating.rows() > 0;
  if (keep) floored_ = in_units(separating, units_ + flat_units) / spread;
}

Matrix CovarianceModel::null_axes(const Statistics& s) const {
  // The training rows' own departures, and those of rounding them to float32, must stay far below
  // one of these standard deviations.
  constexpr double kMargin = 100;
  if (flat_units_.size() == 0) return {};
  const Vector units = units_ + flat_units_;
  const Index count = (units.array() > 0).count() - rank();
  if (count <= 0) return {};
  // Probes become a basis once the range, and the separating directions, are taken out of them.
  const Matrix x = probes({0, count}, units.size());
  Matrix null =
      range_->outside(in_units(x, units_.cwiseSign())) + in_units(x, flat_units_.cwiseSign());
  if (floored_.rows() > 0) {
    const Vector spreads = (units.array() > 0).select(units.cwiseInverse(), 0.0);
    const Matrix separating = orthonormal_in_order(in_units(floored_, spreads), 0);
    null -= product(product_nt(null, separating), separating);
  }
  const double rounding = kSingleEpsilon * s.middle().cwiseProduct(units).cwiseAbs().maxCoeff();
  const double spread = std::min(
      std::max(1 / std::sqrt(s.size()), kMargin * std::max(dropped_spread_, rounding)), 1.0);
  return in_units(orthonormal_in_order(std::move(null), std::sqrt(kEpsilon)), units / spread);
}

Matrix CovarianceModel::whiten(Matrix x) const {
  if (floored_.rows() == 0) return range_->whiten(in_units(std::move(x), units_));
  Matrix both(x.rows(), rank());
  both.rightCols(floored_.rows()) = product_nt(x, floored_);
  both.leftCols(range_->rank()) = range_->whiten(in_units(std::move(x), units_));
  return both;
}

Matrix CovarianceModel::directions(MatrixIn z) const {
  Matrix x = in_units(range_->directions(copied(z.leftCols(range_->rank()))), units_);
  if (floored_.rows() > 0) x += product(z.rightCols(floored_.rows()), floored_);
  return x;
}

Precision CovarianceModel::precision() const {
  // Without its pivoting a factor of full rank is triangular, and half the work to apply.
  const SharedRange in_order = Index(columns_.size()) == units_.size()
                                   ? triangular_range(covariance_, units_, columns_, 0)
                                   : nullptr;
  Precision p = (in_order ? in_order : range_)->precision();
  if (factored_) p.factors = canonical_rows(p.factors);
  p.factors.array().rowwise() *= units_.array();
  if (p.diagonal.size() > 0) p.diagonal.array() *= units_.array().square();
  return p;
}

double CovarianceModel::log_determinant() const {
  return range_->log_determinant() -
         2 * (units_.array() > 0).select(units_, 1.0).array().log().sum();
}

}  // namespace fisherlda
