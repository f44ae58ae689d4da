#include "core/selection/leave_one_out.hpp"

#include "core/heldout/downdates.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/plans.hpp"
#include "core/statistics/accumulate.hpp"
#include "core/statistics/sparse_statistics.hpp"

namespace fisherlda {
namespace {

// Beside a class at this squared distance, a refit may take its decisions about another point.
constexpr double kRemote = 1e9;

// A pivot of the rows' inner products below this share of the largest is their rounding.
constexpr double kRoundingPivot = 1e-14;

struct Problem {
  const Rows& rows;
  Statistics s;
  std::vector<Indices> members;
  const Spec& spec;
  OriginalRows original;

  double n() const { return double(rows.count); }
  bool pools_by_priors() const { return spec.linear() && spec.linear()->pool_by_priors; }

  // One over the divisor, or zero where there can be no scatter.
  double reciprocal(double count, Index means) const {
    const double divisor = spec.covariance.unbiased ? count - double(means) : count;
    return divisor > 0 ? 1 / divisor : 0;
  }

  // Without a row of class c.
  Vector counts(Index c) const { return s.counts - Vector::Unit(s.classes(), c); }
  Vector priors(Index c) const {
    return spec.decision.priors.size() > 0 ? spec.decision.priors : counts(c) / (n() - 1);
  }

  Removal removal(Index c) const { return {1, s.counts[c]}; }
};

// Where the results go: a row of scores, or only a label, for each row of the sample.
struct Results {
  bool wants_labels, decisions;
  Matrix scores;
  std::vector<Label> labels;
};

// Calls visit(row, e, inverse) for each row of class c, with its rotated residual; the inverse is
// null if the row needs a refit.
template <class Visit>
void for_rows(const Problem& p, Index c, const Downdates& family, double beta, const Visit& visit) {
  checkpoint();
  const SelectedRows rows(p.rows, p.members[c].data(), Index(p.members[c].size()));
  const Index step = std::clamp<Index>((1 << 22) / (p.s.classes() * rows.width), 8, 128);
  const bool has_others = p.s.counts[c] > 1 + p.spec.covariance.unbiased;
  parallel_for(ceil_div(rows.count, step), [&](Index b) {
    const Span block = piece(b, step, rows.count);
    const Matrix e = family.rotate(Matrix(rows.copy(block).rowwise() - p.s.means.row(c)));
    Downdates::Inverse inverse(family);
    for (Index i = 0; i < e.rows(); ++i) {
      visit(p.members[c][block.begin + i], e.row(i),
            has_others && inverse.set(e.row(i), beta) ? &inverse : nullptr);
    }
  });
}

// The weight of each class's scatter in the pooled covariance, without a row of class c.
Vector pooling_weights(const Problem& p, Index c) {
  const double weight = p.reciprocal(p.n() - 1, p.s.classes());
  if (!p.pools_by_priors()) return Vector::Constant(p.s.classes(), weight);
  return weight * (p.n() - 1) * p.priors(c).cwiseQuotient(p.counts(c).cwiseMax(1.0));
}

// The pooled covariance's downdates, with the means and the origin in their coordinates.
struct Pooled {
  Pooled(const Problem& p, const Vector& weights)
      : family(p.s, p.spec.covariance, weighted_scatter(p.s, weights, nullptr).scatter, p.original,
               false) {
    const Vector centre = p.s.median_mean();
    means = family.rotate(p.s.centred_means(centre));
    origin = -family.rotate(centre);
  }

  Downdates family;
  Matrix means;
  Vector origin;
};

void linear_scores(const Problem& p, Index c, const Pooled& pooled, double weight, Results& out) {
  const bool decisions = out.decisions;
  const double stretch = p.removal(c).stretch;
  const Matrix& means = pooled.means;
  const Vector priors = p.priors(c), log_priors = priors.array().log();
  // The decisions are relative to the origin, or to the centre, which moves when the row leaves.
  const bool uncentred = p.spec.linear()->axes.uncentred;
  const Vector reference = means.row(c) - (uncentred ? pooled.origin : Vector(priors * means));
  const double reach = uncentred ? 1 : 1 + priors[c] / (p.s.counts[c] - 1);
  const double largest_common =
      p.s.all_from_float32() ? kLargestCommon<float> : kLargestCommon<double>;
  for_rows(p, c, pooled.family, weight * p.removal(c).loss,
           [&](Index i, const auto& e, const auto* m) {
             const double common = m && decisions ? m->distance(reach * e + reference) : 0;
             Vector own(out.wants_labels ? means.rows() : 0);
             double* const scores = out.wants_labels ? own.data() : &out.scores(i, 0);
             bool exact = m && !(uncentred && common > largest_common);
             for (Index k = 0; exact && k < means.rows(); ++k) {
               const double distance =
                   k == c ? m->distance(stretch * e) : m->distance(e + means.row(c) - means.row(k));
               scores[k] = log_priors[k] + 0.5 * (common - distance);
               exact = !(decisions && distance > kRemote);
             }
             if (!exact) std::fill_n(scores, means.rows(), kNaN);
             if (out.wants_labels)
               out.labels[i] = exact ? p.spec.decision.costs.decide(scores, means.rows()) : -1;
           });
}

// Class k's scores, for its own rows or for those of the others.
void quadratic_scores(const Problem& p, Index k, bool own, const Scatter& within, Matrix& scores) {
  const double pooling = p.spec.quadratic()->pooling.value_or(0);
  const double pooled = pooling * p.reciprocal(p.n() - 1, p.s.classes());
  const double weight = (1 - pooling) * p.reciprocal(p.s.counts[k] - own, 1);
  const Scatter covariance =
      Scatter::sum({p.s.class_scatter(k).scaled(weight), within.scaled(pooled)});
  const Downdates family(p.s, p.spec.covariance, Scatter::of_matrix(covariance.dense()), p.original,
                         true);
  const Matrix gaps = family.rotate(p.s.centred_means(p.s.means.row(k)));
  for (Index c = 0; c < p.s.classes(); ++c) {
    if ((c == k) != own) continue;
    const double prior = p.spec.decision.priors.size() > 0 ? p.spec.decision.priors[k]
                                                           : (p.s.counts[k] - own) / (p.n() - 1);
    const double log_prior = std::log(prior), reach = own ? p.removal(c).stretch : 1;
    for_rows(p, c, family, (pooled + own * weight) * p.removal(c).loss,
             [&](Index i, const auto& e, const auto* m) {
               scores(i, k) = m ? log_prior - 0.5 * (m->distance(reach * e + gaps.row(c)) +
                                                     m->log_determinant())
                                : kNaN;
             });
  }
}

// About the columns' medians, or for sparse rows their means.
Matrix inner_products(const Rows& rows) {
  if (plan_sparse_statistics(rows) && rows.count < rows.width) {
    if (const auto z = accumulate({rows}).scatters[0].factor())
      return z->products(Vector::Ones(rows.width));
  }
  Matrix x = rows.copy({0, rows.count});
  x.rowwise() -= column_medians(x);
  return gram(x);
}

void score(const Sample& sample, const Spec& spec, OriginalRows original, Results& out) {
  Gathering options{needs(spec).class_scatters};
  options.derived = original.longest > 0;
  const Problem p{sample.rows, accumulate(sample, options), sample.members(), spec, original};
  if (spec.covariance.may_tune() && p.s.distinct.has_copies()) return;  // copies may make it tune
  if (out.wants_labels) out.labels.resize(sample.rows.count);
  if (!out.wants_labels || spec.quadratic())
    out.scores = uninitialized(sample.rows.count, sample.classes);
  if (spec.quadratic()) {
    Matrix& scores = out.scores;
    const Scatter within = p.s.within_scatter();
    for (Index k = 0; k < sample.classes; ++k) {
      for (const bool own : {true, false}) quadratic_scores(p, k, own, within, scores);
    }
    return parallel_rows(
        scores.rows(), scores.cols() + spec.decision.costs.matrix.size(), [&](Span rows) {
          for (Index i = rows.begin; i < rows.end; ++i) {
            const bool exact = !scores.row(i).hasNaN();
            if (!exact) scores.row(i).setConstant(kNaN);
            if (out.wants_labels)
              out.labels[i] = exact ? spec.decision.costs.decide(&scores(i, 0), scores.cols()) : -1;
          }
        });
  }
  std::optional<Pooled> pooled;
  for (Index c = 0; c < sample.classes; ++c) {
    const Vector weights = pooling_weights(p, c);
    if (!pooled || p.pools_by_priors()) pooled.emplace(p, weights);
    linear_scores(p, c, *pooled, weights[c], out);
  }
}

bool plan_leave_one_out(const Sample& sample, const Spec& spec) {
  using namespace option;
  const Index d = sample.rows.width;
  const QuadraticSpec* const q = spec.quadratic();
  const bool tunes =
      q ? !q->pooling && spec.covariance.tunes_classes(sample.counts().minCoeff() - 2, d)
        : spec.covariance.tunes_pooled(double(sample.rows.count - 1 - sample.classes), d);
  return spec.uses_only(kPlainLinear | quadratic | pooling | pool_by_priors) && !tunes &&
         chosen(Path::leave_one_out);
}

// Leaves `out` empty if every row needs a refit.
void score_if_possible(const Sample& sample, const Spec& spec, Results& out) {
  const Index n = sample.rows.count, d = sample.rows.width;
  const CovarianceRule& rule = spec.covariance;
  if (!plan_leave_one_out(sample, spec)) return;
  note_taken(Path::leave_one_out);
  if (n > d) return score(sample, spec, {d}, out);
  if (!rule.ridged() || (out.decisions && spec.linear() && spec.linear()->axes.uncentred)) return;
  // Shrinkage towards the identity commutes with rotation, so wide rows can be replaced by their
  // coordinates in their own span.
  Matrix products = inner_products(sample.rows);
  const double longest = products.diagonal().maxCoeff();
  const Matrix coordinates = Cholesky(std::move(products), kRoundingPivot * longest).root();
  if (coordinates.cols() > 0) score(sample.with(DenseRows(coordinates)), spec, {d, longest}, out);
}

}  // namespace

Matrix leave_one_out(const Sample& sample, const Spec& spec, bool decisions) {
  Results out{false, decisions, {}, {}};
  score_if_possible(sample, spec, out);
  return std::move(out.scores);
}

std::vector<Label> leave_one_out_labels(const Sample& sample, const Spec& spec) {
  Results out{true, false, {}, {}};
  score_if_possible(sample, spec, out);
  return std::move(out.labels);
}

}  // namespace fisherlda
