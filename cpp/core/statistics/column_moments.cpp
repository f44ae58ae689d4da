#include "core/statistics/column_moments.hpp"

#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

// Two passes over the stored cells. The zeros enter through the weight that the cells leave over.
ColumnMoments of_sparse(const Sample& sample, const SparseRows& x) {
  const Index n = sample.rows.count;
  const auto for_cells = [&](const auto& visit) {
    for (Index i = 0; i < n; ++i) {
      const Index row = sample.rows.number(i);
      for (Index c = x.starts[row]; c < x.starts[row + 1]; ++c)
        visit(sample.weight(i), x.columns[c], x.values[c]);
    }
  };
  double total = 0;
  for (Index i = 0; i < n; ++i) total += sample.weight(i);
  Vector means = Vector::Zero(x.width), squares = means, stored = means;
  for_cells([&](double w, Index j, double value) {
    means[j] += w * value;
    stored[j] += w;
  });
  means /= total;
  Vector drift = (stored.array() - total) * means.array();  // the rounding of the means
  squares = -drift.cwiseProduct(means);
  for_cells([&](double w, Index j, double value) {
    drift[j] += w * (value - means[j]);
    squares[j] += w * (value - means[j]) * (value - means[j]);
  });
  drift /= total;
  return {means + drift, (squares / total - drift.cwiseAbs2()).cwiseMax(0.0)};
}

// Block by block about the first row, merged as Chan, Golub and LeVeque do.
ColumnMoments of_dense(const Sample& sample) {
  const Index n = sample.rows.count, d = sample.rows.width, step = ceil_div(1 << 14, d);
  const Vector origin = sample.rows.copy({0, 1});
  Vector mean = Vector::Zero(d), squares = mean;
  double total = 0;
  for (Index b = 0; b * step < n; ++b) {
    checkpoint();
    const Span rows = piece(b, step, n);
    Matrix x = sample.rows.copy(rows);
    Vector middle = Vector::Zero(d);
    double count = 0;
    for (Index i = 0; i < rows.size(); ++i) {
      middle += sample.weight(rows.begin + i) * (x.row(i) -= origin);
      count += sample.weight(rows.begin + i);
    }
    middle /= count;
    for (Index i = 0; i < rows.size(); ++i)
      squares += sample.weight(rows.begin + i) * (x.row(i) - middle).cwiseAbs2();
    const double share = count / (total + count);
    squares += (total * share) * (middle - mean).cwiseAbs2();
    mean += share * (middle - mean);
    total += count;
  }
  return {mean + origin, squares / total};
}

}  // namespace

ColumnMoments column_moments(const Sample& sample) {
  require(sample.rows.count > 0, "There are no rows.");
  const SparseRows* const sparse = sample.rows.sparse();
  ColumnMoments moments = sparse ? of_sparse(sample, *sparse) : of_dense(sample);
  if (!moments.means.allFinite() || !moments.variances.allFinite()) sample.rows.reject();
  return moments;
}

Vector two_valued_gaps(const Rows& rows) {
  const Vector first = rows.copy({0, 1});
  Vector gaps = Vector::Zero(rows.width);  // NaN once a third value is met
  const Index step = ceil_div(1 << 14, rows.width);
  for (Index b = 0; b * step < rows.count && !gaps.array().isNaN().all(); ++b) {
    checkpoint();
    const Matrix x = rows.copy(piece(b, step, rows.count));
    for (Index i = 0; i < x.rows(); ++i) {
      for (Index j = 0; j < rows.width; ++j) {
        const double gap = x(i, j) - first[j];
        gaps[j] = gap == 0 || gap == gaps[j] ? gaps[j] : gaps[j] == 0 ? gap : kNaN;
      }
    }
  }
  return gaps.array().isNaN().select(0.0, gaps.cwiseAbs());
}

}  // namespace fisherlda
