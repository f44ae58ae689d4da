#include "core/heldout/held_out.hpp"

#include <atomic>

#include "core/heldout/removal.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

// Of its class's weight, and of the covariance's determinant, a row must leave this share behind.
constexpr double kLeastLeft = 1e-9;

struct RowRemoval : Removal {
  RowRemoval(const Sample& rows, const Statistics& s, Index i)
      : Removal(rows.weight(i), s.counts[rows.label(i)]), own(rows.label(i)) {}

  bool possible() const { return 1 - share > kLeastLeft; }

  // The mean of the other rows is less certain than the model's, or the other classes', and so
  // farther away. With few rows to a class that would make the model look worse than it is.
  double own_distance(double distance) const { return distance * (1 - share * share); }

  Label own;
};

HeldOut quadratic_held_out(const Sample& rows, const Statistics& s, const Solution& solution) {
  const Matrix raw = residuals(rows, s);
  Matrix likelihoods = Matrix::Constant(raw.rows(), s.classes(), -kInfinity);
  for (Index k = 0; k < s.classes(); ++k) {
    if (!solution.covariances[k]) continue;
    checkpoint();
    const CovarianceModel& model = *solution.covariances[k];
    const Covariance& c = model.covariance();
    const Matrix e = model.whiten(raw), gaps = model.whiten(s.centred_means(s.means.row(k)));
    const double log_determinant = model.log_determinant();
    const bool plain = c.weight(k) == 0 && !c.ridge.any();
    for (Index i = 0; i < raw.rows(); ++i) {
      const RowRemoval r(rows, s, i);
      const bool own = r.own == k;
      const Downdate without((c.weight(k) + own * c.own_weight) * r.loss, e.row(i).squaredNorm());
      if (!r.possible() || !(without.left > kLeastLeft)) {
        likelihoods(i, k) = kNaN;
        continue;
      }
      const auto u = (own ? r.stretch : 1) * e.row(i) + gaps.row(r.own);
      double distance = without.square_of(u.squaredNorm(), u.dot(e.row(i)));
      if (own) distance = r.own_distance(distance);
      // The covariance grows as its divisor falls.
      const double growth = own && plain ? r.stretch : 1;
      const double log_change = std::log(without.left) + double(model.rank()) * std::log(growth);
      likelihoods(i, k) = -(distance / growth + log_determinant + log_change) / 2;
    }
  }
  HeldOut result{std::move(likelihoods)};
  for (Index i = 0; i < raw.rows(); ++i) {
    if (!result.likelihoods.row(i).hasNaN()) continue;
    result.likelihoods.row(i).setConstant(kNaN);
    result.singular += RowRemoval(rows, s, i).possible();
  }
  return result;
}

}  // namespace

Matrix residuals(const Sample& rows, const Statistics& s) {
  Matrix x = uninitialized(rows.rows.count, s.features());
  const Index step =
      std::max<Index>(ceil_div(1 << 16, s.features()), s.features() > 1 << 13 ? 8 : 240);
  parallel_for(ceil_div(x.rows(), step), [&](Index b) {
    const Span span = piece(b, step, x.rows());
    const Matrix block = rows.rows.copy(span);
    for (Index i = span.begin; i < span.end; ++i)
      x.row(i) = block.row(i - span.begin) - s.means.row(rows.label(i));
  });
  return x;
}

HeldOut held_out(const Sample& rows, const Statistics& s, const Covariance& c, const Matrix& e,
                 const Matrix& means) {
  const auto all = Eigen::placeholders::all;
  const Index n = e.rows(), classes = s.classes();
  const std::vector<Label> labels(rows.labels, rows.labels + n);
  const Matrix overlaps = product_nt(e, means);
  const Matrix products = classes <= n ? Matrix(gram(means)(labels, all))
                                       : product_nt(Matrix(means(labels, all)), means);
  const Vector lengths = means.rowwise().squaredNorm().transpose();
  const double total = s.counts.sum();

  Matrix likelihoods = uninitialized(n, classes);
  std::atomic<Index> singular{0};
  parallel_rows(n, 4 * classes + e.cols(), [&](Span span) {
    for (Index i = span.begin; i < span.end; ++i) {
      const RowRemoval r(rows, s, i);
      const double square = e.row(i).squaredNorm();
      const Downdate without(c.weight(r.own) * r.loss, square);
      auto row = likelihoods.row(i).array();
      if (!r.possible() || !(without.left > kLeastLeft)) {
        row = kNaN;
        singular += r.possible();
        continue;
      }
      // The row is e from its own class's mean. With g that mean less class k's, it is e + g from
      // k's.
      const auto along = overlaps(i, r.own) - overlaps.row(i).array();
      const auto gaps = lengths[r.own] - 2 * products.row(i).array() + lengths.array();
      row = without.square_of(square + 2 * along + gaps, square + along);
      row[r.own] = r.own_distance(r.stretch * r.stretch * square / without.left);
      row = (s.counts.array() > 0).select(-0.5 * (1 - rows.weight(i) / total) * row, -kInfinity);
    }
  });
  return {std::move(likelihoods), singular};
}

HeldOut held_out(const Sample& rows, const Statistics& s, const Solution& solution) {
  if (solution.quadratic()) return quadratic_held_out(rows, s, solution);
  const auto model = CovarianceModel::for_rows(solution.covariances[0], s, rows.rows.count);
  Matrix raw = residuals(rows, s);
  const Matrix means = model->whiten(s.centred_means(s.median_mean()));
  if (!model->is_iterative())
    return held_out(rows, s, model->covariance(), model->whiten(std::move(raw)), means);

  // Its whitening spans only the means, so one more column takes the rest of each row's length.
  Matrix e = zeros(raw.rows(), means.cols() + 1), wider = zeros(means.rows(), e.cols());
  wider.leftCols(means.cols()) = means;
  const Vector lengths = model->forms(raw);
  e.leftCols(means.cols()) = model->whiten(std::move(raw));
  e.rightCols(1) =
      (lengths.transpose() - e.rowwise().squaredNorm()).cwiseMax(0.0).cwiseSqrt().eval();
  return held_out(rows, s, model->covariance(), e, wider);
}

}  // namespace fisherlda
