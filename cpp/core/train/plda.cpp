#include "core/train/plda.hpp"

#include "core/covariance/covariance_model.hpp"
#include "core/covariance/tuning.hpp"
#include "core/machine/memory.hpp"
#include "core/solve/axes.hpp"

namespace fisherlda {
namespace {

// With fewer degrees of freedom than features the likelihood has no maximum, and with a few more
// the maximum scores new classes almost at random. Below this many to a feature, the pooled
// covariance is first shrunk as LDA's is.
constexpr double kFreedomForMaximum = 2;

// One class, and half of another.
constexpr double kFewestWeightedClasses = 1.5;

// Sizes that come from fractional weights are whole numbers only to within this share.
constexpr double kRoundingOfSizes = 1e-9;

// The sizes and weights of the classes that have rows. Where only the weights' ratios count, a
// class that weighs less than one typical row counts in part, so that it fades as its weight does.
WhitenedClasses classes_without_means(const Statistics& s) {
  const Indices present = s.present();
  const Vector sizes = (s.relative ? s.sizes.kish : s.counts)(present);
  const Vector worth = s.counts(present) * (s.size() / s.counts.sum());
  return {Matrix(), sizes.cwiseMax(1.0), worth.cwiseMin(1.0)};
}

// The unbiased covariance within the classes, by the rank rule.
CovarianceModel within_classes(const Statistics& s) {
  double divisor = 0;
  for (const Index k : s.present()) divisor += s.counts[k] - s.counts[k] / s.size(k);
  Covariance c = weighted_scatter(s, Vector::Constant(s.classes(), 1 / divisor), nullptr);

  // Only the directions that vary within the classes need rows. So redundant columns do not count,
  // wherever it is cheap to find them. Copies of a row count once.
  WhitenedClasses distinct = classes_without_means(s);
  distinct.sizes = Evidence::for_pooled_covariance(s).sizes.kish(s.present()).cwiseMax(1.0);
  const double most = distinct.freedom() * (1 + kRoundingOfSizes) / kFreedomForMaximum;
  const Index varying = (column_inverse_std(c.variances(), s).array() > 0).count();
  if (double(varying) <= most ||
      std::max(varying, c.scatter.smaller_order()) <= kWidestWithoutRidge) {
    CovarianceModel plain(s, c, kDefaultTol);
    const Index flat = plain.flat_axes().rows();
    const bool loses_separation = plain.has_flat_separation() && flat == 0;
    if (double(plain.rank() - flat) <= most && !loses_separation) return plain;
  }
  shrink_as_tuned(c, s, std::nullopt);
  return {s, std::move(c), kDefaultTol};
}

// x C, for the covariance that the model whitens.
Matrix times_covariance(MatrixIn x, const CovarianceModel& model) {
  const Covariance& c = model.covariance();
  Matrix result = c.scatter.times(x) + scale_columns(x, c.ridge);
  if (const Matrix flat = model.flat_loadings(); flat.rows() > 0)
    result += product(product_nt(x, flat), flat);
  return result;
}

Model projection_model(Vector mean, Axes axes, const CovarianceModel& within) {
  Model m;
  m.scores = LinearScores{zeros(1, mean.size()), std::nullopt};
  m.bias = Vector::Zero(1);
  m.axes = Lazy<Axes>::of(std::move(axes));
  m.report.priors = Vector::Ones(1);
  m.report.shrinkage = within.covariance().shrinkage;
  m.report.rank = within.rank();
  m.report.mean = m.centre = std::move(mean);
  return m;
}

}  // namespace

const char* plda_obstacle(const Statistics& s) {
  if (s.present_classes() < 2) return "There is only one class, and at least two are needed.";
  const WhitenedClasses classes = classes_without_means(s);
  if (classes.sizes.maxCoeff() <= 1 + kRoundingOfSizes)
    return "Every class has only one row, so the variance within classes cannot be told from that "
           "between them. Some classes need two rows or more.";
  if (classes.weights.sum() < kFewestWeightedClasses)
    return "One class has nearly all the weight, so the variance between classes cannot be "
           "estimated. Make the weights more even.";
  return nullptr;
}

Plda train_plda(const Statistics& s, const PldaSpec& spec) {
  if (const char* const obstacle = plda_obstacle(s)) throw std::invalid_argument(obstacle);
  const CovarianceModel within = within_classes(s);
  WhitenedClasses classes = classes_without_means(s);

  // B lies in the span of the class means, so EM runs on Fisher's axes alone.
  Vector shares = Vector::Zero(s.classes());
  shares(s.present()) = classes.weights / classes.weights.sum();
  Vector mean = s.centre(shares);
  const Index most = std::min(s.present_classes() - 1, s.features());
  const Index rank = std::min(most, within.rank());
  const Index kept = spec.components ? std::min(spec.components, most) : std::max<Index>(rank, 1);
  const Index count = std::max(rank, kept);  // any beyond the rank are zero
  Axes axes{zeros(count, s.features()), Vector::Zero(count), Vector::Zero(count), Matrix(), kept};
  if (rank == 0) return {projection_model(std::move(mean), std::move(axes), within), 0, true};

  const Axes fisher = whitened_axes(within.whiten(s.centred_means(mean)), shares, {rank});
  classes.means = transposed(columns_of(fisher.positions, s.present()));
  const TwoCovariances fitted = fit_two_covariances(classes, spec.convergence);

  const Matrix directions = within.directions(fisher.axes);
  mean += times_covariance(product(fitted.mean, directions), within);
  axes.axes.topRows(rank) = product(fitted.axes, directions);
  axes.eigenvalues.head(rank) = fitted.between;
  require(all_finite(axes.axes) && mean.allFinite(),
          "The model overflows float64. Rescale the columns of X.");
  return {projection_model(std::move(mean), std::move(axes), within), fitted.iterations,
          fitted.converged};
}

// With the axes S and the pooled covariance C, the loadings L = inv(S C S') S C turn coordinates
// back into rows. So B = L' diag(psi) L, and W = L'L within the axes' span. Outside it the means do
// not vary, and W is the scatter over the number of rows.
std::pair<Matrix, Matrix> plda_covariances(const Statistics& s, const Model& model) {
  require(!plda_obstacle(s) && model.axes && model.width() == s.features(),
          "The statistics do not match the model.");
  require_square_memory(6, s.features());
  const CovarianceModel within = within_classes(s);
  const WhitenedClasses classes = classes_without_means(s);
  const Axes& a = *model.axes.all;
  const Index rank = std::min(a.eigenvalues.size(), model.report.rank);

  const Matrix covariances = times_covariance(a.axes.topRows(rank), within);
  const Cholesky factor(product_nt(covariances, a.axes.topRows(rank)), 0, false);
  require(factor.rank() == rank, "The statistics do not match the model.");
  const Matrix in_span = factor.whiten(transposed(covariances));  // d x rank
  const Matrix loadings = factor.directions(in_span);

  Vector between = a.eigenvalues.head(rank);
  between.tail(rank - std::min(a.kept, rank)).setZero();
  const Vector variances = 1 + (a.eigenvalues.head(rank) - between).array();
  const Matrix outside =
      within.covariance().dense() + cross_product(within.flat_loadings()) - gram(in_span);
  return {outside * (classes.freedom() / classes.rows()) + gram(loadings, variances.data()),
          gram(loadings, between.data())};
}

}  // namespace fisherlda
