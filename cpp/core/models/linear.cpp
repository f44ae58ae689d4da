#include "core/models/linear.hpp"

#include "core/algebra/cholesky.hpp"
#include "core/algebra/eigensolver.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

// Means closer than 1e-11 standard deviations are the same mean.
constexpr double kNoSeparation = 1e-22;

// Solves Sb v = lambda Sigma v. In whitened coordinates Sigma is I, and Sb is M'M for the means M
// weighted by the roots of their priors. With few classes every useful v lies in the span of M,
// so the solver gets the pencil restricted to a nearly orthonormal basis of that span.
Spectrum leading_axes(const Matrix& m, Index wanted, double noise) {
  if (m.rows() > m.cols()) return eigenpairs(cross_product(m));
  const Matrix products = gram(m);
  const Cholesky factor(products, std::max(1e-13 * products.diagonal().maxCoeff(), noise));
  // Products square the lengths, so where they lose a direction the slower way looks again.
  const Matrix basis = factor.rank() >= wanted
                           ? product(factor.directions(identity(factor.rank())), m)
                           : orthonormal_span(m, std::sqrt(noise));
  const Spectrum restricted = eigenpairs(gram(product_nt(basis, m)), gram(basis));
  return {restricted.values, product(restricted.vectors, basis)};
}

// An eigenvalue far below the largest is lost in its rounding, as beside a class that lies far
// from the rest. So the clear axes are taken out of the means, and the rest found from what is
// left.
Spectrum separating_axes(Matrix m, Index wanted) {
  const double noise = std::max(std::pow(64 * kEpsilon, 2) * m.squaredNorm(), kNoSeparation);
  Spectrum found{Vector(), Matrix(0, m.cols())};
  while (found.values.size() < wanted) {
    const Spectrum next = leading_axes(m, wanted - found.values.size(), noise);
    if (next.values.size() == 0 || next.values[0] <= noise) break;
    const Index clear = (next.values.array() > std::max(1e-7 * next.values[0], noise)).count();
    const Index total = found.values.size() + clear;
    found.values.conservativeResize(total);
    found.vectors.conservativeResize(total, m.cols());
    found.values.tail(clear) = next.values.head(clear);
    found.vectors.bottomRows(clear) = next.vectors.topRows(clear);
    for (int pass = 0; pass < 2 && total < wanted; ++pass)
      m -= product(product_nt(m, found.vectors), found.vectors);
  }
  return found;
}

// Gives the spectrum exactly `width` axes. Where the means span fewer, the rest separate nothing:
// they are orthonormal while the rank allows, and then zero.
void complete(Spectrum& spectrum, Index width, Index rank) {
  const Index found = std::min(spectrum.values.size(), width);
  Spectrum full{Vector::Zero(width), zeros(width, rank)};
  full.values.head(found) = spectrum.values.head(found);
  if (found > 0) full.vectors.topRows(found) = spectrum.vectors.topRows(found);
  if (found < std::min(width, rank)) {
    Vector taken = full.vectors.colwise().squaredNorm();
    for (Index a = found; a < std::min(width, rank); ++a) {
      checkpoint();
      Index j = 0;  // the first coordinate with a fair part of what is left
      while (1 - taken[j] < 0.5 * (1 - taken.minCoeff())) ++j;
      auto axis = full.vectors.row(a);
      axis[j] = 1;
      for (Index b = 0; b < a; ++b) axis -= axis.dot(full.vectors.row(b)) * full.vectors.row(b);
      axis.normalize();
      taken += axis.cwiseAbs2();
    }
  }
  spectrum = std::move(full);
}

// On each axis, the first class that is clearly off the centre lies on the negative side.
// Returns the classes' positions.
Matrix orient(Spectrum& spectrum, const Matrix& means) {
  Matrix positions = product_nt(spectrum.vectors, means);
  for (Index a = 0; a < positions.rows() && spectrum.values[a] > 0; ++a) {
    const double clear = 1e-6 * positions.row(a).cwiseAbs().maxCoeff();
    Index k = 0;
    while (std::abs(positions(a, k)) < clear) ++k;
    if (positions(a, k) <= 0) continue;
    spectrum.vectors.row(a) *= -1;
    positions.row(a) *= -1;
  }
  return positions;
}

// Scores are rounded at the square of the distance from the point that they are taken about. If a
// distant class drags the centre away from classes that are close, one of those serves instead.
// Returns it, or -1 for the centre.
Index anchor_class(const Matrix& means, const Vector& priors) {
  constexpr double kClose = 1e4, kFar = 1e10, kTooFar = 1e13;  // squared distances
  const auto distances = [&](const Vector& point) -> Vector {
    return (priors.array() > 0)
        .select((means.rowwise() - point).rowwise().squaredNorm().transpose(), 0.0);
  };
  const Vector from_centre = distances(Vector::Zero(means.cols()));
  if (from_centre.maxCoeff() < kFar) return -1;

  // A class bears more rounding the farther it is from its nearest neighbour.
  Vector slack(means.rows());
  for (Index k = 0; k < means.rows(); ++k) {
    checkpoint();
    Vector gaps = (priors.array() > 0).select(distances(means.row(k)), kInfinity);
    gaps[k] = kInfinity;
    slack[k] = std::max(gaps.minCoeff() / kClose, 1.0);
  }
  Index anchor;
  if (!(from_centre.cwiseQuotient(slack).maxCoeff(&anchor) >= kFar)) return -1;
  require(
      distances(means.row(anchor)).cwiseQuotient(slack).maxCoeff() < kTooFar,
      "Groups of close classes lie millions of standard deviations from each other, which "
      "float64 cannot score. Look for a column that codes the group, or raise tol or shrinkage.");
  return anchor;
}

Index axes_to_keep(const Vector& eigenvalues, const LinearOptions& options) {
  const Index all = eigenvalues.size();
  if (options.share <= 0) return options.components < 0 ? all : std::min(options.components, all);
  const double wanted = options.share * eigenvalues.sum() * (1 - 1e-12);
  Index kept = 1;
  for (double sum = eigenvalues[0]; kept < all && sum < wanted;) sum += eigenvalues[kept++];
  return kept;
}

}  // namespace

LinearModel solve_linear(const Statistics& s, const Covariance& c, const Vector& priors,
                         const LinearOptions& options) {
  const Index classes = s.classes();
  require(priors.size() == classes && classes > 1, "Each of two or more classes needs a prior.");
  LinearModel model;

  // Whiten the centred means, so that Mahalanobis distance becomes Euclidean.
  model.centre = model.mean = s.centre(priors);
  const Whitener whitener(s, c, options.tol);
  model.rank = whitener.rank();
  Matrix means = whitener.whiten(s.centred_means(model.centre));

  // Find the axes along which the means are farthest apart.
  const Index width = options.width,
              useful = std::min((priors.array() > 0).count() - 1, model.rank);
  Spectrum spectrum = separating_axes(priors.cwiseSqrt().asDiagonal() * means, useful);
  complete(spectrum, width, model.rank);
  model.positions = orient(spectrum, means);
  model.kept = axes_to_keep(spectrum.values, options);
  model.origin = Vector::Zero(width);
  if (const Index anchor = anchor_class(means, priors); anchor >= 0) {
    model.centre = s.means.row(anchor);
    model.origin = model.positions.col(anchor);
    means = whitener.whiten(s.centred_means(model.centre));
  }

  // Classify by the nearest mean, in all the directions or along the kept axes alone.
  const Index points = classes + options.uncentred;
  Matrix whitened = uninitialized(points + width, model.rank);
  whitened.topRows(classes) = means;
  if (options.uncentred) whitened.row(classes) = whitener.whiten(model.centre);
  whitened.bottomRows(width) = spectrum.vectors;
  if (options.reduced_rank) {
    const auto kept = spectrum.vectors.topRows(model.kept);
    whitened.topRows(points) = product(product_nt(whitened.topRows(points), kept), kept);
  }
  model.bias.resize(classes);
  for (Index k = 0; k < classes; ++k) {
    model.bias[k] = std::log(priors[k]) - 0.5 * whitened.row(k).squaredNorm();
  }

  // Return to the original columns.
  const Matrix directions = whitener.directions(whitened);
  require(directions.allFinite(), "The discriminant overflows float64. Rescale the columns of X.");
  model.weights = directions.topRows(classes);
  if (options.uncentred) model.common = directions.row(classes);
  model.axes = directions.bottomRows(width);
  model.eigenvalues = std::move(spectrum.values);
  return model;
}

Matrix linear_distances(const Statistics& s, const Whitener& whitener, const Rows& rows) {
  require(rows.width == s.features(), "The rows do not match the model.");
  const Vector centre = s.centre(s.counts);
  const Matrix means = whitener.whiten(s.centred_means(centre));
  Matrix distances = uninitialized(rows.count, s.classes());
  const Index step = std::clamp<Index>((1 << 20) / rows.width, 8, 256);
  parallel_for(ceil_div(rows.count, step), [&](Index b) {
    const Span block = piece(b, step, rows.count);
    const Matrix z = whitener.whiten(Matrix(rows.copy(block).rowwise() - centre));
    for (Index i = 0; i < z.rows(); ++i) {
      for (Index k = 0; k < s.classes(); ++k) {
        distances(block.begin + i, k) =
            s.counts[k] > 0 ? (z.row(i) - means.row(k)).squaredNorm() : kInfinity;
      }
    }
  });
  return distances;
}

}  // namespace fisherlda
