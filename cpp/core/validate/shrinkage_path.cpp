#include "core/validate/shrinkage_path.hpp"

#include "core/algebra/linalg.hpp"
#include "core/algebra/tridiagonal.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/models/linear.hpp"

namespace fisherlda {
namespace {

// The weights of every class under every shrinkage, one shrinkage after another.
//
// Each covariance is keep C + shift I. One reduction of C to tridiagonal form, or for wide data of
// its Gram matrix, makes each of them a solve in linear time.
Matrix path_weights(const Fold& fold, const Matrix& means, const Vector& shrinkages, double ridge,
                    double tol) {
  const Covariance& c = *fold.covariance;
  const Index classes = means.rows(), d = means.cols(), count = shrinkages.size();
  const Vector ones = Vector::Ones(d);
  const double trace = c.variances().sum();
  const Vector keeps = (1 - ridge) * (1 - shrinkages.array());
  const Vector shifts = (1 - ridge) * trace / double(d) * shrinkages.array() + ridge;
  // Nearer than this to no shrinkage at all, the rank rule has to decide.
  const auto regular = [&](Index a) { return shifts[a] > 1e-9 * trace; };

  const Tridiagonal t(c.factored ? c.row_products(ones) : c.dense());
  const Vector roots = (c.scale * c.weights).cwiseSqrt();
  const Matrix rotated = product_nt(
      c.factored ? Matrix(product_nt(means, *c.base) * roots.asDiagonal()) : means, t.basis);
  Matrix solved = rotated.replicate(count, 1);
  for (Index a = 0; a < count; ++a) {
    if (regular(a)) t.solve(keeps[a], shifts[a], solved.middleRows(a * classes, classes));
  }
  Matrix weights = product(solved, t.basis);
  if (c.factored) weights = product(Matrix(weights * roots.asDiagonal()), *c.base);

  for (Index a = 0; a < count; ++a) {
    auto own = weights.middleRows(a * classes, classes);
    if (!regular(a)) {
      Covariance shrunk = c;
      shrunk.blend(1 - keeps[a], ones * (keeps[a] < 1 ? shifts[a] / (1 - keeps[a]) : 0));
      const Whitener whitener(*fold.train, shrunk, tol);
      own = whitener.directions(whitener.whiten(means));
    } else if (c.factored) {
      own = (means - keeps[a] * own) / shifts[a];  // Woodbury's identity
    }
  }
  return weights;
}

PathOutcome score_fold(const Fold& fold, const Vector& shrinkages, double ridge, double tol) {
  const Index classes = fold.train->classes(), count = shrinkages.size();
  const Rows& rows = fold.test.rows;
  require(fold.train->present_classes() > 0 && rows.width == fold.train->features() &&
              fold.test.classes == classes && fold.priors.size() == classes &&
              fold.covariance->features() == rows.width,
          "The parts of a fold do not fit together.");
  const Vector centre = fold.train->middle();
  const Matrix means = fold.train->centred_means(centre);
  const Matrix weights = path_weights(fold, means, shrinkages, ridge, tol);
  Vector bias(weights.rows());
  for (Index r = 0; r < bias.size(); ++r) {
    bias[r] = std::log(fold.priors[r % classes]) - 0.5 * weights.row(r).dot(means.row(r % classes));
  }

  PathOutcome outcome{uninitialized(rows.count, count), uninitialized(rows.count, count)};
  const Index step = 256;
  parallel_for(ceil_div(rows.count, step), [&](Index b) {
    const Span block = piece(b, step, rows.count);
    // One test row to a column, so that the softmax runs along vectors.
    Matrix scores = product_nt(weights, Matrix(rows.copy(block).rowwise() - centre));
    scores.colwise() += bias.transpose();
    Vector top, total;
    for (Index a = 0; a < count; ++a) {
      const auto own = scores.middleRows(a * classes, classes);
      top = own.row(0);
      for (Index k = 1; k < classes; ++k) top = top.cwiseMax(own.row(k));
      total.setZero(block.size());
      for (Index k = 0; k < classes; ++k) total.array() += (own.row(k) - top).array().exp();
      total = total.array().log();
      for (Index i = 0; i < block.size(); ++i) {
        const Label label = fold.test.label(block.begin + i);
        bool hit = own(label, i) == top[i];
        for (Index k = 0; k < label; ++k) hit &= own(k, i) < top[i];
        outcome.log_likelihoods(block.begin + i, a) = own(label, i) - top[i] - total[i];
        outcome.hits(block.begin + i, a) = hit;
      }
    }
  });
  return outcome;
}

}  // namespace

std::vector<PathOutcome> shrinkage_path(const std::vector<Fold>& folds, const Vector& shrinkages,
                                        double ridge, double tol) {
  std::vector<PathOutcome> outcomes(folds.size());
  parallel_for(Index(folds.size()),
               [&](Index f) { outcomes[f] = score_fold(folds[f], shrinkages, ridge, tol); });
  return outcomes;
}

}  // namespace fisherlda
