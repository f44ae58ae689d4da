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

// From this many distinct rows, copies no longer matter: at three degrees of freedom to a feature
// the textbook's estimate is within about two points of a tuned one. A few discrete columns have
// few distinct rows at any sample size, and need only the d that make it exist.
double enough_rows(const Statistics& s, bool per_class) {
  const Index d = s.features(), classes = s.present_classes();
  return double(classes + (per_class ? classes : 1) * std::max(d, 3 * d - 8));
}

Vector nominal_sizes(const Statistics& s) { return s.relative ? s.kish : s.counts; }

// Sorts the rows from `sorted` on in among the earlier ones, and adds up the copies.
void join_copies(RowList& rows, std::size_t sorted) {
  const auto before = [](const auto& a, const auto& b) {
    return std::tie(a.hash, a.label) < std::tie(b.hash, b.label);
  };
  std::sort(rows.begin() + sorted, rows.end(), before);
  std::inplace_merge(rows.begin(), rows.begin() + sorted, rows.end(), before);
  std::size_t kept = 0;
  for (const auto& row : rows) {
    if (kept > 0 && !before(rows[kept - 1], row)) {
      rows[kept - 1].share += row.share;
    } else {
      rows[kept++] = row;
    }
  }
  rows.resize(kept);
}

DistinctRows described(RowList rows, const Statistics& s) {
  if (double(rows.size()) >= enough_rows(s, s.per_class)) return {};
  Vector squares = Vector::Zero(s.classes());
  double shared = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    squares[rows[i].label] += rows[i].share * rows[i].share;
    shared += i > 0 && rows[i].hash == rows[i - 1].hash;
  }
  const double count = double(rows.size());
  DistinctRows d{std::make_shared<const RowList>(std::move(rows)),
                 (squares.array() > 0).select(squares.cwiseInverse(), 0.0), count};
  const bool has_copies = (d.sizes.array() < nominal_sizes(s).array() * (1 - 1e-9)).any();
  if (!has_copies || shared >= kSharedInATable * count) d.sizes.resize(0);
  return d;
}

// Measurements nearly always show this in one column, which spares hashing whole rows.
bool first_column_shows(const Rows& rows, double distinct) {
  const Index count = std::min(rows.count, Index(1.1 * distinct));
  if (rows.sparse() || double(count) < distinct) return false;
  Matrix cells(count, simd::padded(1));
  rows.read({0, count}, {0, 1}, cells.data(), cells.cols());
  std::vector<double> values(cells.col(0).begin(), cells.col(0).end());
  std::sort(values.begin(), values.end());
  return double(std::unique(values.begin(), values.end()) - values.begin()) >= distinct;
}

Evidence evidence_of(const Statistics& s, bool by_distinct_rows) {
  if (!by_distinct_rows)
    return {nominal_sizes(s), s.size(), s.size() - double(s.present_classes())};
  const double total = joint_size(s.counts, s.distinct.sizes);
  return {s.distinct.sizes, total, total - double(s.present_classes())};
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

// Without both lists the two sets of rows are taken to have none in common.
DistinctRows merged_distinct_rows(const Statistics& a, const Statistics& b, const Statistics& s) {
  if (!a.counts.any() || !b.counts.any()) return (a.counts.any() ? a : b).distinct;
  if (a.distinct.list && b.distinct.list) {
    RowList rows;
    for (const Statistics* const part : {&a, &b}) {
      for (const auto& [hash, k, share] : *part->distinct.list)
        rows.push_back({hash, k, share * (part->counts[k] / s.counts[k])});
    }
    join_copies(rows, a.distinct.list->size());
    return described(std::move(rows), s);
  }
  const auto has_copies = [](const Statistics& part) { return part.distinct.sizes.size() > 0; };
  const double count =
      (has_copies(a) ? a.distinct.count : a.rows) + (has_copies(b) ? b.distinct.count : b.rows);
  if (!(has_copies(a) || has_copies(b)) || count >= enough_rows(s, s.per_class)) return {};
  const Vector ours = Evidence::for_class_covariances(a).sizes,
               theirs = Evidence::for_class_covariances(b).sizes;
  DistinctRows d{nullptr, Vector(s.classes()), count};
  for (Index k = 0; k < s.classes(); ++k)
    d.sizes[k] = joint_size(a.counts[k], ours[k], b.counts[k], theirs[k]);
  return d;
}

DistinctRows relabelled_distinct_rows(const Statistics& s, const std::vector<Label>& positions,
                                      const Statistics& moved) {
  if (s.distinct.list) {
    RowList rows;
    for (const auto& [hash, k, share] : *s.distinct.list) {
      if (positions[k] >= 0) rows.push_back({hash, positions[k], share});
    }
    join_copies(rows, 0);
    return described(std::move(rows), moved);
  }
  if (s.distinct.sizes.size() == 0) return {};
  DistinctRows d{nullptr, Vector::Zero(moved.classes()), s.distinct.count};
  for (Index k = 0; k < s.classes(); ++k) {
    if (positions[k] >= 0) d.sizes[positions[k]] = s.distinct.sizes[k];
    if (positions[k] < 0) d.count -= s.distinct.sizes[k];
  }
  return d;
}

Evidence Evidence::for_pooled_covariance(const Statistics& s) {
  return evidence_of(s, s.distinct.sizes.size() > 0 && s.distinct.count < enough_rows(s, false));
}

Evidence Evidence::for_class_covariances(const Statistics& s) {
  return evidence_of(s, s.distinct.sizes.size() > 0);
}

}  // namespace fisherlda
