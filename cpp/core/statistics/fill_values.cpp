#include "core/statistics/fill_values.hpp"

#include "core/algebra/cholesky.hpp"
#include "core/algebra/probes.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {
namespace {

// No fill value in use is smaller than 9999, and its square is in the scatter.
constexpr double kLeastFillSquare = 9e7;
// Of a swamped column's variance to its ordinary one.
constexpr double kSwamping = 1e7;
// A standardised variance that is surely real.
constexpr double kClear = 1e-4;
// A stream is given the benefit of this many rows.
constexpr double kLikelyRows = 1000;
// The columns that are looked at where the scatter is not a matrix, and the pairs of rows that
// stand for the ordinary ones.
constexpr Index kMostColumns = 16, kPairs = 64;

// A standardised variance with fewer than two digits left. The rank rule keeps all above it.
double lost_variance(const Statistics& s) {
  return 1.5 * least_variance(s) * std::max(4 / double(s.features()), 1.0);
}

Vector variances(const Statistics& s) {
  Vector sum = Vector::Zero(s.scatters[0].features());
  for (const Scatter& scatter : s.scatters) sum += scatter.diagonal();
  return sum / s.counts.sum();
}

bool are_large_enough(const Vector& variances, double rows) {
  return (variances.array() * rows >= kLeastFillSquare).count() >= 2;
}

// The columns whose `variances` are far above positive `usual` ones; none unless there are two.
Indices far_above(const Vector& variances, const Vector& usual, double rows) {
  Indices columns;
  for (Index j = 0; j < usual.size(); ++j) {
    if (usual[j] > 0 && variances[j] > kSwamping * usual[j] &&
        variances[j] * rows >= kLeastFillSquare)
      columns.push_back(j);
  }
  return columns.size() < 2 ? Indices() : columns;
}

Matrix square_of(const Scatter& scatter, const Indices& columns) {
  return scatter.columns(columns)(Eigen::placeholders::all, columns);
}

Cholesky standardised_factor(const Matrix& square, double threshold) {
  return {rescaled(square, square.diagonal().cwiseSqrt().cwiseInverse().transpose()), threshold};
}

bool has_lost_direction(const Statistics& s, const Scatter& scatter, const Indices& columns) {
  return !columns.empty() &&
         standardised_factor(square_of(scatter, columns), lost_variance(s)).rank() <
             Index(columns.size());
}

[[noreturn]] void refuse(Index row, const Indices& columns) {
  throw std::invalid_argument(
      (row < 0 ? "Some rows lie" : "Row " + std::to_string(row) + " of X lies") +
      " so far from the others, in columns " + std::to_string(columns[0]) + " and " +
      std::to_string(columns[1]) +
      " at least, that float64 cannot hold the spread of both. If these are fill values for "
      "missing data, drop or impute them.");
}

// Some pairs of rows, and from them the columns' variances without the far rows.
std::pair<Matrix, Vector> ordinary_columns(const Sample& sample) {
  const Index n = sample.rows.count;
  Indices chosen(2 * std::min(kPairs, ceil_div(1 << 20, sample.rows.width)));
  for (std::size_t i = 0; i < chosen.size(); ++i)
    chosen[i] = Index(scrambled(i + 1) % std::uint64_t(n));
  const Index pairs = Index(chosen.size()) / 2;
  const Matrix x = SelectedRows(sample.rows, chosen.data(), 2 * pairs).copy({0, 2 * pairs});
  const Matrix squares = (x.topRows(pairs) - x.bottomRows(pairs)).cwiseAbs2();
  const Vector lengths = squares.rowwise().sum().transpose();
  Indices order = numbers_in({0, pairs});
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return lengths[a] < lengths[b]; });
  order.resize(ceil_div(2 * pairs, 3));
  return {x, squares(order, Eigen::placeholders::all).colwise().sum() / double(pairs)};
}

}  // namespace

bool could_hold_fill(const Statistics& s) {
  return s.counts.any() && are_large_enough(variances(s), s.rows);
}

bool may_hold_fill(const Rows& rows, const Vector& variances) {
  const double n = double(rows.count);
  return are_large_enough(variances, n) &&
         !far_above(variances, ordinary_columns({rows}).second, n).empty();
}

Indices far_rows(const Statistics& s, const Sample& sample) {
  if (!could_hold_fill(s)) return {};
  const auto [some, usual] = ordinary_columns(sample);
  const Indices columns = far_above(variances(s), usual, s.rows);
  if (columns.empty()) return {};
  const Vector middle = column_medians(some);
  const Index n = sample.rows.count, step = 512;
  std::vector<bool> is_far(n);
  Matrix block(step, simd::padded(1));
  for (Index b = 0; b * step < n; ++b) {
    checkpoint();
    const Span rows = piece(b, step, n);
    for (const Index j : columns) {
      sample.rows.read(rows, {j, j + 1}, block.data(), block.cols());
      for (Index i = 0; i < rows.size(); ++i) {
        if (std::pow(block(i, 0) - middle[j], 2) > kSwamping * usual[j])
          is_far[rows.begin + i] = true;
      }
    }
  }
  Indices far;
  for (Index i = 0; i < n; ++i) {
    if (is_far[i]) far.push_back(i);
  }
  return Index(far.size()) < n ? far : Indices();
}

void note_swamped_columns(Statistics& s, const Statistics& part) {
  const Vector all = variances(s);
  Indices columns = far_above(all, variances(part), s.rows);
  if (columns.empty()) return;
  const Scatter within = s.within_scatter();
  if (within.is_sparse() || within.smaller_order() < s.features())
    columns.resize(std::min<std::size_t>(columns.size(), kMostColumns));

  const Index noted = Index(swamped_columns(s, within, s.counts.sum()).size());
  if (Index(columns.size()) <= noted) return;

  // Only columns that are known to be independent are noted: the ordinary rows show that, together
  // with the far ones once those are scaled down to their size. Rows that are merely larger have
  // directions of their own, which leave the columns clearly apart.
  const Scatter ordinary = part.within_scatter().scaled(1 / part.counts.sum());
  const Vector usual = ordinary.diagonal()(columns);
  const Matrix square = square_of(within, columns);
  const double down = usual.cwiseQuotient(all(columns)).minCoeff() / s.counts.sum();
  const Cholesky factor = standardised_factor(square_of(ordinary, columns) + down * square, kClear);
  if (factor.rank() <= std::max(noted, standardised_factor(square, 10 / kSwamping).rank())) return;
  s.ordinary = Vector::Zero(s.features());
  for (Index j = 0; j < factor.rank(); ++j)
    s.ordinary[columns[factor.order()[j]]] = usual[factor.order()[j]];
}

// Either side may be all ordinary rows. A few rows show few directions, so there the ordinary gaps
// between the means are gathered from one merge to the next.
void note_swamped_columns(Statistics& s, const Statistics& a, const Statistics& b,
                          const Matrix& gaps) {
  s.ordinary = (a.ordinary.array() > 0).count() >= (b.ordinary.array() > 0).count() ? a.ordinary
                                                                                    : b.ordinary;
  if (!could_hold_fill(s)) return;
  for (const Statistics* const side : {&a, &b}) {
    if (side->counts.any()) note_swamped_columns(s, *side);
  }
  const Index d = s.features();
  if (b.rows > double(d)) return;
  const Vector all = variances(s);
  Matrix& kept = s.ordinary_gaps = a.ordinary_gaps;
  for (Index i = 0; i < gaps.rows() && kept.rows() < 4 * std::min(d, 4 * kMostColumns); ++i) {
    const Vector gap = gaps.row(i) * std::sqrt(b.rows / b.counts.sum());
    if (far_above(all, gap.cwiseAbs2(), s.rows).empty()) continue;
    kept.conservativeResize(kept.rows() + 1, d);
    kept.bottomRows(1) = gap;
  }
  if (kept.rows() == a.ordinary_gaps.rows()) return;
  Statistics gathered;
  gathered.counts = Vector::Constant(1, double(kept.rows()));
  gathered.scatters = {Scatter::of_rows(kept)};
  note_swamped_columns(s, gathered);
}

double least_variance(const Statistics& s) {
  constexpr double kFoldsShare = 0.2;
  return rounding_variance(s.features()) * (s.is_fold && s.ordinary.size() > 0 ? kFoldsShare : 1);
}

void refuse_hopeless_fill(const Statistics& s, Index row) {
  if (s.ordinary.size() == 0) return;
  const Scatter within = s.within_scatter();
  const Indices columns = swamped_columns(s, within, s.counts.sum());
  const Vector squares = within.diagonal()(columns) * (s.rows / s.counts.sum());
  if ((lost_variance(s) * squares.array() > kLikelyRows * s.ordinary(columns).array()).any() &&
      has_lost_direction(s, within, columns))
    refuse(row, columns);
}

Indices swamped_columns(const Statistics& s, const Scatter& scatter, double weight) {
  return far_above(scatter.diagonal() / weight, s.ordinary, s.rows);
}

void refuse_fill_values(const Statistics& s, const Scatter& scatter, double weight) {
  const Indices columns = swamped_columns(s, scatter, weight);
  if (has_lost_direction(s, scatter, columns)) refuse(-1, columns);
}

}  // namespace fisherlda
