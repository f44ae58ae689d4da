// Each estimate is held in the basis where W = I and B = diag(psi). There the mean z_k of a class
// of n_k rows has independent coordinates of variance psi + 1 / n_k, so no class needs an inverse.
#include "core/solve/two_covariances.hpp"

#include <optional>

#include "core/algebra/cholesky.hpp"
#include "core/algebra/eigensolver.hpp"
#include "core/machine/memory.hpp"
#include "core/solve/axes.hpp"
#include "core/statistics/size_groups.hpp"

namespace fisherlda {
namespace {

// A between-class variance below this share of a class mean's own noise is rounding, and so zero.
constexpr double kNoBetweenVariance = 1e-10;

// A change in the deviance below this much for each row and coordinate is rounding.
constexpr double kDevianceRounding = 16 * kEpsilon;

constexpr int kMostHalvings = 12;

struct PldaEstimate {
  Matrix axes;             // q x q
  double log_determinant;  // of the axes
  Vector psi;              // q
  Matrix precisions;       // groups x q: 1 / (psi + 1 / n) for each size n
  Vector mean;             // q: the likeliest, given the covariances
  Matrix z;                // K x q: the class means about that
  double deviance;         // -2 log-likelihood, less a constant
};

class PldaLikelihood {
 public:
  explicit PldaLikelihood(const WhitenedClasses& classes)
      : c_(classes),
        groups_(classes.sizes),
        group_weights_(Vector::Zero(groups_.count())),
        noise_(groups_.sizes.cwiseInverse()),
        freedom_(classes.freedom()),
        rows_(classes.rows()),
        q_(classes.means.cols()) {
    for (Index k = 0; k < c_.sizes.size(); ++k) group_weights_[groups_.of[k]] += c_.weights[k];
  }

  // The closed form for classes of one size (Anderson, Anderson and Olkin, 1986). An axis on which
  // the means vary less than their noise has no between-class variance, and pools the two scatters.
  PldaEstimate start() const {
    const double classes = c_.weights.sum(), noise = noise_.dot(group_weights_) / classes;
    const Vector spread = product(c_.weights, Matrix(c_.means.cwiseAbs2())) / classes;
    const Vector within = (freedom_ + classes * (spread.array() / noise).min(1.0)) / rows_;
    return estimate(within.array().rsqrt().matrix().asDiagonal(), -within.array().log().sum() / 2,
                    (spread.array() - noise).max(0.0));
  }

  // A step of Fisher scoring, halved until it gains. EM alone crawls where a psi is near zero, and
  // can never leave zero. The step is given up once it promises less than `least_gain`.
  std::optional<PldaEstimate> scoring_step(const PldaEstimate& e, double least_gain) const {
    // Twice the log-likelihood's gradients by B and by W.
    const Matrix u = times_by_size(e.z, e.precisions);
    const Vector class_noise = c_.weights.cwiseQuotient(c_.sizes);
    const Vector by_noise = group_weights_.cwiseProduct(noise_);
    Matrix gradient_b = cross_product(u, c_.weights.data());
    gradient_b.diagonal() -= product(group_weights_, e.precisions).transpose();
    Matrix gradient_w = cross_product(u, class_noise.data()) + freedom_ * gram(e.axes);
    gradient_w.diagonal().array() -= product(by_noise, e.precisions).transpose().array() + freedom_;

    // The information ties entry (i, j) of B only to that of W, so each pair is a 2 x 2 system.
    // Eliminating W leaves one equation for B's entry.
    const Vector by_squared_noise = by_noise.cwiseProduct(noise_);
    const Matrix bb = cross_product(e.precisions, group_weights_.data());
    const Matrix bw = cross_product(e.precisions, by_noise.data());
    const Matrix ww = cross_product(e.precisions, by_squared_noise.data()).array() + freedom_;
    const Matrix information = bb.array() - bw.array().square() / ww.array();
    const Matrix step =
        (gradient_b.array() - bw.array() * gradient_w.array() / ww.array()) / information.array();

    const Matrix old_b = e.psi.asDiagonal();
    const Vector scales = information.diagonal().transpose().cwiseSqrt().cwiseSqrt();
    for (int halvings = 0; halvings < kMostHalvings; ++halvings) {
      const double length = std::ldexp(1.0, -halvings);
      const Matrix b = nearest_semidefinite(old_b + length * step, scales);
      const Matrix change_w =
          (length * gradient_w.array() - bw.array() * (b - old_b).array()) / ww.array();
      const double promise =
          gradient_b.cwiseProduct(b - old_b).sum() + gradient_w.cwiseProduct(change_w).sum();
      if (!(std::abs(promise) > least_gain)) break;
      if (auto next = if_likelier(e, b, identity(q_) + change_w)) return next;
    }
    return std::nullopt;
  }

  // A step of parameter-expanded EM (Liu, Rubin and Wu, 1998). A class's centre is A h for a hidden
  // h of unit covariance, with A = diag(sqrt(psi)) so far. The step fits both A and h's covariance.
  std::optional<PldaEstimate> em_step(const PldaEstimate& e) const {
    // Given its class's mean, h has the mean sqrt(psi) z p and the variance p / n, for the
    // precision p. What it leaves of z is z p / n.
    const Vector roots = e.psi.cwiseSqrt();
    const Matrix variances = noise_.asDiagonal() * e.precisions;
    Matrix both = uninitialized(e.z.rows(), 2 * q_);
    both.leftCols(q_) = times_by_size(e.z, scale_columns(e.precisions, roots));
    both.rightCols(q_) = times_by_size(e.z, variances);

    const double classes = c_.weights.sum();
    Matrix hidden = centred_scatter(both.leftCols(q_), c_.weights) / classes;
    hidden.diagonal() += product(group_weights_, variances).transpose() / classes;

    // The expected scatters, over all the rows, of h and of what it leaves.
    const Vector uncertain = product(group_weights_, e.precisions);
    Matrix scatter = centred_scatter(both, c_.weights.cwiseProduct(c_.sizes));
    auto hh = scatter.topLeftCorner(q_, q_), rh = scatter.bottomLeftCorner(q_, q_),
         rr = scatter.bottomRightCorner(q_, q_);
    hh.diagonal() += uncertain.transpose();
    rh.diagonal() -= uncertain.cwiseProduct(roots).transpose();
    rr.diagonal() += uncertain.cwiseProduct(e.psi).transpose();

    // Regressing the one on the other corrects A, and the residual adds to W.
    const Cholesky factor(hh, 0, false);
    if (factor.rank() < q_) return std::nullopt;
    const Matrix explained = factor.whiten(rh);
    Matrix a = factor.directions(explained);
    a.diagonal() += roots.transpose();
    return if_likelier(e, product_nt(product(a, hidden), a),
                       (freedom_ * gram(e.axes) + rr - gram(explained)) / rows_);
  }

 private:
  PldaEstimate estimate(Matrix axes, double log_determinant, Vector psi) const {
    psi = (psi.array() > kNoBetweenVariance * noise_.minCoeff()).select(psi, 0.0);
    Matrix precisions =
        (psi.replicate(groups_.count(), 1).colwise() + noise_.transpose()).cwiseInverse();
    Matrix z = product_nt(c_.means, axes);
    const auto weighted_sums = [&](const auto& term) {
      return reduce_columns(z.rows(), q_, 0, [&](auto sums, Index k, Span j) {
        sums += c_.weights[k] *
                term(z.row(k).segment(j.begin, j.size()))
                    .cwiseProduct(precisions.row(groups_.of[k]).segment(j.begin, j.size()));
      });
    };
    Vector mean = weighted_sums([](auto row) {
                    return row;
                  }).cwiseQuotient(product(group_weights_, precisions));
    z.rowwise() -= mean;
    const double deviance = freedom_ * axes.squaredNorm() - 2 * rows_ * log_determinant +
                            weighted_sums([](auto row) { return row.cwiseAbs2(); }).sum() -
                            group_weights_.dot(precisions.array().log().rowwise().sum().matrix());
    return {std::move(axes), log_determinant, std::move(psi), std::move(precisions),
            std::move(mean), std::move(z),    deviance};
  }

  // The estimate that has these covariances in the basis of `e`, if it is better than `e`.
  std::optional<PldaEstimate> if_likelier(const PldaEstimate& e, const Matrix& b, Matrix w) const {
    const Cholesky factor(std::move(w), kEpsilon, false);
    if (factor.rank() < q_) return std::nullopt;
    Spectrum spectrum = eigenpairs(factor.whiten_scatter(b));
    PldaEstimate next =
        estimate(product(factor.directions(std::move(spectrum.vectors)), e.axes),
                 e.log_determinant - factor.log_determinant() / 2, std::move(spectrum.values));
    if (next.deviance < e.deviance) return next;
    return std::nullopt;
  }

  // Each class's row of x, times the row of `table` for its size.
  Matrix times_by_size(const Matrix& x, const Matrix& table) const {
    Matrix result = uninitialized(x.rows(), q_);
    parallel_rows(x.rows(), q_, [&](Span some) {
      for (Index k = some.begin; k < some.end; ++k)
        result.row(k) = x.row(k).cwiseProduct(table.row(groups_.of[k]));
    });
    return result;
  }

  // Of rows whose mean is no larger than their spread.
  static Matrix centred_scatter(MatrixIn x, const Vector& weights) {
    const Matrix sums = product(weights, x);
    return cross_product(x, weights.data()) - cross_product(sums) / weights.sum();
  }

  // Nearest by the sum of the squares of diag(scales) m diag(scales).
  static Matrix nearest_semidefinite(const Matrix& m, const Vector& scales) {
    const Matrix scaled = rescaled(m, scales);
    if (Cholesky(scaled, 0, false).rank() == m.rows()) return m;
    const Spectrum spectrum = eigenpairs(scaled);
    const Vector kept = spectrum.values.cwiseMax(0.0);
    return rescaled(cross_product(spectrum.vectors, kept.data()), scales.cwiseInverse());
  }

  const WhitenedClasses& c_;
  const SizeGroups groups_;
  Vector group_weights_;
  const Vector noise_;  // 1 / n for each size
  const double freedom_, rows_;
  const Index q_;
};

// The likelihood leaves the signs free, and any rotation among the axes with no between-class
// variance. Those are put in order of the means' spread, and signs follow LDA's rule.
TwoCovariances in_standard_form(const PldaEstimate& e, const WhitenedClasses& classes) {
  const Index q = e.psi.size(), flat = (e.psi.array() == 0).count();
  Spectrum axes{Vector::Ones(q), e.axes};
  if (flat > 1) {
    const Spectrum turn = eigenpairs(cross_product(e.z.rightCols(flat), classes.weights.data()));
    axes.vectors.bottomRows(flat) = product(turn.vectors, e.axes.bottomRows(flat));
  }
  orient(axes, classes.means);

  // The mean m in the given coordinates solves m axes' = e.mean.
  const Cholesky factor(gram(e.axes), 0, false);
  return {product(factor.directions(factor.whiten(e.mean)), e.axes), std::move(axes.vectors), e.psi,
          0, false};
}

}  // namespace

TwoCovariances fit_two_covariances(const WhitenedClasses& classes, Convergence convergence) {
  const PldaLikelihood likelihood(classes);
  const double least_gain =
      classes.rows() *
      std::max(2 * convergence.tol, kDevianceRounding * double(classes.means.cols()));
  PldaEstimate e = likelihood.start();
  Index iterations = 0;
  bool converged = false;
  for (; !converged && iterations < convergence.max_iterations; ++iterations) {
    const double before = e.deviance;
    if (auto next = likelihood.scoring_step(e, least_gain)) e = std::move(*next);
    if (auto next = likelihood.em_step(e)) e = std::move(*next);
    converged = before - e.deviance <= least_gain;
  }
  TwoCovariances fitted = in_standard_form(e, classes);
  fitted.iterations = iterations;
  fitted.converged = converged;
  return fitted;
}

}  // namespace fisherlda
