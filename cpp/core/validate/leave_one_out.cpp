#include "core/validate/leave_one_out.hpp"

#include <optional>

#include "core/algebra/cholesky.hpp"
#include "core/algebra/eigensolver.hpp"
#include "core/covariance/whitener.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {
namespace {

const double kRefit = std::nan("");

struct Problem {
  const Rows& rows;
  Statistics s;
  std::vector<Indices> members;
  const LeaveOneOutOptions& options;
  Index features;  // of the original rows, which may be more than `rows` has
  double longest;  // the largest squared length, if `rows` came from inner products

  double n() const { return double(rows.count); }
  bool ridged() const { return options.how.ridged(); }

  // One over the divisor, or zero where there can be no scatter.
  double reciprocal(double count, Index means) const {
    const double divisor = options.how.unbiased ? count - double(means) : count;
    return divisor > 0 ? 1 / divisor : 0;
  }

  // Without a row of class c.
  Vector priors(Index c) const {
    if (options.priors.size() > 0) return options.priors;
    return (s.counts - Vector::Unit(s.classes(), c)) / (n() - 1);
  }

  // A row with residual e takes stretch * e'e from its class's scatter, and lies stretch * e from
  // the mean of the rest.
  double stretch(Index c) const { return s.counts[c] / (s.counts[c] - 1); }
};

// The covariances regularised(A - beta e'e), for one A and any residual e.
class Downdates {
 public:
  Downdates(const Problem& p, const Covariance& a) : p_(p) {
    if (p.ridged()) {
      spectrum_ = eigenpairs(a.dense());
      spectrum_.values = spectrum_.values.cwiseMax(0.0);
      return;
    }
    const Whitener& w = whitener_.emplace(p.s, a, p.options.tol);
    spectrum_.values = Vector::Ones(w.rank());
    const bool usable = !w.has_flat_separation() && w.rank() > 0 &&
                        w.range().smallest_pivot() > 0 &&
                        (!p.options.quadratic || w.rank() == p.s.features());
    // Stay well clear of where a refit's rank rule could decide otherwise.
    const double floor = std::max(p.options.tol * p.options.tol, 1e-8);
    least_share_ = usable ? std::max(least_share_, 64 * floor / w.range().smallest_pivot()) : 2;
    if (usable && p.options.quadratic) {
      log_determinant_ = Cholesky(a.dense(), 0, false).log_determinant();
    }
  }

  // Coordinates in which A is diagonal.
  Matrix rotate(MatrixIn x) const {
    return whitener_ ? whitener_->whiten(x) : product_nt(x, spectrum_.vectors);
  }

  // The metric for one residual.
  class Metric {
   public:
    explicit Metric(const Downdates& family) : f_(family) {}

    // False if the row needs a refit.
    bool set(const Eigen::Ref<const Vector>& e, double beta) {
      const Regularisation& how = f_.p_.options.how;
      const Vector& values = f_.spectrum_.values;
      const double keep = (1 - how.intensity) * (1 - how.ridge), trace = values.sum();
      const double remaining = trace - beta * e.squaredNorm();
      ridge_ = how.ridge + (1 - how.ridge) * how.intensity * remaining / double(f_.p_.features);
      if (f_.p_.ridged()) {
        const double rounded_at = std::max(values[0], f_.p_.longest);
        if (!(remaining >= 1e-4 * trace && ridge_ > 1e-8 * rounded_at)) return false;
      }
      precisions_ = (keep * values.array() + ridge_).inverse();
      pulled_ = precisions_.cwiseProduct(e);
      share_ = 1 - keep * beta * pulled_.dot(e);
      gain_ = keep * beta / share_;
      return share_ >= f_.least_share_;
    }

    template <class U>
    double distance(const U& u) const {
      return u.cwiseAbs2().dot(precisions_) + gain_ * std::pow(u.dot(pulled_), 2);
    }

    double log_determinant() const {
      if (!f_.p_.ridged()) return f_.log_determinant_ + std::log(share_);
      return std::log(share_) - precisions_.array().log().sum() +
             double(f_.p_.features - precisions_.size()) * std::log(ridge_);
    }

   private:
    const Downdates& f_;
    Vector precisions_, pulled_;
    double ridge_ = 0, share_ = 1, gain_ = 0;
  };

 private:
  const Problem& p_;
  std::optional<Whitener> whitener_;
  Spectrum spectrum_;
  double log_determinant_ = 0;
  double least_share_ = 1e-4;  // of the determinant that a row may leave behind
};

// Calls visit(row, e, metric) for each row of class c, with its rotated residual; the metric is
// null if the row needs a refit.
template <class Visit>
void for_rows(const Problem& p, Index c, const Downdates& family, double beta, const Visit& visit) {
  const SelectedRows rows(p.rows, p.members[c].data(), Index(p.members[c].size()));
  const Index step = 128;
  parallel_for(ceil_div(rows.count, step), [&](Index b) {
    const Span block = piece(b, step, rows.count);
    const Matrix e = family.rotate(Matrix(rows.copy(block).rowwise() - p.s.means.row(c)));
    Downdates::Metric metric(family);
    for (Index i = 0; i < e.rows(); ++i) {
      const bool exact = p.s.counts[c] > 1 + p.options.how.unbiased && metric.set(e.row(i), beta);
      visit(p.members[c][block.begin + i], e.row(i), exact ? &metric : nullptr);
    }
  });
}

void linear_scores(const Problem& p, Matrix& scores) {
  const Index classes = p.s.classes();
  std::optional<Downdates> family;
  Matrix means;
  Vector origin;
  for (Index c = 0; c < classes; ++c) {
    const Vector priors = p.priors(c);
    Vector weights = Vector::Constant(classes, p.reciprocal(p.n() - 1, classes));
    if (p.options.prior_weighted) {
      const Vector counts = (p.s.counts - Vector::Unit(classes, c)).cwiseMax(1.0);
      weights.array() *= (p.n() - 1) * priors.array() / counts.array();
    }
    if (!family || p.options.prior_weighted) {
      family.emplace(p, weighted_scatter(p.s, weights, nullptr));
      const Vector centre = p.s.middle();
      means = family->rotate(p.s.centred_means(centre));
      origin = -family->rotate(centre);
    }
    const Vector log_priors = priors.array().log();
    // The decisions are relative to the origin, or to the centre, which the row no longer pulls.
    const Vector reference = means.row(c) - (p.options.uncentred ? origin : Vector(priors * means));
    const double pull = p.options.uncentred ? 1 : 1 + priors[c] / (p.s.counts[c] - 1);

    for_rows(p, c, *family, weights[c] * p.stretch(c), [&](Index i, const auto& e, const auto* m) {
      if (!m) return void(scores.row(i).setConstant(kRefit));
      const double common = p.options.decisions ? m->distance(pull * e + reference) : 0;
      for (Index k = 0; k < classes; ++k) {
        const double distance =
            k == c ? m->distance(p.stretch(c) * e) : m->distance(e + means.row(c) - means.row(k));
        // Beside so distant a class, a refit may take its decisions about another point.
        const bool remote = p.options.decisions && distance > 1e9;
        scores(i, k) = remote ? kRefit : log_priors[k] + 0.5 * (common - distance);
      }
    });
  }
}

void quadratic_scores(const Problem& p, Matrix& scores) {
  const Index classes = p.s.classes();
  const double pooling = p.options.how.pooling, pooled = pooling * p.reciprocal(p.n() - 1, classes);
  const SharedMatrix within = p.s.within_scatter();
  for (Index k = 0; k < classes; ++k) {
    for (const bool own : {true, false}) {
      const double weight = (1 - pooling) * p.reciprocal(p.s.counts[k] - own, 1);
      const Downdates family(
          p, Covariance::of(share(weight * *p.s.class_scatter(k) + pooled * *within)));
      const Matrix gaps = family.rotate(p.s.centred_means(p.s.means.row(k)));
      for (Index c = 0; c < classes; ++c) {
        if ((c == k) != own) continue;
        const double log_prior = std::log(p.priors(c)[k]), reach = own ? p.stretch(c) : 1;
        const double beta = (pooled + (own ? weight : 0)) * p.stretch(c);
        for_rows(p, c, family, beta, [&](Index i, const auto& e, const auto* m) {
          scores(i, k) =
              m ? log_prior - 0.5 * (m->distance(reach * e + gaps.row(c)) + m->log_determinant())
                : kRefit;
        });
      }
    }
  }
}

Matrix scores_of(const Sample& sample, const LeaveOneOutOptions& options, Index features,
                 double longest = 0) {
  const Problem p{sample.rows,      accumulate(sample, options.quadratic || options.prior_weighted),
                  sample.members(), options,
                  features,         longest};
  Matrix scores = uninitialized(sample.rows.count, sample.classes);
  (options.quadratic ? quadratic_scores : linear_scores)(p, scores);
  return scores;
}

}  // namespace

Matrix leave_one_out(const Sample& sample, const LeaveOneOutOptions& options) {
  const Index n = sample.rows.count, d = sample.rows.width;
  if (n > d) return scores_of(sample, options, d);

  Matrix refit = Matrix::Constant(n, sample.classes, kRefit);
  if (!options.how.ridged() || (options.decisions && options.uncentred)) return refit;

  // Shrinkage towards the identity commutes with rotation, so wide rows can be replaced by their
  // coordinates in their own span.
  Matrix x = sample.rows.copy({0, n});
  x.rowwise() -= column_medians(x);
  Matrix products = gram(x);
  const double longest = products.diagonal().maxCoeff();
  const Matrix coordinates = Cholesky(std::move(products), 1e-14 * longest).root();
  if (coordinates.cols() == 0) return refit;
  return scores_of({DenseRows(coordinates), sample.labels, nullptr, sample.classes}, options, d,
                   longest);
}

}  // namespace fisherlda
