#include "core/solve/axes.hpp"

#include "core/algebra/cholesky.hpp"
#include "core/algebra/eigensolver.hpp"
#include "core/algebra/leading_eigenvectors.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/plans.hpp"

namespace fisherlda {
namespace {

// Means closer than 1e-11 standard deviations, or than their own rounding, are the same mean.
constexpr double kNoSeparation = 1e-22, kMeansRounding = 64 * kEpsilon;
// Shares of the largest below which a pivot of the means' products has no digits left, and an
// eigenvalue too few.
constexpr double kLostInProducts = 1e-13, kLostBesideLargest = 1e-7;
// A position within this share of the farthest may have either sign by rounding.
constexpr double kOnCentre = 1e-6;
// So that a share which is reached exactly counts as reached.
constexpr double kNearlyAll = 1 - 1e-12;

// The eigenpairs of M'M within the span of some nearly orthonormal rows.
Spectrum within_span(const Matrix& m, const Matrix& basis) {
  const Spectrum restricted = eigenpairs(gram(product_nt(basis, m)), gram(basis));
  return {restricted.values, product(restricted.vectors, basis)};
}

double rounding_of(const Matrix& m) {
  return std::max(kMeansRounding * kMeansRounding * m.squaredNorm(), kNoSeparation);
}

// Solves Sb v = lambda Sigma v. In whitened coordinates Sigma is I, and Sb is M'M for the means M
// weighted by the roots of their priors. With few classes every useful v lies in the span of M,
// so the solver gets the pencil restricted to a nearly orthonormal basis of that span.
Spectrum leading_axes(const Matrix& m, Index wanted, double noise) {
  if (m.rows() > m.cols()) return eigenpairs(cross_product(m));
  const Matrix products = gram(m);
  const Cholesky factor(products,
                        std::max(kLostInProducts * products.diagonal().maxCoeff(), noise));
  // Products square the lengths, so where they lose a direction the slower way looks again.
  const Matrix basis = factor.rank() >= wanted
                           ? product(factor.directions(identity(factor.rank())), m)
                           : orthonormal_span(m, std::sqrt(noise));
  return within_span(m, basis);
}

// The first `count` alone, if they are clear of the rest and of rounding.
std::optional<Spectrum> few_axes(const Matrix& m, Index count) {
  const bool by_classes = m.rows() <= m.cols();
  const std::optional<Matrix> found =
      leading_eigenvectors(by_classes ? gram(m) : cross_product(m), count, kLostBesideLargest);
  if (!found) return std::nullopt;
  Spectrum spectrum =
      within_span(m, by_classes ? Matrix(product(*found, m).rowwise().normalized()) : *found);
  if (!(spectrum.values[count - 1] > rounding_of(m))) return std::nullopt;
  note_taken(Path::partial_eigensolver);
  return spectrum;
}

// An eigenvalue far below the largest is lost in its rounding, as beside a class that lies far
// from the rest. So the clear axes are taken out of the means, and the rest found in what is left.
// It goes on from any that are `found` already.
Spectrum separating_axes(Matrix m, Index wanted, Spectrum found) {
  const double noise = rounding_of(m);
  while (found.values.size() < wanted) {
    for (int pass = 0; pass < 2 && found.values.size() > 0; ++pass)
      m -= product(product_nt(m, found.vectors), found.vectors);
    const Spectrum next = leading_axes(m, wanted - found.values.size(), noise);
    if (next.values.size() == 0 || next.values[0] <= noise) break;
    const Index clear =
        (next.values.array() > std::max(kLostBesideLargest * next.values[0], noise)).count();
    const Index total = found.values.size() + clear;
    found.values.conservativeResize(total);
    found.vectors.conservativeResize(total, m.cols());
    found.values.tail(clear) = next.values.head(clear);
    found.vectors.bottomRows(clear) = next.vectors.topRows(clear);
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

Index axes_to_keep(const Vector& eigenvalues, const AxisSpec& spec) {
  const Index all = eigenvalues.size();
  if (spec.share <= 0) return spec.components == 0 ? all : std::min(spec.components, all);
  const double wanted = spec.share * eigenvalues.sum() * kNearlyAll;
  Index kept = 1;
  for (double sum = eigenvalues[0]; kept < all && sum < wanted;) sum += eigenvalues[kept++];
  return kept;
}

Index useful_axes(const Matrix& means, const Vector& priors) {
  return std::min((priors.array() > 0).count() - 1, means.cols());
}

Axes as_axes(Spectrum spectrum, const Matrix& means, const AxisSpec& spec) {
  Matrix positions = orient(spectrum, means);
  const Index count = spectrum.values.size(), kept = axes_to_keep(spectrum.values, spec);
  return {std::move(spectrum.vectors), Vector::Zero(count), std::move(spectrum.values),
          std::move(positions), kept};
}

}  // namespace

Matrix orient(Spectrum& spectrum, const Matrix& means) {
  Matrix positions = product_nt(spectrum.vectors, means);
  for (Index a = 0; a < positions.rows() && spectrum.values[a] > 0; ++a) {
    const double clear = kOnCentre * positions.row(a).cwiseAbs().maxCoeff();
    Index k = 0;
    while (std::abs(positions(a, k)) < clear) ++k;
    if (positions(a, k) <= 0) continue;
    spectrum.vectors.row(a) *= -1;
    positions.row(a) *= -1;
  }
  return positions;
}

Axes whitened_axes(const Matrix& means, const Vector& priors, const AxisSpec& spec,
                   const Axes* first) {
  Spectrum spectrum =
      separating_axes(priors.cwiseSqrt().asDiagonal() * means, useful_axes(means, priors),
                      first ? Spectrum{first->eigenvalues, first->axes}
                            : Spectrum{Vector(), Matrix(0, means.cols())});
  complete(spectrum, spec.count, means.cols());
  return as_axes(std::move(spectrum), means, spec);
}

bool plan_partial_eigensolver(const Matrix& means, const Vector& priors, const AxisSpec& spec) {
  const Index useful = std::min(useful_axes(means, priors), spec.count);
  return spec.share <= 0 && spec.components > 0 && spec.components < useful &&
         chosen(Path::partial_eigensolver, useful >= 40 + 5 * spec.components);
}

Axes first_whitened_axes(const Matrix& means, const Vector& priors, const AxisSpec& spec) {
  std::optional<Spectrum> few = few_axes(priors.cwiseSqrt().asDiagonal() * means, spec.components);
  return few ? as_axes(std::move(*few), means, spec) : whitened_axes(means, priors, spec);
}

}  // namespace fisherlda
