#include "core/decoding/permutations.hpp"

#include "core/algebra/eigensolver.hpp"
#include "core/covariance/covariance_model.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/plans.hpp"
#include "core/machine/simd.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {
namespace {

// The formula subtracts, and a refit has a rank rule. Both are safe while a labelling leaves this
// share of the determinant, the rule has this much room, and the ridge is this share of the trace.
constexpr double kLeastDeterminant = 1e-3, kLeastHeadroom = 1e3, kLeastRidgeOfTrace = 1e-9;

// In standard deviations: a test row that is no farther from the training rows' span lies in it.
constexpr double kWithinSpan = 1e-2;

bool plan_shared_decomposition(const Spec& spec, Index n, Index d, Index classes) {
  const CovarianceRule& rule = spec.covariance;
  return spec.uses_only(option::kPlainLinear) && n > classes &&
         !rule.tunes_pooled(double(n - classes), d) && (rule.ridged() || n - classes >= d) &&
         chosen(Path::shared_decomposition);
}

}  // namespace

std::optional<PermutationSolver> PermutationSolver::of(const Rows& train, const Matrix& test,
                                                       const Spec& spec, Index classes) {
  const CovarianceRule& rule = spec.covariance;
  const Index n = train.count, d = train.width;
  if (!plan_shared_decomposition(spec, n, d, classes)) return std::nullopt;
  const Statistics all = accumulate({train}, {false, false, false, rule.may_tune()});
  if (rule.may_tune() && all.distinct.has_copies()) return std::nullopt;  // copies make it tune
  const Scatter& total = all.scatters[0];
  const Vector inverse_std = column_inverse_std(total.diagonal() / double(n), all),
               varies = inverse_std.cwiseSign();
  if (!inverse_std.any()) return std::nullopt;
  PermutationSolver r;
  r.spec_ = &spec;
  r.classes_ = classes;
  r.features_ = d;
  r.train_ = (train.copy({0, n}).rowwise() - all.means.row(0)) * varies.asDiagonal();
  r.test_ = (test.rowwise() - all.means.row(0)) * varies.asDiagonal();
  if (!rule.ridged()) {
    const CovarianceModel c(all, Covariance(total.scaled(1 / double(n))), rule.tol);
    if (c.headroom() < kLeastHeadroom) return std::nullopt;
    if (c.rank() < d &&
        ((r.test_ - c.covariance().scatter.times(c.solve(r.test_))) * inverse_std.asDiagonal())
                .cwiseAbs()
                .maxCoeff() > kWithinSpan)
      return std::nullopt;
    r.train_ = c.whiten(r.train_);
    r.test_ = c.whiten(r.test_);
    r.values_ = Vector::Constant(c.rank(), double(n));
    return r;
  }
  // Wide rows take the basis of their own span, where the class means lie.
  const Spectrum spectrum = eigenpairs(n < d ? gram(r.train_) : cross_product(r.train_));
  const Index rank =
      (spectrum.values.array() > (n < d ? rounding_variance(n) * spectrum.values[0] : -kInfinity))
          .count();
  r.values_ = spectrum.values.head(rank).cwiseMax(0.0);
  Matrix basis = spectrum.vectors.topRows(rank);
  if (n < d) basis = r.values_.cwiseSqrt().cwiseInverse().asDiagonal() * product(basis, r.train_);
  r.train_ = product_nt(r.train_, basis);
  r.test_ = product_nt(r.test_, basis);
  return r;
}

// Turns the class means into the weights.
bool PermutationSolver::solve(const Vector& counts, Matrix& means, Vector& bias) const {
  const CovarianceRule& rule = spec_->covariance;
  const double n = double(train_.rows()), scale = (1 - rule.ridge) / rule.divisor(n, n, classes_);
  double trace = values_.sum();
  for (Index k = 0; k < classes_; ++k) trace -= counts[k] * means.row(k).squaredNorm();
  const double keep = scale * (1 - rule.intensity),
               shift = scale * rule.intensity * trace / double(features_) + rule.ridge;
  if (rule.ridged() && !(shift > kLeastRidgeOfTrace * scale * values_.sum())) return false;
  note_taken(Path::shared_decomposition);
  const Vector inverses = (keep * values_.array() + shift).inverse();
  Matrix weights = means * inverses.asDiagonal(), system(classes_, classes_);
  for (Index i = 0; i < classes_; ++i) {
    for (Index j = 0; j < classes_; ++j)
      system(i, j) = (i == j) - keep * weights.row(i).dot(means.row(j)) * counts[j];
  }
  // Gauss and Jordan's elimination needs no pivoting: the system is similar to a definite one.
  double determinant = 1;
  for (Index k = 0; k < classes_; ++k) {
    determinant *= system(k, k);
    if (!(determinant > kLeastDeterminant)) return false;
    const double inverse = 1 / system(k, k);
    weights.row(k) *= inverse;
    system.row(k) *= inverse;
    for (Index i = 0; i < classes_; ++i) {
      const double factor = system(i, k);
      if (i != k) {
        weights.row(i) -= factor * weights.row(k);
        system.row(i) -= factor * system.row(k);
      }
    }
  }
  for (Index k = 0; k < classes_; ++k) {
    bias[k] = std::log(spec_->decision.priors.size() ? spec_->decision.priors[k] : counts[k] / n) -
              0.5 * weights.row(k).dot(means.row(k));
  }
  means.swap(weights);
  return true;
}

Matrix PermutationSolver::scores(const Eigen::Matrix<Label, -1, -1, Eigen::RowMajor>& labels,
                                 Indices& unsolved) const {
  const Index count = labels.rows(), lanes = simd::padded(count), others = classes_ - 1,
              planes = classes_ == 2 ? 1 : classes_;
  Matrix members(count * others, train_.rows());
  for (Index r = 0; r < members.rows(); ++r)
    members.row(r) = (labels.row(r / others).array() == Label(1 + r % others)).cast<double>();
  const Matrix sums = product(members, train_);

  Matrix weights = Matrix::Zero(planes * lanes, train_.cols()),
         constants = Matrix::Zero(planes, lanes), means(classes_, train_.cols());
  Vector counts(classes_), bias(classes_);
  for (Index p = 0; p < count; ++p) {
    // The rows are centred, so the first class has what the others leave.
    counts[0] = double(train_.rows());
    means.row(0).setZero();
    for (Index k = 1; k < classes_; ++k) {
      counts[k] = members.row(p * others + k - 1).sum();
      means.row(k) = sums.row(p * others + k - 1);
      counts[0] -= counts[k];
      means.row(0) -= means.row(k);
    }
    for (Index k = 0; k < classes_; ++k) means.row(k) *= 1 / counts[k];
    if (!counts.all() || !solve(counts, means, bias)) {
      unsolved.push_back(p);
    } else if (classes_ == 2) {
      weights.row(p) = means.row(1) - means.row(0);
      constants(0, p) = bias[1] - bias[0];
    } else {
      for (Index k = 0; k < classes_; ++k) {
        weights.row(k * lanes + p) = means.row(k);
        constants(k, p) = bias[k];
      }
    }
  }
  Matrix scores(planes * test_.rows(), lanes);
  for (Index k = 0; k < planes; ++k) {
    scores.middleRows(k * test_.rows(), test_.rows()) =
        product_nt(test_, weights.middleRows(k * lanes, lanes)).rowwise() + constants.row(k);
  }
  return scores;
}

}  // namespace fisherlda
