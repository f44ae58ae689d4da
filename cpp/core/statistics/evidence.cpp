#include "core/statistics/evidence.hpp"

#include <tuple>

#include "core/machine/parallel.hpp"
#include "core/machine/simd.hpp"
#include "core/rows/copies.hpp"
#include "core/statistics/statistics.hpp"

namespace fisherlda {
namespace {

using RowList = std::vector<DistinctRows::Row>;

// In a frequency table the same row stands under several labels, which copies of measurements never
// do. With this share of such rows the weights are taken at their word.
constexpr double kSharedInATable = 0.25;

// So are those of indicator columns whose rows come this many times each, on average.
constexpr double kRepeatsInATable = 5;

constexpr std::uint64_t kLostHash = ~std::uint64_t{0};

// From this many distinct rows, copies are taken at their word: at six degrees of freedom to a
// feature the textbook's estimate is within about a point of a tuned one. A few discrete columns
// have few distinct rows at any sample size, and need only the d that make it exist.
double enough_rows(const Statistics& s, bool per_class) {
  const Index d = s.features(), classes = s.present_classes();
  return double(classes + (per_class ? classes : 1) * std::max(d, 6 * (d - 4)));
}

SampleSizes nominal_sizes(const Statistics& s) {
  return s.relative ? s.sizes : SampleSizes{s.counts, s.counts};
}

// Sorts the rows from `sorted` on in among the earlier ones, and adds up the copies.
void join_copies(RowList& rows, std::size_t sorted) {
  const auto before = [](const auto& a, const auto& b) {
    return std::tie(a.hash, a.label) < std::tie(b.hash, b.label);
  };
  std::sort(rows.begin() + sorted, rows.end(), before);
  std::inplace_merge(rows.begin(), rows.begin() + sorted, rows.end(), before);
  std::size_t kept = 0;
  for (const auto& row : rows) {
    if (kept > 0 && row.hash != kLostHash && !before(rows[kept - 1], row)) {
      rows[kept - 1].share += row.share;
    } else {
      rows[kept++] = row;
    }
  }
  rows.resize(kept);
}

// From a sorted list with no copies in it. The list is dropped once it is too long to matter, and
// the sizes are kept only if copies make them smaller than those of `s`.
DistinctRows described(RowList rows, const Statistics& s) {
  SampleSizeSums sums(s.classes());
  Vector counts = Vector::Zero(s.classes());
  double shared = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    sums.add(rows[i].label, rows[i].share, rows[i].kish, rows[i].hill);
    counts[rows[i].label] += rows[i].rows;
    shared += i > 0 && rows[i].hash == rows[i - 1].hash && rows[i].hash != kLostHash;
  }
  if (counts.sum() > enough_rows(s, s.per_class) - 0.5) return {};
  auto list = std::make_shared<const RowList>(std::move(rows));
  SampleSizes sizes = sums.sizes();
  const bool has_copies = (sizes.kish.array() < nominal_sizes(s).kish.array() * (1 - 1e-9)).any();
  if (!has_copies || shared >= kSharedInATable * counts.sum()) return {std::move(list), {}, {}};
  return {std::move(list), std::move(sizes), std::move(counts)};
}

// Whether the first column alone has at least `distinct` different values. That of measurements
// nearly always has, which spares hashing whole rows. Each value marks a place in a hash table, so
// the marks are a lower bound on the number.
bool first_column_shows(const Rows& rows, double distinct) {
  const Index count = std::min(rows.count, Index(1.2 * distinct));
  if (rows.sparse() || double(count) < distinct) return false;
  Matrix cells(count, simd::padded(1));
  rows.read({0, count}, {0, 1}, cells.data(), cells.cols());
  std::vector<char> marked(16 * count);
  for (const double value : cells.col(0))
    marked[(cell_hash(value, 0) >> 32) * marked.size() >> 32] = 1;
  return double(std::count(marked.begin(), marked.end(), 1)) >= distinct;
}

// One-hot categories have about as many distinct rows as columns, however large the sample, and new
// rows are repeats of those. A column of zeros and ones with mean m has the variance m (1 - m).
bool is_table_of_indicators(const Statistics& s) {
  const double distinct = s.distinct.rows.sum();
  if (s.size() < kRepeatsInATable * distinct || 2 * distinct < double(s.features())) return false;
  const Vector mean = s.centre(s.shares());
  const Vector variances =
      (s.within_scatter().diagonal() + s.between_scatter().diagonal()) / s.counts.sum();
  return ((variances.array() - mean.array() * (1 - mean.array())).abs() <=
          1e-4 * variances.array() + 1e-12)
      .all();
}

Evidence evidence_of(const Statistics& s, bool has_copies) {
  const bool is_table = has_copies && is_table_of_indicators(s);
  const double classes = double(s.present_classes());
  if (!has_copies || is_table)
    return {nominal_sizes(s), s.spanning_rows(), s.size(), s.size() - classes, is_table};
  const double total = joint_size(s.counts, s.distinct.sizes.kish);
  return {s.distinct.sizes, s.distinct.rows.sum(), total, total - classes, false};
}

// Whether `part` has too many distinct rows for copies to matter in `whole`.
bool has_many_rows(const Statistics& part, const Statistics& whole) {
  return !part.distinct.list && !part.distinct.has_copies() &&
         part.rows >= enough_rows(whole, whole.per_class);
}

// Its list, or if that was lost an entry for each class.
RowList listed(const Statistics& s) {
  if (s.distinct.list) return *s.distinct.list;
  const bool has_copies = s.distinct.has_copies();
  const SampleSizes sizes = has_copies ? s.distinct.sizes : nominal_sizes(s);
  const Vector counts = has_copies ? s.distinct.rows : sizes.hill * (s.rows / sizes.hill.sum());
  RowList rows;
  for (const Index k : s.present())
    rows.push_back({kLostHash, Label(k), 1, counts[k], sizes.kish[k], sizes.hill[k]});
  return rows;
}

}  // namespace

DistinctRows distinct_rows_of(const Sample& sample, const Statistics& s) {
  const double enough = enough_rows(s, s.per_class);
  if (sample.rows.count > 0 && first_column_shows(sample.rows, enough)) return {};
  RowList rows;
  const Index step = std::max<Index>(Index(enough), 256);
  for (Index b = 0; b * step < sample.rows.count && double(rows.size()) < enough; ++b) {
    checkpoint();
    const Span span = piece(b, step, sample.rows.count);
    const std::size_t sorted = rows.size();
    Index i = span.begin;
    for (const std::uint64_t hash : row_hashes(sample.rows, span)) {
      rows.push_back({hash, sample.label(i), sample.weight(i) / s.counts[sample.label(i)]});
      ++i;
    }
    join_copies(rows, sorted);
  }
  return described(std::move(rows), s);
}

// Rows whose hashes were lost are taken to be copies of no others.
DistinctRows merged_distinct_rows(const Statistics& a, const Statistics& b, const Statistics& s) {
  if (!a.counts.any() || !b.counts.any()) return (a.counts.any() ? a : b).distinct;
  if (has_many_rows(a, s) || has_many_rows(b, s)) return {};
  RowList rows;
  const auto append = [&](const Statistics& part) {
    for (DistinctRows::Row row : listed(part)) {
      row.share *= part.counts[row.label] / s.counts[row.label];
      rows.push_back(row);
    }
  };
  append(a);
  const std::size_t sorted = rows.size();
  append(b);
  join_copies(rows, sorted);
  return described(std::move(rows), s);
}

DistinctRows relabelled_distinct_rows(const Statistics& s, const std::vector<Label>& positions,
                                      const Statistics& moved) {
  if (has_many_rows(s, s)) return {};
  RowList rows;
  for (DistinctRows::Row row : listed(s)) {
    row.label = positions[row.label];
    if (row.label >= 0) rows.push_back(row);
  }
  join_copies(rows, 0);
  return described(std::move(rows), moved);
}

Evidence Evidence::for_pooled_covariance(const Statistics& s) {
  return evidence_of(s, s.distinct.has_copies() && s.distinct.rows.sum() < enough_rows(s, false));
}

Evidence Evidence::for_class_covariances(const Statistics& s) {
  return evidence_of(s, s.distinct.has_copies());
}

}  // namespace fisherlda
