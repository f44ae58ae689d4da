#include "core/covariance/covariance_model.hpp"

#include "core/algebra/linalg.hpp"
#include "core/algebra/probes.hpp"
#include "core/covariance/krylov.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/statistics/fill_values.hpp"

namespace fisherlda {
namespace {

// Means that are within this many of a dropped direction's standard deviations differ by chance.
constexpr double kChanceSpreads = 8;

// Conjugate gradients cannot drop weak directions, as the rank rule does, and only add a small
// ridge. So an unregularised covariance is factorised up to this many features.
constexpr Index kWidestSparseSquare = 8192;

}  // namespace

CovarianceModel::CovarianceModel(Covariance c, Vector inverse_std, SharedWhitener whitener)
    : covariance_(std::move(c)),
      inverse_std_(std::move(inverse_std)),
      whitener_(std::move(whitener)) {}

CovarianceModel::CovarianceModel(const Statistics& s, Covariance given, double tol,
                                 bool may_iterate)
    : covariance_(std::move(given)), tol_(tol) {
  const Covariance& c = covariance_;
  require(c.features() == s.features(), "The covariance does not match the statistics.");
  const Vector variances = c.variances();
  require(variances.allFinite(), "The covariance is not finite.");
  require_representable(s, variances);
  if (s.ordinary.size() > 0) refuse_fill_values(s, s.within_scatter(), s.counts.sum());
  inverse_std_ = column_inverse_std(variances, s);
  flat_axes_.resize(0, s.features());

  const RankRule rule(c, inverse_std_, tol);
  const bool has_rows = s.spanning_rows() - double(s.present_classes()) >= double(s.features());
  if (may_iterate && (rule.regularised || (has_rows && s.features() > kWidestSparseSquare)) &&
      plan_iteration(c, inverse_std_, s.classes())) {
    solve_for_means(s, rule);
  } else if (std::optional<Factor> z = c.scatter.factor()) {
    factored_ = true;
    whitener_ = rule.regularised ? woodbury_whitener(c, std::move(*z), inverse_std_, rule.threshold)
                                 : gram_whitener(std::move(*z), inverse_std_, rule.threshold);
  } else {
    RankedFactor ranked = ranked_factor(c, s, inverse_std_, rule);
    columns_.assign(ranked.factor.order().begin(),
                    ranked.factor.order().begin() + ranked.factor.rank());
    std::sort(columns_.begin(), columns_.end());
    dropped_spread_ = ranked.dropped_spread;
    headroom_ = ranked.headroom;
    whitener_ = cholesky_whitener(std::move(ranked.factor), inverse_std_);
  }
  if (whitener_->rank() < s.features()) keep_flat_directions(s, rule);
}

void CovarianceModel::solve_for_means(const Statistics& s, const RankRule& rule) {
  iterative_ = true;
  if (!rule.regularised) covariance_.ridge += rule.floor * covariance_.scatter.diagonal();
  Index largest;
  s.counts.maxCoeff(&largest);
  Matrix means = s.centred_means(s.means.row(largest));
  means.row(largest) = s.means.row(largest);
  whitener_ =
      span_whitener(covariance_, inverse_std_, solve_iteratively(covariance_, inverse_std_, means));
}

Matrix CovarianceModel::solve(MatrixIn x) const {
  if (!iterative_) return directions(whiten(x));
  return solve_iteratively(covariance_, inverse_std_, x) +
         product(product_nt(x, flat_axes_), flat_axes_);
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
      plan_iteration(model->covariance_, model->inverse_std_, rows))
    return model;
  return std::make_shared<const CovarianceModel>(s, model->covariance_, model->tol_, false);
}

void CovarianceModel::keep_flat_directions(const Statistics& s, const RankRule& rule) {
  // A column with no spread within classes takes its scale from the spread of their means.
  const auto varies = inverse_std_.array() > 0;
  const bool drops_nothing =
      whitener_->rank() > 0 && (iterative_ || (factored_ && rule.regularised));
  if (drops_nothing && varies.all()) {
    flat_inverse_std_ = Vector::Zero(s.features());
    return;
  }
  const double classes = double(s.present_classes());
  const Matrix means = s.centred_means(s.centre((s.counts.array() > 0).cast<double>()));
  const Vector& flat_inverse_std = flat_inverse_std_ =
      varies.select(0.0, column_inverse_std(means.colwise().squaredNorm() / classes, s));

  const Index columns = varies.count() + (flat_inverse_std.array() > 0).count();
  const bool keep =
      s.spanning_rows() - classes >= double(columns) || rule.regularised || whitener_->rank() == 0;
  if (drops_nothing && !flat_inverse_std.any()) return;
  if (!keep && s.features() > kWidestWithoutRidge) {
    flat_separation_ = true;  // so few rows cannot show otherwise
    return;
  }
  const Matrix outside = whitener_->outside(scale_columns(means, inverse_std_)) +
                         scale_columns(means, flat_inverse_std);
  const double spread = std::sqrt(rule.floor);
  const Matrix separating =
      orthonormal_span(outside, std::min(std::max(spread, kChanceSpreads * dropped_spread_), 0.5));
  flat_separation_ = separating.rows() > 0;
  if (keep) flat_axes_ = scale_columns(separating, inverse_std_ + flat_inverse_std) / spread;
}

Matrix CovarianceModel::flat_loadings() const {
  if (flat_axes_.rows() == 0) return flat_axes_;
  const Vector spreads = inverses_or_zero(inverse_std_ + flat_inverse_std_);
  const Matrix standard = scale_columns(flat_axes_, spreads);
  return standard.rowwise().squaredNorm().cwiseInverse().asDiagonal() *
         scale_columns(standard, spreads);
}

Matrix CovarianceModel::null_axes(const Statistics& s) const {
  // The training rows' own departures, and those of rounding them to float32, must stay far below
  // one of these standard deviations.
  constexpr double kMargin = 100;
  if (flat_inverse_std_.size() == 0) return {};
  const Vector inverse_std = inverse_std_ + flat_inverse_std_;
  const Index count = (inverse_std.array() > 0).count() - rank();
  if (count <= 0) return {};
  // Probes become a basis once the range, and the separating directions, are taken out of them.
  const Matrix x = probes({0, count}, inverse_std.size());
  Matrix null = whitener_->outside(scale_columns(x, inverse_std_.cwiseSign())) +
                scale_columns(x, flat_inverse_std_.cwiseSign());
  if (flat_axes_.rows() > 0) {
    const Vector spreads = inverses_or_zero(inverse_std);
    const Matrix separating = orthonormal_in_order(scale_columns(flat_axes_, spreads), 0);
    null -= product(product_nt(null, separating), separating);
  }
  const double rounding =
      kSingleEpsilon * s.median_mean().cwiseProduct(inverse_std).cwiseAbs().maxCoeff();
  const double spread = std::min(
      std::max(1 / std::sqrt(s.size()), kMargin * std::max(dropped_spread_, rounding)), 1.0);
  return scale_columns(orthonormal_in_order(std::move(null), std::sqrt(kEpsilon)),
                       inverse_std / spread);
}

Matrix CovarianceModel::whiten(Matrix x) const {
  if (flat_axes_.rows() == 0) return whitener_->whiten(scale_columns(std::move(x), inverse_std_));
  Matrix both(x.rows(), rank());
  both.rightCols(flat_axes_.rows()) = product_nt(x, flat_axes_);
  both.leftCols(whitener_->rank()) = whitener_->whiten(scale_columns(std::move(x), inverse_std_));
  return both;
}

Matrix CovarianceModel::directions(MatrixIn z) const {
  Matrix x =
      scale_columns(whitener_->directions(copied(z.leftCols(whitener_->rank()))), inverse_std_);
  if (flat_axes_.rows() > 0) x += product(z.rightCols(flat_axes_.rows()), flat_axes_);
  return x;
}

Precision CovarianceModel::precision() const {
  // Without its pivoting a factor of full rank is triangular, and half the work to apply.
  const SharedWhitener in_order = Index(columns_.size()) == inverse_std_.size()
                                      ? triangular_whitener(covariance_, inverse_std_, columns_, 0)
                                      : nullptr;
  Precision p = (in_order ? in_order : whitener_)->precision();
  if (factored_) p.factors = canonical_rows(p.factors);
  p.factors.array().rowwise() *= inverse_std_.array();
  if (p.diagonal.size() > 0) p.diagonal.array() *= inverse_std_.array().square();
  return p;
}

double CovarianceModel::log_determinant() const {
  return whitener_->log_determinant() -
         2 * (inverse_std_.array() > 0).select(inverse_std_, 1.0).array().log().sum();
}

}  // namespace fisherlda
