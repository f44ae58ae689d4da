// There are two ways to a pattern's scores. `Solved` solves the model of the observed columns, by
// the rank rule, and suits any covariance. `Conditioned` needs a regular one, and is far quicker.
#include "core/predict/marginals.hpp"

#include "core/covariance/conditioning.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/plans.hpp"
#include "core/predict/predictor.hpp"
#include "core/predict/row_outputs.hpp"
#include "core/rows/patterns.hpp"
#include "core/solve/distances.hpp"
#include "core/solve/marginal.hpp"

namespace fisherlda {
namespace {

// Conditioning subtracts, and keeps about eight digits within these limits: on a standardised
// pivot, and on a mean's squared distance from the centre.
constexpr double kLeastConditionedPivot = 1e-7, kFarthestConditionedMean = 1e7;

// Log-likelihoods become scores.
void add_priors(Matrix& likelihoods, const Model& m, Index observed) {
  Vector constants = m.report.priors.array().log();
  if (m.report.offsets.size() > 0) constants += marginal_offsets(m, observed);
  likelihoods = (likelihoods / m.report.temperature).rowwise() + constants;
}

Matrix posteriors_of(Matrix scores) {
  for (auto row : scores.rowwise()) {
    row = (row.array() - row.maxCoeff()).exp();
    row /= row.sum();
  }
  return scores;
}

// log(sum(exp(scores)))
double log_total(const Vector& scores) {
  return scores.maxCoeff() + std::log((scores.array() - scores.maxCoeff()).exp().sum());
}

Matrix values_from(const Predictor& p, const Matrix& x, Output output) {
  Matrix values(x.rows(), p.columns(output));
  p.evaluate(DenseRows(x), output, values.data());
  return values;
}

}  // namespace

struct Marginals::Precisions {
  static std::shared_ptr<const Precisions> of(const Model& m);

  std::vector<std::optional<DensePrecision>> each;  // nothing for a class with no rows

  // LDA's log-likelihoods of a complete row are weights (x - centre) + constants.
  Matrix weights;
  Vector constants;
};

// The rank rule must have kept every direction of the columns that vary, and no other.
std::shared_ptr<const Marginals::Precisions> Marginals::Precisions::of(const Model& m) {
  const Gaussians& g = *m.gaussians;
  const Statistics& s = g.statistics;
  const Index d = m.width();
  const auto is_large = [&](const Covariance& c) {
    return d > 512 && 4 * c.scatter.smaller_order() < d;
  };
  if (d > kWidestPrecision || std::all_of(g.covariances.begin(), g.covariances.end(), is_large))
    return nullptr;
  auto p = std::make_shared<Precisions>();
  for (const Covariance& c : g.covariances) {
    const Index k = Index(p->each.size());
    std::optional<DensePrecision>& own = p->each.emplace_back();
    if (m.quadratic() && s.counts[k] == 0) continue;
    own = DensePrecision::of(c, column_inverse_std(c.variances(), s), 0,
                             std::max(kLeastConditionedPivot, g.tol * g.tol));
    if (!own || own->rank != m.report.rank) return nullptr;
  }
  if (m.quadratic()) return p;
  Matrix apart = g.scored_means().rowwise() - m.centre;
  for (Index k = 0; k < s.classes(); ++k) apart.row(k) *= s.counts[k] > 0;
  p->weights = product(apart, p->each[0]->matrix);
  p->constants = -0.5 * p->weights.cwiseProduct(apart).rowwise().sum().transpose();
  return -2 * p->constants.minCoeff() < kFarthestConditionedMean ? p : nullptr;
}

// With v = x - mean, and zeros for the missing cells m, the form of the observed cells is
//
//     v P v' - (v P_:m) inv(P_mm) (v P_:m)',
//
// and their covariance has the determinant det(P_mm) / det(P).
class Marginals::Conditioned {
 public:
  Conditioned(const Model& m, const Precisions& p, const Indices& missing)
      : m_(m), p_(p), missing_(missing) {
    note_taken(Path::conditioning);
    for (const auto& precision : p.each) {
      given_.emplace_back();
      if (precision) given_.back().emplace(*precision, missing);
    }
    if (m.quadratic()) return;
    solved_means_ = given_[0]->factor.whiten(columns_of(p.weights, given_[0]->missing));
    constants_ = p.constants + solved_means_.rowwise().squaredNorm().transpose() / 2;
  }

  Matrix scores(const Matrix& x) const {
    Matrix found = m_.linear() ? linear_likelihoods(x) : quadratic_likelihoods(x);
    add_priors(found, m_, m_.width() - Index(missing_.size()));
    return found;
  }

  // x with each missing cell set to its expectation, over the classes by `posteriors` (n x K).
  Matrix completed(const Matrix& x, const Matrix& posteriors) const {
    if (m_.quadratic()) return completed_by_class(x, posteriors);
    const Conditional& c = *given_[0];
    Matrix u = about(x, m_.centre);
    if (c.missing.empty()) return u.rowwise() + m_.centre;
    const Matrix fills =
        c.factor.directions(product(posteriors, solved_means_) - c.factor.whiten(c.pulls(u)));
    for (Index j = 0; j < fills.cols(); ++j) u.col(c.missing[j]) = fills.col(j);
    return u.rowwise() + m_.centre;
  }

 private:
  Matrix about(const Matrix& x, const Vector& point) const {
    Matrix v = x.rowwise() - point;
    for (const Index j : missing_) v.col(j).setZero();
    return v;
  }

  Matrix completed_by_class(Matrix x, const Matrix& posteriors) const {
    for (const Index j : missing_) x.col(j).setZero();
    for (Index k = 0; k < m_.classes(); ++k) {
      if (!given_[k]) continue;
      const Conditional& c = *given_[k];
      const Vector mean = m_.gaussians->statistics.means.row(k);
      const Matrix shifts = c.factor.directions(c.factor.whiten(c.pulls(about(x, mean))));
      for (const Index j : missing_) x.col(j) += mean[j] * posteriors.col(k);
      for (Index j = 0; j < shifts.cols(); ++j)
        x.col(c.missing[j]) -= shifts.col(j).cwiseProduct(posteriors.col(k));
    }
    return x;
  }

  Matrix linear_likelihoods(const Matrix& x) const {
    const Conditional& c = *given_[0];
    const Matrix u = about(x, m_.centre);
    Matrix found = product_nt(u, p_.weights).rowwise() + constants_;
    if (!c.missing.empty()) found -= product_nt(c.factor.whiten(c.pulls(u)), solved_means_);
    return found;
  }

  Matrix quadratic_likelihoods(const Matrix& x) const {
    Matrix found = zeros(x.rows(), m_.classes());
    for (Index k = 0; k < m_.classes(); ++k) {
      if (!given_[k]) continue;
      const Conditional& c = *given_[k];
      const Matrix v = about(x, m_.gaussians->statistics.means.row(k));
      const Matrix solved = product_nt(v, c.precision.matrix);
      const Matrix explained = c.factor.whiten(columns_of(solved, c.missing));
      const double volume = c.precision.log_determinant + c.factor.log_determinant();
      for (Index i = 0; i < x.rows(); ++i)
        found(i, k) = (explained.row(i).squaredNorm() - solved.row(i).dot(v.row(i)) - volume) / 2;
    }
    return found;
  }

  const Model& m_;
  const Precisions& p_;
  const Indices& missing_;
  std::vector<std::optional<Conditional>> given_;
  // LDA's: (means - centre) P_:m, whitened by P_mm (K x missing), and each class's constant.
  Matrix solved_means_;
  Vector constants_;
};

class Marginals::Solved {
 public:
  Solved(const Model& m, const Indices& missing, bool distances)
      : m_(m), missing_(missing), observed_(other_numbers(missing, m.width())) {
    if (observed_.empty()) return;
    const Gaussians some = restricted(*m.gaussians, observed_);
    const Solution solution = marginal_model(m, some);
    covariances_ = solution.covariances;
    predictor_.emplace(distances ? with_metric(solution, some.statistics, some.tol)
                                 : Model(solution));
  }

  Matrix scores(const Matrix& x) const {
    if (predictor_)
      return values_from(*predictor_, columns_of(x, observed_), Output::log_probabilities);
    Matrix found = zeros(x.rows(), m_.classes());
    add_priors(found, m_, 0);
    return found;
  }

  Matrix distances(const Matrix& x) const {
    if (predictor_) return values_from(*predictor_, columns_of(x, observed_), Output::distances);
    const Vector none =
        (m_.metric->scales.array() > 0).select(Vector::Zero(m_.classes()), kInfinity);
    return none.replicate(x.rows(), 1);
  }

  // The regression on the observed cells, about the mean to expect.
  Matrix completed(Matrix x, const Matrix& posteriors) const {
    const Gaussians& g = *m_.gaussians;
    Matrix expected = product(posteriors, g.scored_means());
    const Matrix gaps = x - expected;
    for (Index k = 0; k < Index(covariances_.size()); ++k) {
      if (!covariances_[k]) continue;
      Matrix solved = covariances_[k]->solve(columns_of(
          m_.linear() ? gaps : Matrix(x.rowwise() - g.statistics.means.row(k)), observed_));
      if (m_.quadratic()) solved = posteriors.col(k).asDiagonal() * solved;
      Matrix spread = zeros(x.rows(), x.cols());
      for (Index j = 0; j < solved.cols(); ++j) spread.col(observed_[j]) = solved.col(j);
      expected += g.covariances[k].scatter.times(spread);
    }
    for (const Index j : missing_) x.col(j) = expected.col(j);
    return x;
  }

 private:
  const Model& m_;
  const Indices& missing_;
  const Indices observed_;
  std::optional<Predictor> predictor_;
  std::vector<std::shared_ptr<const CovarianceModel>> covariances_;
};

Marginals::Marginals(std::shared_ptr<const Model> model)
    : model_(std::move(model)), precisions_([m = model_] { return Precisions::of(*m); }) {}

void Marginals::answer(const Predictor& whole, const Rows& rows, const Indices& chosen,
                       const Request& request) const {
  const Model& m = *model_;
  const Index classes = m.classes(), d = m.width();
  const auto write = [&](const auto& scorer, const Matrix& x, const Index* places) {
    Matrix scores = scorer.scores(x);
    if (scores.hasNaN() || !scores.rowwise().maxCoeff().allFinite()) rows.reject_observed();
    if (request.output == Output::projection) {
      const Matrix z =
          values_from(whole, scorer.completed(x, posteriors_of(scores)), request.output);
      for (Index i = 0; i < z.rows(); ++i) write_numbers(request, places[i], z.row(i).data());
      return;
    }
    if (request.output == Output::decisions && classes > 2) {
      const Matrix full =
          values_from(whole, scorer.completed(x, posteriors_of(scores)), request.output);
      for (Index i = 0; i < scores.rows(); ++i)
        scores.row(i).array() += log_total(full.row(i)) - log_total(scores.row(i));
    }
    Vector own(simd::padded(classes));
    std::vector<Label> order(classes);
    for (Index i = 0; i < scores.rows(); ++i) {
      own.head(classes) = scores.row(i);
      write_scores(request, places[i], m.costs, own.data(), classes, order.data());
    }
  };
  const auto write_distances = [&](const Solved& solved, const Matrix& x, const Index* places) {
    Matrix q = solved.distances(x);
    if (request.output == Output::novelty) q = q.rowwise().minCoeff().eval();
    for (Index i = 0; i < q.rows(); ++i) write_numbers(request, places[i], q.row(i).data());
  };
  const auto in_blocks = [&](const Pattern& pattern, const auto& use) {
    const Index count = Index(pattern.rows.size()),
                step = std::clamp<Index>((1 << 18) / (d + classes), 4, 240);
    parallel_for(ceil_div(count, step), [&](Index b) {
      const Span span = piece(b, step, count);
      const Matrix x = cells_of(rows, &pattern.rows[span.begin], span.size());
      if ((x.array().abs() == kInfinity).any()) rows.reject_observed();
      use(x, &pattern.rows[span.begin]);
    });
  };

  const Precisions* const precisions =
      !request.wants_distances() && fisherlda::chosen(Path::conditioning) ? precisions_->get()
                                                                          : nullptr;
  const auto answer_pattern = [&](const Pattern& pattern) {
    if (pattern.missing.empty()) rows.reject_observed();
    if (precisions && Index(pattern.missing.size()) < d) {
      const Conditioned scorer(m, *precisions, pattern.missing);
      return in_blocks(pattern, [&](const Matrix& x, const Index* at) { write(scorer, x, at); });
    }
    const Solved scorer(m, pattern.missing, request.wants_distances());
    in_blocks(pattern, [&](const Matrix& x, const Index* at) {
      request.wants_distances() ? write_distances(scorer, x, at) : write(scorer, x, at);
    });
  };

  // The threads share the rows of a common pattern, and the rare patterns.
  constexpr std::size_t kCommon = 1000;
  const std::vector<Pattern> patterns = patterns_of(rows, chosen);
  for (const Pattern& pattern : patterns) {
    if (pattern.rows.size() >= kCommon) answer_pattern(pattern);
  }
  parallel_rows(Index(patterns.size()), d * (d + classes), [&](Span some) {
    const MemoryReuse reuse;
    for (Index p = some.begin; p < some.end; ++p) {
      if (patterns[p].rows.size() < kCommon) answer_pattern(patterns[p]);
    }
  });
}

}  // namespace fisherlda
