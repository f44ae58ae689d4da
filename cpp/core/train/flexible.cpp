#include "core/train/flexible.hpp"

#include "core/algebra/cholesky.hpp"
#include "core/heldout/metrics.hpp"
#include "core/heldout/temperature.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/maps/feature_map.hpp"
#include "core/rows/copies.hpp"
#include "core/statistics/accumulate.hpp"
#include "core/statistics/column_moments.hpp"
#include "core/train/calibration.hpp"
#include "core/train/default_tuning.hpp"
#include "core/train/knots.hpp"

namespace fisherlda {
namespace {

// Regression rewards steps that a classifier does not need, which does harm when rows are few.
// Up to this many the classifier itself is cross-validated.
constexpr double kMostRowsLeftOut = 2500;

constexpr double kNoLoss = 1e-6;        // a smaller loss counts as a perfect fit
constexpr double kCriterionTie = 1e-5;  // errors within this share of each other are a tie

// The regression of the K - 1 orthonormal class scores on the standardised basis.
class ScoreRegression {
 public:
  ScoreRegression(const Statistics& s, const Matrix& roughness, double size)
      : n_(size), responses_(double(s.present_classes() - 1)) {
    const Vector shares = s.shares();
    cross_ = shares.cwiseSqrt().asDiagonal() * s.centred_means(s.centre(shares));
    const Matrix total = s.within_scatter().dense() / s.counts.sum() + cross_product(cross_);
    const Vector inverse_std = column_inverse_std(total.diagonal().transpose(), s);
    total_ = rescaled(total, inverse_std);
    roughness_ = rescaled(roughness, inverse_std);
    cross_ *= inverse_std.asDiagonal();
    for (Index i = 0; i < roughness.rows(); ++i) {
      for (Index j = 0; j <= i; ++j) {
        if (roughness_(i, j) != 0) entries_.emplace_back(i, j);
      }
    }
  }

  // With A = inv(total + smoothing roughness), the fit has tr(A total) degrees of freedom.
  double error(double smoothing) const {
    const Cholesky factor(total_ + smoothing * roughness_, rounding_variance(total_.rows()));
    const Matrix root = factor.whiten(identity(total_.rows()));  // A = root root'
    const Matrix fitted = product(cross_, root);
    const Matrix coefficients = product_nt(root, fitted);
    const double freedom = double(factor.rank()) - smoothing * penalty(root);
    const double residual = responses_ - fitted.squaredNorm() - smoothing * penalty(coefficients);
    const double left = 1 - (1 + kCost * freedom) / n_;
    return left > 0 ? std::max(residual, kNoLoss) / (left * left) : kInfinity;
  }

 private:
  // Each degree of freedom is charged twice, as in BRUTO, because plain GCV smooths too little.
  static constexpr double kCost = 2;

  // tr(m' roughness m), using its sparsity.
  double penalty(const Matrix& m) const {
    double sum = 0;
    for (const auto& [i, j] : entries_)
      sum += (i == j ? 1 : 2) * roughness_(i, j) * m.row(i).dot(m.row(j));
    return sum;
  }

  double n_, responses_;
  Matrix cross_, total_, roughness_;
  std::vector<std::pair<Index, Index>> entries_;
};

// Calls measure(i) for each candidate: side by side, or one at a time where that bounds the memory.
template <class Measure>
void for_candidates(Index count, Index features, const Measure& measure) {
  if (features <= 1024) return parallel_for(count, measure);
  for (Index i = 0; i < count; ++i) measure(i);
}

// Powers of ten from nearly linear downwards, then the half-steps beside the best of them.
double by_generalised_cross_validation(const Statistics& s, const Matrix& roughness, double size) {
  const ScoreRegression regression(s, roughness, size);
  std::vector<double> candidates = {1e3, 1e2, 1e1, 1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6};
  double best = candidates[0], least = kInfinity;
  for (int round = 0; round < 2; ++round) {
    std::vector<double> errors(candidates.size());
    for_candidates(Index(errors.size()), s.features(),
                   [&](Index i) { errors[i] = regression.error(candidates[i]); });
    for (std::size_t i = 0; i < errors.size(); ++i) {
      if (!(errors[i] < least * (1 - kCriterionTie))) continue;  // a tie goes to the earlier
      least = errors[i];
      best = candidates[i];
    }
    candidates = {best * std::sqrt(10.0), best / std::sqrt(10.0)};
  }
  return best;
}

// Each held-out row's Brier score, which is at its worst where the covariance needs the row.
Vector held_out_losses(const Sample& rows, const Statistics& s, const Matrix& raw,
                       const Spec& spec) {
  const CovarianceModel model(s, estimate_covariances(s, spec)[0], spec.covariance.tol);
  Matrix scores = held_out(rows, s, model.covariance(), model.whiten(raw),
                           model.whiten(s.centred_means(s.median_mean())))
                      .likelihoods;
  scores.rowwise() += Vector(s.counts.array().log());
  softmax(scores, false);
  for (Index i = 0; i < scores.rows(); ++i) scores(i, rows.label(i)) -= 1;
  const Vector losses = scores.rowwise().squaredNorm().transpose();
  return losses.array().isNaN().select(2.0, losses);
}

// The smoothest candidate whose loss is within one standard error of the least.
double by_leaving_one_out(const Sample& rows, const Statistics& s, const Scatter& roughness,
                          const CovarianceRule& rule) {
  const auto candidate = [](Index i) { return std::pow(10.0, 3 - 0.5 * double(i)); };
  const Matrix raw = residuals(rows, s);
  Matrix losses(17, raw.rows());
  for_candidates(losses.rows(), s.features(), [&](Index i) {
    Spec spec;
    spec.covariance = rule;
    spec.covariance.penalty = roughness.scaled(candidate(i));
    losses.row(i) = held_out_losses(rows, s, raw, spec);
  });
  const Vector shares = row_shares(Scoring::accuracy, rows);
  Index best;
  product_nt(losses, shares).col(0).minCoeff(&best);
  for (Index i = 0; i < best; ++i) {
    const Vector excess = losses.row(i) - losses.row(best);
    const double mean = excess.dot(shares);
    const double variance = (excess.array() - mean).square().matrix().dot(shares);
    if (mean <= std::sqrt(variance / kish_size(rows)) + kNoLoss) return candidate(i);
  }
  return candidate(best);
}

double choose_smoothing(const Sample& rows, const Statistics& s, const Scatter& roughness,
                        const CovarianceRule& rule) {
  require_square_memory(12, s.features());
  if (!roughness.diagonal().any()) return 0;
  const double size = kish_size(rows);
  return size <= kMostRowsLeftOut + 0.5
             ? by_leaving_one_out(*thinned(rows, Index(2 * kMostRowsLeftOut)), s, roughness, rule)
             : by_generalised_cross_validation(s, roughness.dense(), size);
}

// Nothing penalises the linear features, so where default LDA would shrink the columns, the basis
// is shrunk by as much. A large smoothing then gives that model.
void shrink_as_lda(CovarianceRule& rule, const Sample& distinct, const Scatter& roughness) {
  const std::optional<DefaultTuning> tuned = default_tuning(distinct, {});
  if (!tuned) return;
  rule.intensity = tuned->covariance.shrinkage[0];
  rule.target = Target::diagonal;

  // The linear features, which have no roughness, are multiples of the columns that vary, in order.
  const Vector &diagonal = tuned->diagonal, target = tuned->covariance.ridge / rule.intensity;
  rule.target_scales = Vector::Ones(roughness.features());
  for (Index j = 0, f = 0; j < diagonal.size() && f < roughness.features(); ++j) {
    if (diagonal[j] == 0) continue;
    while (f < roughness.features() && roughness.diagonal()[f] > 0) ++f;
    if (f < roughness.features()) rule.target_scales[f++] = target[j] / diagonal[j];
  }
}

MapDefinition basis_for(const Sample& distinct, const FlexibleSpec& flexible) {
  const ColumnMoments c = column_moments(distinct);
  const Vector scale = inverse_std_about(c.variances, c.means, distinct.rows.float32_columns());
  if (flexible.basis == FlexibleSpec::Basis::splines)
    return place_knots(distinct.rows, scale, flexible.degree, flexible.knots);
  return MonomialDefinition{{c.means, scale}, flexible.degree};
}

}  // namespace

Trained train_flexible(const Sample& sample, const Spec& spec, const FlexibleSpec& flexible) {
  const Subsample distinct = distinct_rows(sample);
  const MapDefinition definition = basis_for(*distinct, flexible);
  const SharedMap basis = make_map(lower(definition));
  spec.require_components(sample.classes, basis->outputs);

  const MappedRows features(distinct->rows, *basis);
  const Statistics s = accumulate(distinct->with(features), kOfFeatures);
  const Scatter roughness = Scatter::of_matrix(basis->roughness());
  Trained trained;
  Spec linear = spec.as_linear({flexible.axes});
  if (!flexible.smoothing) shrink_as_lda(linear.covariance, *distinct, roughness);
  trained.smoothing = flexible.smoothing ? *flexible.smoothing
                                         : choose_smoothing(distinct->with(features), s, roughness,
                                                            linear.covariance);
  linear.covariance.penalty = roughness.scaled(*trained.smoothing);
  Solution& m = trained.solution = fit(s, linear);
  if (spec.decision.calibrate) {
    const Subsample some = calibration_rows(*distinct, s);
    if (!temper_by_formula(m, s, linear, some->with(MappedRows(some->rows, *basis)))) {
      temper_by_refits(m, *distinct, [&](const Sample& rows) {
        Model own = fit(accumulate(rows.with(MappedRows(rows.rows, *basis)), kOfFeatures), linear);
        own.map = definition;
        return own;
      });
    }
  }
  m.map = definition;
  return trained;
}

}  // namespace fisherlda
