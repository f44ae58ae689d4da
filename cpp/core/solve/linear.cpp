#include "core/solve/linear.hpp"

#include "core/machine/plans.hpp"
#include "core/solve/reference_class.hpp"

namespace fisherlda {
namespace {

constexpr const char* kOverflows = "The discriminant overflows float64. Rescale the columns of X.";

// The axes in the original columns, with the projection about the mean or about the origin.
Axes unwhitened(Axes a, const CovarianceModel& covariance, const Vector& centre, Index reference,
                bool uncentred) {
  a.axes = covariance.directions(a.axes);
  require(all_finite(a.axes), kOverflows);
  if (reference >= 0) a.origin = a.positions.col(reference);
  if (uncentred) {
    const Vector origin = product_nt(centre, a.axes);
    a.positions.colwise() += (origin - a.origin).transpose();
    a.origin = origin;
  }
  return a;
}

// The `first` whitened axes serve until all are asked for, and then stay as they were.
LazyAxes axes_in_two_steps(const Lazy<Axes>& first, const SharedMatrix& means, const Vector& priors,
                           const AxisSpec& spec, const std::function<Axes(Axes)>& unwhiten) {
  const Lazy<Axes> leading([=] { return unwhiten(*first); });
  return {leading, Lazy<Axes>([=] {
            if (first->axes.rows() == spec.count) return *leading;
            Axes all = unwhiten(whitened_axes(*means, priors, spec, &*first));
            all.axes.topRows(all.kept) = leading->axes;
            all.origin.head(all.kept) = leading->origin;
            return all;
          })};
}

// Two products are quicker than one where they have a third of the weights, and the model is not
// tiny.
bool plan_own_rank(Index classes, Index features, Index rank) {
  const Index full = classes * features;
  return rank <= kMostScoringAxes &&
         chosen(Path::own_rank, full >= 1024 && 3 * rank * (classes + features) <= full);
}

}  // namespace

Solution linear_discriminant(const Statistics& s, Covariance c, double tol, Vector given_priors,
                             AxisSpec wanted, bool reduced_rank) {
  Solution m;
  const Vector& priors = m.report.priors = std::move(given_priors);
  m.report.shrinkage = c.shrinkage;

  // Whiten the centred means, so that Mahalanobis distance becomes Euclidean.
  const auto covariance = std::make_shared<const CovarianceModel>(s, std::move(c), tol);
  m.covariances = {covariance};
  m.report.rank = covariance->rank();
  m.report.mean = s.centre(priors);
  const SharedMatrix about_mean = share(covariance->whiten(s.centred_means(m.report.mean)));
  SharedMatrix means = about_mean;
  const Index reference = move_to_reference_class(means, s, *covariance, priors);
  m.centre = reference < 0 ? m.report.mean : s.means.row(reference);
  Matrix centre = wanted.uncentred ? covariance->whiten(m.centre) : Matrix(0, m.report.rank);

  // The axes along which the means are farthest apart are found when they are first needed.
  if (wanted.count == 0) wanted.count = std::max<Index>(std::min(s.classes() - 1, s.features()), 1);
  const bool is_partial = plan_partial_eigensolver(*about_mean, priors, wanted);
  std::function<Axes()> solve = [=] {
    return is_partial ? first_whitened_axes(*about_mean, priors, wanted)
                      : whitened_axes(*about_mean, priors, wanted);
  };
  LinearScores& scores = m.scores.emplace<LinearScores>();
  if (reduced_rank) {
    const Axes found = solve();
    const auto kept = found.axes.topRows(found.kept);
    scores.on_axes = plan_own_rank(s.classes(), s.features(), found.kept);
    if (scores.on_axes) note_taken(Path::own_rank);
    Matrix positions = product_nt(*means, kept);
    means = share(scores.on_axes ? std::move(positions) : product(positions, kept));
    centre = product(product_nt(centre, kept), kept);
    solve = [found] { return found; };
  }
  const auto unwhiten = [covariance, point = m.centre, reference,
                         uncentred = wanted.uncentred](Axes a) {
    return unwhitened(std::move(a), *covariance, point, reference, uncentred);
  };
  if (is_partial) {
    m.axes = axes_in_two_steps(Lazy<Axes>(std::move(solve)), about_mean, priors, wanted, unwhiten);
  } else {
    m.axes = Lazy<Axes>([solve = std::move(solve), unwhiten] { return unwhiten(solve()); });
  }

  if (scores.on_axes) *m.axes.leading;  // every prediction needs them

  // Classify by the nearest mean, and return to the original columns.
  m.bias.resize(s.classes());
  parallel_rows(s.classes(), means->cols(), [&](Span some) {
    for (Index k = some.begin; k < some.end; ++k)
      m.bias[k] = std::log(priors[k]) - 0.5 * means->row(k).squaredNorm();
  });
  scores.weights = scores.on_axes ? *means : covariance->directions(*means);
  require(all_finite(scores.weights), kOverflows);
  const double largest = s.all_from_float32() ? kLargestCommon<float> : kLargestCommon<double>;
  if (wanted.uncentred && centre.squaredNorm() / 2 <= largest)
    scores.common = covariance->directions(centre);
  return m;
}

}  // namespace fisherlda
