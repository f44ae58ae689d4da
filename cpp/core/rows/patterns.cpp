#include "core/rows/patterns.hpp"

#include <unordered_map>

#include "core/machine/parallel.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {
namespace {

// Calls visit(i, cells) for each row, until that returns false. Returns whether it never did.
// Blocks start small, since the first row often decides.
template <class Visit>
bool all_rows_pass(const Rows& rows, const Visit& visit) {
  const Index most = std::min(ceil_div(1 << 14, rows.width), rows.count);
  Matrix block;
  for (Index first = 0, step = 1; first < rows.count;
       first += step, step = std::min(8 * step, most)) {
    if (first > 0) checkpoint();
    const Span span{first, std::min(first + step, rows.count)};
    block.resize(step, simd::padded(rows.width));
    rows.read(span, {0, rows.width}, block.data(), block.cols());
    for (Index i = 0; i < span.size(); ++i) {
      if (!visit(first + i, Eigen::Map<const Vector>(block.row(i).data(), rows.width)))
        return false;
    }
  }
  return true;
}

// Whether every row is incomplete, or every row is complete.
bool all_rows_are(bool incomplete, const Rows& rows) {
  const auto passes = [=](Index, const Eigen::Map<const Vector>& cells) {
    return (std::isnan(cells.sum()) && cells.hasNaN()) == incomplete;
  };
  const SparseRows* const x = rows.sparse();
  if (!x) return all_rows_pass(rows, passes);
  for (Index i = 0; i < rows.count; ++i) {
    const Index first = x->starts[rows.number(i)], end = x->starts[rows.number(i) + 1];
    if (!passes(i, {x->values + first, end - first})) return false;
  }
  return true;
}

}  // namespace

bool any_row_is_incomplete(const Rows& rows) { return !all_rows_are(false, rows); }
bool every_row_is_incomplete(const Rows& rows) { return all_rows_are(true, rows); }

std::vector<Pattern> patterns_of(const Rows& rows, const Indices& chosen) {
  std::vector<Pattern> patterns;
  std::unordered_map<std::string, Index> known;
  std::string key, last;  // a bit for each column
  Index found = 0;
  const SelectedRows some(rows, chosen.data(), Index(chosen.size()));
  all_rows_pass(some, [&](Index i, const auto& cells) {
    key.assign(ceil_div(rows.width, 8), 0);
    for (Index first = 0; first < rows.width; first += 8) {
      unsigned bits = 0;
      for (Index j = first; j < std::min(first + 8, rows.width); ++j)
        bits |= unsigned(std::isnan(cells[j])) << (j - first);
      key[first / 8] = char(bits);
    }
    if (key != last) found = known.try_emplace(last = key, Index(patterns.size())).first->second;
    if (found == Index(patterns.size())) {
      Indices& missing = patterns.emplace_back().missing;
      for (Index j = 0; j < rows.width; ++j) {
        if (std::isnan(cells[j])) missing.push_back(j);
      }
    }
    patterns[found].rows.push_back(chosen[i]);
    return true;
  });
  return patterns;
}

Matrix cells_of(const Rows& rows, const Index* chosen, Index count) {
  Matrix cells(count, simd::padded(rows.width));
  SelectedRows(rows, chosen, count).read({0, count}, {0, rows.width}, cells.data(), cells.cols());
  if (cells.cols() == rows.width) return cells;
  return cells.leftCols(rows.width);
}

}  // namespace fisherlda
