// With X the centred rows, M their class means and N the counts, the scatter is X'X - M'N M. For
// wide rows it is Z'Z with Z = P X, where P takes away each class's mean, and Z Z' is reduced.
#include "core/decoding/tuned_fits.hpp"

#include <deque>

#include "core/algebra/linalg.hpp"
#include "core/algebra/tridiagonal_lanes.hpp"
#include "core/covariance/tuning.hpp"
#include "core/machine/plans.hpp"

namespace fisherlda {
namespace {

// Larger problems outgrow the caches, where a fit of its own is quicker.
constexpr Index kLargestLaneOrder = 320, kMostLaneCells = 1 << 19, kMostLaneClasses = 16;
// The scatter comes by subtraction, so it must keep this share of each column's squares.
constexpr double kLeastWithin = 1e-4;
// A spread within the classes of this share of the mean is clear of float32's rounding.
constexpr double kLeastRelativeSpread = 1e-6;
// Sherman and Morrison's formula is safe while it leaves this share of the determinant.
constexpr double kLeastRemaining = 1e-3;

// The mean of the rows of x in each class.
Matrix means_by_class(const Matrix& x, const std::vector<Label>& labels, const Vector& counts) {
  Matrix sums = Matrix::Zero(counts.size(), x.cols());
  for (Index i = 0; i < x.rows(); ++i) sums.row(labels[i]) += x.row(i);
  for (Index k = 0; k < counts.size(); ++k) sums.row(k) *= 1 / counts[k];
  return sums;
}

// A problem's classes.
struct ClassMoments {
  const CentredRows& rows;
  const std::vector<Label>& labels;
  const TuningSample& sample;
  Matrix means;
  Vector within;     // the diagonal of the scatter
  double unbiasing;  // the covariance, over the unbiased one

  // y (any x n) becomes y P: each entry less the mean of its class's entries in that row.
  void project(Matrix& y) const {
    Vector sums(means.rows());
    for (Index r = 0; r < y.rows(); ++r) {
      sums.setZero();
      for (Index i = 0; i < y.cols(); ++i) sums[labels[i]] += y(r, i);
      sums.array() /= sample.counts.array();
      for (Index i = 0; i < y.cols(); ++i) y(r, i) -= sums[labels[i]];
    }
  }
};

// One problem's fit for one shrinkage target. The columns are scaled so that the target is the
// identity, and S is the scatter of those columns.
//
// Unless choose_by_axes serves, reduce_together takes it through a lane in three steps: write_lane
// puts S and the class means there, choose picks the amount a once S is tridiagonal, and
// read_solution takes the means times inv((1 - a) S + a I). Then `decisions` gives the model.
class TargetFit {
 public:
  TargetFit(const ClassMoments& m, Target target) : m_(m) {
    tuning.target = target;
    tuning.variances = target == Target::diagonal ? m.within : identity_target(m.within, m.within);
    const auto squares = tuning.variances.array();
    scales_ = squares.max(kLeastSquares).rsqrt() * squares.sign();
    scaled_means_ = std::sqrt(m.sample.freedom) * m.means * scales_.asDiagonal();
  }

  Index order() const { return m_.rows.products.rows(); }

  void write_lane(TridiagonalLanes& lanes, Index lane) const {
    m_.rows.is_wide() ? write_wide(lanes, lane) : write_narrow(lanes, lane);
  }

  // From the reduced lane.
  void choose(TridiagonalLanes& lanes, Index lane) {
    const Resolvents r(lanes.reduced(lane, order()), m_.rows.is_wide(), scaled_means_,
                       m_.sample.pairs, candidate_amounts());
    may_have_blends = r.leaves_span && double(r.rank) != m_.sample.freedom &&
                      r.rank < (scales_.array() > 0).count();
    choose(r);
  }

  // Once the lane has been solved for the chosen amount.
  void read_solution(TridiagonalLanes& lanes, Index lane) {
    solved_ = lanes.vectors(lane, order());
  }

  // The identity needs no reduction where the rows' axes are known and there are two classes: along
  // those axes the scatter is a diagonal less b'b. Returns whether that has served.
  bool choose_by_axes() {
    if (!m_.rows.axes || tuning.target != Target::identity || scaled_means_.rows() != 2)
      return false;
    const Vector& counts = m_.sample.counts;
    const double length = std::sqrt(m_.sample.freedom * counts.cwiseInverse().sum());
    const Vector values = m_.rows.axes->values * scales_.cwiseAbs2().maxCoeff();
    const Vector b =
        product_nt((scaled_means_.row(1) - scaled_means_.row(0)) / length, m_.rows.axes->vectors);
    const auto remaining = [&](double a) {
      return 1 - (1 - a) * (b.array().square() / ((1 - a) * values.array() + a)).sum();
    };
    const bool keeps_rank = double(values.size()) > m_.sample.freedom ||
                            remaining(candidate_amounts().minCoeff()) > kLeastRemaining;
    choose(Resolvents(values, b, length, candidate_amounts()));
    const double a = tuning.amount, left = remaining(a);
    if (!keeps_rank || !(left > kLeastRemaining)) return false;
    solved_ = length / left * b.array() / ((1 - a) * values.array() + a);
    return is_along_axes_ = true;
  }

  Coefficients decisions(const Decision& decision) && {
    Matrix weights = solutions();
    const double scale = std::sqrt(m_.sample.freedom) / (m_.unbiasing * tuning.temperature.value);
    weights.array().rowwise() *= scale * scales_.array();
    const Vector& counts = m_.sample.counts;
    Vector bias = decision.priors_for(counts).array().log();
    for (Index k = 0; k < bias.size(); ++k) bias[k] -= weights.row(k).dot(m_.means.row(k)) / 2;
    const Vector offsets =
        as_fixed_shrinkage(std::move(tuning), m_.within).temperature.offsets(counts);
    if (offsets.size() > 0) bias += offsets;
    return decisions_of(std::move(weights), std::move(bias));
  }

  Tuning tuning;
  // Whether S has too low a rank, as when rows are mixtures of others. A real fit allows for that.
  bool may_have_blends = false;

 private:
  void choose(const Resolvents& r) {
    tuning = best_tuning(m_.sample, r, tuning.target, std::move(tuning.variances), m_.unbiasing);
  }

  // The scaled means times inv((1 - a) S + a I).
  Matrix solutions() {
    if (is_along_axes_) {  // that of their difference, of which each is a share
      const Vector& counts = m_.sample.counts;
      Matrix both = product(solved_, m_.rows.axes->vectors).replicate(2, 1);
      both.row(0) *= -counts[1] / counts.sum();
      both.row(1) *= counts[0] / counts.sum();
      return both;
    }
    if (!m_.rows.is_wide()) return std::move(solved_);
    m_.project(solved_);  // Woodbury's identity
    return (scaled_means_ -
            (1 - tuning.amount) * product(solved_, m_.rows.x) * scales_.asDiagonal()) *
           (1 / tuning.amount);
  }

  void write_narrow(TridiagonalLanes& lanes, Index lane) const {
    const Matrix rooted = m_.sample.counts.cwiseSqrt().asDiagonal() * m_.means;
    write_difference(lanes, lane, m_.rows.products, scales_, rooted, rooted);
    lanes.vectors(lane, order()) = scaled_means_;
  }

  // With the Gram matrix G (n x n), Z Z' = P G P = G - H'A - A'H. H (K x n) has a one for each
  // row's class, and A = (B + B P) / 2 for the class means B (K x n) of G's rows.
  void write_wide(TridiagonalLanes& lanes, Index lane) const {
    const Index n = order(), classes = scaled_means_.rows();
    const bool is_identity = tuning.target == Target::identity;
    const Vector weights = scales_.cwiseAbs2();
    const Matrix own = is_identity ? Matrix() : cross_product(m_.rows.transposed, weights.data());
    const Matrix& g = is_identity ? m_.rows.products : own;
    const double scale = is_identity ? scales_.maxCoeff() : 1;

    const Matrix means = means_by_class(g, m_.labels, m_.sample.counts);
    Matrix residuals = means, left = Matrix::Zero(2 * classes, n), right(2 * classes, n);
    m_.project(residuals);
    for (Index i = 0; i < n; ++i) left(m_.labels[i], i) = 1;
    left.bottomRows(classes) = (means + residuals) / 2;
    right << left.bottomRows(classes), left.topRows(classes);
    write_difference(lanes, lane, g, Vector::Constant(n, scale), left, right);
    lanes.vectors(lane, n) = std::sqrt(m_.sample.freedom) * scale * scale * residuals;
  }

  // Writes diag(scales) (a - left' right) diag(scales).
  static void write_difference(TridiagonalLanes& lanes, Index lane, const Matrix& a,
                               const Vector& scales, const Matrix& left, const Matrix& right) {
    using namespace simd;
    const Index n = a.rows(), terms = left.rows();
    Matrix wide = Matrix::Zero(terms + 2, padded(n));
    wide.topLeftCorner(terms, n) = right;
    wide.row(terms).head(n) = scales;
    double* const row = &wide(terms + 1, 0);
    for (Index i = 0; i < n; ++i) {
      const double* const from = &a.coeffRef(i, 0);
      for (Index j = 0; j <= i; j += kW) {
        Vec<double> x = j + kW <= n ? load(from + j) : load_first<double>(from + j, n - j);
        for (Index k = 0; k < terms; ++k) x -= left(k, i) * load(&wide(k, j));
        store(row + j, scales[i] * x * load(&wide(terms, j)));
      }
      lanes.set_row(lane, i, row);
    }
  }

  const ClassMoments& m_;
  Vector scales_;
  Matrix scaled_means_;  // the class means, in units of the unbiased covariance
  // The solutions as the reduction leaves them: along the rows' axes, if those were used; else with
  // a number for each row if the rows are wide; else in the scaled columns.
  Matrix solved_;
  bool is_along_axes_ = false;
};

void reduce_together(TargetFit* const* fits, Index count, Index classes) {
  checkpoint();
  Index order = 0;
  for (Index lane = 0; lane < count; ++lane) order = std::max(order, fits[lane]->order());
  TridiagonalLanes lanes(order, classes);
  for (Index lane = 0; lane < count; ++lane) fits[lane]->write_lane(lanes, lane);
  lanes.reduce();
  simd::Vec<double> amounts = simd::broadcast(1.0);
  for (Index lane = 0; lane < count; ++lane) {
    fits[lane]->choose(lanes, lane);
    amounts[lane] = fits[lane]->tuning.amount;
  }
  lanes.solve(amounts);
  for (Index lane = 0; lane < count; ++lane) fits[lane]->read_solution(lanes, lane);
}

// The problems of one call share these, by their classes' sizes.
const TuningSample& sample_for(const Vector& counts, std::deque<TuningSample>& known) {
  for (const TuningSample& sample : known) {
    if (sample.counts == counts) return sample;
  }
  const double n = counts.sum(), freedom = n - double(counts.size());
  return known.emplace_back(counts, Evidence{{counts, counts}, n, n, freedom, false});
}

std::optional<ClassMoments> class_moments(const TunedProblem& problem, Index classes,
                                          const CovarianceRule& rule,
                                          std::deque<TuningSample>& samples) {
  if (!problem.rows) return std::nullopt;
  Vector counts = Vector::Zero(classes);
  for (const Label k : problem.labels) ++counts[k];
  const CentredRows& rows = *problem.rows;
  const double n = double(rows.x.rows());
  if (!counts.all() || rows.x.rows() == classes ||
      !rule.tunes_pooled(n - double(classes), rows.x.cols()))
    return std::nullopt;
  const TuningSample& sample = sample_for(counts, samples);
  // Among many classes tuning looks at only some. Only a forced path brings so many here.
  if (Index(sample.classes.size()) < classes) return std::nullopt;
  Matrix means = means_by_class(rows.x, problem.labels, sample.counts);
  Vector within = rows.squares;
  for (Index k = 0; k < classes; ++k) within -= sample.counts[k] * means.row(k).cwiseAbs2();
  const Vector least =
      (kLeastWithin * rows.squares).cwiseMax(n * (kLeastRelativeSpread * rows.mean).cwiseAbs2());
  if ((within - least).cwiseProduct(rows.squares.cwiseSign()).minCoeff() < 0) return std::nullopt;
  return ClassMoments{rows,
                      problem.labels,
                      sample,
                      std::move(means),
                      std::move(within),
                      sample.freedom / rule.divisor(n, n, classes)};
}

}  // namespace

bool plan_tuned_batches(const Spec& spec, Index rows, Index features, Index classes) {
  using namespace option;
  return spec.uses_only(chosen_axes | report_by_priors | unbiased | automatic | tuned | priors |
                        costs | marginalize) &&
         spec.covariance.tunes_pooled(double(rows - classes), features) &&
         chosen(Path::tuned_batches, classes <= kMostLaneClasses &&
                                         std::min(rows, features) <= kLargestLaneOrder &&
                                         rows * features <= kMostLaneCells);
}

std::vector<std::optional<Coefficients>> tuned_fits(const std::vector<TunedProblem>& problems,
                                                    const Spec& spec, Index classes) {
  const CovarianceRule& rule = spec.covariance;
  std::deque<TuningSample> samples;
  struct Fit {
    std::optional<ClassMoments> moments;
    std::optional<TargetFit> first, identity;  // the latter where it may beat the diagonal
  };
  std::deque<Fit> all;
  std::vector<TargetFit*> waiting;
  for (const TunedProblem& problem : problems) {
    Fit& fit = all.emplace_back(Fit{class_moments(problem, classes, rule, samples), {}, {}});
    const auto start = [&](std::optional<TargetFit>& target_fit, Target target) {
      if (!target_fit.emplace(*fit.moments, target).choose_by_axes())
        waiting.push_back(&*target_fit);
    };
    if (!fit.moments) continue;
    start(fit.first, rule.target.value_or(Target::diagonal));
    if (!rule.target && identity_may_win(fit.moments->within))
      start(fit.identity, Target::identity);
  }
  for (Index first = 0, count = Index(waiting.size()); first < count; first += simd::kW)
    reduce_together(&waiting[first], std::min(simd::kW, count - first), classes);

  std::vector<std::optional<Coefficients>> decisions;
  for (auto& [moments, first, identity] : all) {
    decisions.emplace_back();
    if (!first || first->may_have_blends || (identity && identity->may_have_blends)) continue;
    note_taken(Path::tuned_batches);
    const bool takes_identity =
        identity && identity_wins(identity->tuning, first->tuning, moments->sample);
    decisions.back() = std::move(takes_identity ? *identity : *first).decisions(spec.decision);
  }
  return decisions;
}

}  // namespace fisherlda
