#include "core/train/shrinkage_path.hpp"

#include <utility>

#include "core/covariance/resolvent.hpp"
#include "core/covariance/tuning.hpp"
#include "core/heldout/temperature.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/predict/predictor.hpp"
#include "core/predict/softmax.hpp"
#include "core/rows/copies.hpp"
#include "core/train/fit.hpp"

namespace fisherlda {
namespace {

// The most log-likelihoods that are kept for calibration.
constexpr Index kMostKept = 1 << 24;

// The weights of every class under every shrinkage, one shrinkage after another. Each covariance is
// keep C + shift D, for the target D.
Matrix path_weights(const Statistics& s, Spec spec, const Matrix& means, const Vector& shrinkages) {
  const double ridge = std::exchange(spec.covariance.ridge, 0);
  const Covariance c = estimate_covariances(s, spec)[0];
  const bool is_diagonal = spec.covariance.target == Target::diagonal;
  const Vector target = is_diagonal ? diagonal_target(c.scatter.diagonal(), s) : Vector();
  const double unit = is_diagonal ? 1 : c.variances().sum() / double(s.features());
  const Vector keeps = (1 - ridge) * (1 - shrinkages.array());
  const Vector shifts = (1 - ridge) * unit * shrinkages.array() + ridge;
  // A ridge beside the diagonal is a second target, so each of those covariances is solved alone.
  const double least = is_diagonal && ridge > 0 ? kInfinity : least_shift(c.scatter, target);
  const auto regular = shifts.array() > least;
  Matrix weights = regular.any()
                       ? shifted_solves(c.scatter, target, means, regular.select(keeps, 0.0),
                                        regular.select(shifts, 1.0))
                       : uninitialized(shrinkages.size() * means.rows(), means.cols());
  spec.covariance.ridge = ridge;
  for (Index a = 0; a < shrinkages.size(); ++a) {
    if (regular[a]) continue;
    spec.covariance.intensity = shrinkages[a];
    weights.middleRows(a * s.classes(), s.classes()) =
        CovarianceModel(s, estimate_covariances(s, spec)[0], spec.covariance.tol).solve(means);
  }
  return weights;
}

// Its projection is the log-likelihood of every class under every shrinkage.
Program path_program(const Statistics& s, const Spec& spec, const Vector& shrinkages) {
  const Vector centre = s.median_mean();
  const Matrix means = s.centred_means(centre);
  Matrix weights = path_weights(s, spec, means, shrinkages);
  Vector constants(weights.rows());
  // A shrinkage that could not be solved for gets no weights, and scores of NaN.
  for (Index r = 0; r < weights.rows(); ++r) {
    const Index k = r % s.classes();
    constants[r] = s.counts[k] > 0 ? -0.5 * weights.row(r).dot(means.row(k)) : -kInfinity;
    if (weights.row(r).hasNaN()) weights.row(r).setZero();
  }
  return projection_program(centre, weights, std::move(constants));
}

Matrix likelihoods_of(const Predictor& path, const Rows& rows, Span span) {
  const Indices chosen = numbers_in(span);
  Matrix likelihoods = uninitialized(span.size(), path.columns(Output::projection));
  path.evaluate(SelectedRows(rows, chosen.data(), span.size()), Output::projection,
                likelihoods.data());
  return likelihoods;
}

}  // namespace

ShrinkagePath::ShrinkagePath(Spec spec, Vector shrinkages, Scoring scoring, Index test_rows,
                             bool single, Vector class_shares)
    : spec_(std::move(spec)),
      shrinkages_(std::move(shrinkages)),
      class_shares_(std::move(class_shares)),
      scoring_(scoring),
      test_rows_(test_rows),
      clip_(single) {
  require(!is_roc_auc(scoring) && test_rows > 0, "The path has no such score.");
  require(spec_.uses_only(option::kPlainLinear | option::pool_by_priors | option::calibrate),
          "The path does not serve these options.");
}

Vector ShrinkagePath::shares_of(const Sample& test) const {
  if (class_shares_.size() == 0) return row_shares(scoring_, test);
  require(class_shares_.size() == test.classes, "Each class needs a share.");
  Vector shares(test.rows.count);
  for (Index i = 0; i < shares.size(); ++i)
    shares[i] = test.weight(i) * class_shares_[test.label(i)];
  return shares;
}

// `scores` have one test row to a column, from row `first` on, so that the softmax runs along
// vectors.
Vector ShrinkagePath::mean_scores(Matrix scores, const Sample& rows, Index first,
                                  const Vector& shares) const {
  const Index classes = rows.classes, n = scores.cols();
  Vector means = Vector::Zero(scores.rows() / classes), column;
  for (Index a = 0; a < means.size(); ++a) {
    const auto own = scores.middleRows(a * classes, classes);
    if (own.col(0).hasNaN()) {
      means[a] = kNaN;
      continue;
    }
    if (scoring_ != Scoring::neg_log_loss) {
      for (Index i = 0; i < n; ++i) {
        column = own.col(i).transpose();
        if (spec_.decision.costs.decide(column.data(), classes) == rows.label(first + i))
          means[a] += shares[first + i];
      }
      continue;
    }
    for (Index i = 0; i < n; i += simd::kW) {
      const Index lanes = std::min(simd::kW, n - i);
      const auto score = [&](Index k) {
        return simd::load_first<double>(own.row(k).data() + i, lanes);
      };
      const auto sums = softmax_lanes(classes, 0, score, [](Index, auto, auto) {});
      const auto norm = simd::log(sums.total);
      for (Index lane = 0, r = first + i; lane < lanes; ++lane, ++r)
        means[a] += shares[r] * clip_(own(rows.label(r), i + lane) - sums.top[lane] - norm[lane]);
    }
  }
  return means;
}

ShrinkagePath::Outcome ShrinkagePath::score(const Fold& fold) const {
  const Statistics& s = *fold.train;
  const Index count = shrinkages_.size(), n = fold.test.rows.count;
  require(n > 0 && fold.test.classes == s.classes(), "The parts of a fold do not fit together.");
  const Predictor path(path_program(s, spec_, shrinkages_));
  Outcome outcome;
  outcome.log_priors = spec_.decision.priors_for(s.counts).array().log();
  if (spec_.decision.calibrate) {
    const double part = std::min(double(kMostKept) / double(test_rows_ * count * s.classes()), 1.0);
    const Subsample distinct = distinct_rows(fold.test),
                    kept = thinned(*distinct, Index(std::ceil(part * double(n))));
    outcome.likelihoods = likelihoods_of(path, kept->rows, {0, kept->rows.count});
    for (Index i = 0; i < kept->rows.count; ++i) {
      outcome.labels.push_back(kept->label(i));
      outcome.weights.push_back(kept->weight(i));
    }
    if (scoring_ == Scoring::neg_log_loss) return outcome;
  }
  const Vector shares = shares_of(fold.test), offsets = outcome.log_priors.replicate(1, count);
  const Index step = 256;
  Matrix parts(ceil_div(n, step), count);
  parallel_for(parts.rows(), [&](Index b) {
    const Span span = piece(b, step, n);
    parts.row(b) =
        mean_scores((likelihoods_of(path, fold.test.rows, span).rowwise() + offsets).transpose(),
                    fold.test, span.begin, shares);
  });
  outcome.scores = parts.colwise().sum();
  return outcome;
}

void ShrinkagePath::add(const std::vector<Fold>& folds) {
  const std::size_t before = outcomes_.size();
  outcomes_.resize(before + folds.size());
  parallel_for(Index(folds.size()), [&](Index f) { outcomes_[before + f] = score(folds[f]); });
}

Calibration ShrinkagePath::calibration(Index a, const Vector& shares, Calibrator calibrator) const {
  const Index classes = shares.size();
  std::vector<Label> labels;
  std::vector<double> weights;
  for (const Outcome& o : outcomes_) {
    require(o.log_priors.size() == classes, "Each class needs a share.");
    labels.insert(labels.end(), o.labels.begin(), o.labels.end());
    weights.insert(weights.end(), o.weights.begin(), o.weights.end());
  }
  Matrix all(Index(labels.size()), classes);
  Index first = 0;
  for (const Outcome& o : outcomes_) {
    all.middleRows(first, o.likelihoods.rows()) = o.likelihoods.middleCols(a * classes, classes);
    first += o.likelihoods.rows();
  }
  return calibrator(all, {DenseRows(all), labels.data(), weights.data(), classes}, shares);
}

ShrinkagePath::Result ShrinkagePath::result(const Vector& shares) const {
  const Index count = shrinkages_.size(), classes = shares.size(), folds = Index(outcomes_.size());
  Result result{Matrix(count, folds), Vector::Ones(count)};
  parallel_for(spec_.decision.calibrate ? count : 0, [&](Index a) {
    const double found = calibration(a, shares, best_temperature).temperature;
    if (!std::isnan(found)) result.temperatures[a] = found;
  });
  const Vector scales =
      result.temperatures.cwiseInverse().replicate(classes, 1).reshaped().transpose();
  parallel_for(folds, [&](Index f) {
    const Outcome& o = outcomes_[f];
    if (o.scores.size() > 0) {
      result.scores.col(f) = o.scores.transpose();
      return;
    }
    const DenseRows rows(o.likelihoods);
    const Sample test{rows, o.labels.data(), o.weights.data(), classes};
    const Matrix scores =
        ((o.likelihoods * scales.asDiagonal()).rowwise() + Vector(o.log_priors.replicate(1, count)))
            .transpose();
    result.scores.col(f) = mean_scores(scores, test, 0, shares_of(test)).transpose();
  });
  return result;
}

}  // namespace fisherlda
