#include "core/solve/null_space.hpp"

namespace fisherlda {
namespace {

// A departure of this many roundings of a column's value counts as one standard deviation at most.
constexpr double kRoundings = 16;
// So does this many times what a constant loses when a new row holds it in float32.
constexpr double kNarrowings = 100;

Vector constant_weights(const Statistics& s, const Vector& variances, const Vector& inverse_std) {
  const auto varies = inverse_std.array() > 0;
  if (varies.all()) return {};
  const double widest = varies.any() ? std::min(varies.select(variances, 0.0).maxCoeff(), 1.0) : 1;
  const double variance = std::min(widest / s.size(), varies.select(variances, 1.0).minCoeff());
  Vector steps = Vector::Constant(s.features(), kEpsilon);
  if (s.from_float32.size() > 0) steps += kSingleEpsilon * s.from_float32;
  const Vector values = s.median_mean(), held = values.cwiseMin(1e38).cwiseMax(-1e38);
  const Vector narrowed = held.cast<float>().cast<double>() - held;
  const Vector noise =
      (kRoundings * steps.cwiseProduct(values)).cwiseAbs2() + (kNarrowings * narrowed).cwiseAbs2();
  return varies.select(0.0, noise.cwiseMax(variance).cwiseInverse());
}

}  // namespace

NullSpace null_space(const Statistics& s, const Solution& solution, double tol) {
  const auto& covariances = solution.covariances;
  std::shared_ptr<const CovarianceModel> any;
  Vector variances = Vector::Zero(s.features());
  for (const auto& model : covariances) {
    if (model) variances = variances.cwiseMax((any = model)->covariance().variances());
  }
  if (any->rank() == s.features()) return {};

  // A column whose class means differ is not constant, however little it varies within them.
  const Vector apart = s.centred_means(s.median_mean()).cwiseAbs2().colwise().maxCoeff();
  const Vector inverse_std =
      column_inverse_std(variances, s).cwiseMax(column_inverse_std(apart, s));
  variances = (column_inverse_std(variances, s).array() > 0).select(variances, apart);
  NullSpace found{constant_weights(s, variances, inverse_std), {}};

  // With fewer rows than columns every new row leaves their span, which shows nothing.
  const Index columns = (inverse_std.array() > 0).count();
  if (any->rank() >= columns || any->is_iterative() ||
      s.spanning_rows() - double(s.present_classes()) < double(columns))
    return found;
  if (covariances.size() > 1) {
    const Covariance pooled(s.within_scatter().scaled(1 / s.counts.sum()));
    any = std::make_shared<const CovarianceModel>(s, pooled, tol, false);
  }
  found.axes = any->null_axes(s);
  return found;
}

}  // namespace fisherlda
