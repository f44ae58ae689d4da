#include "core/rows/joined_rows.hpp"

#include "core/machine/simd.hpp"

namespace fisherlda {
namespace {

Index total_count(const JoinedRows::Chunks& chunks) {
  Index count = 0;
  for (const auto& chunk : chunks) count += chunk->count;
  return count;
}

Index total_width(const std::vector<JoinedRows::Chunks>& parts) {
  Index width = 0;
  for (const auto& chunks : parts) width += chunks.at(0)->width;
  return width;
}

}  // namespace

JoinedRows::JoinedRows(std::vector<Chunks> parts)
    : Rows(total_count(parts.at(0)), total_width(parts)), parts_(std::move(parts)) {
  for (const Chunks& chunks : parts_) {
    Indices& ends = ends_.emplace_back();
    for (const auto& chunk : chunks) {
      require(chunk->width == chunks[0]->width, "The chunks of a column differ in width.");
      ends.push_back((ends.empty() ? 0 : ends.back()) + chunk->count);
    }
    require(ends.back() == count, "The columns differ in length.");
  }
}

// Calls visit(chunk, its rows, its columns, row, column) for each chunk that holds some of these
// cells, from left to right. `row` and `column` say where among them its cells start.
template <class Visit>
void JoinedRows::for_blocks(Span rows, Span columns, const Visit& visit) const {
  Index left = 0;
  for (std::size_t p = 0; p < parts_.size(); left += parts_[p++][0]->width) {
    const Span own{std::max<Index>(columns.begin - left, 0),
                   std::min(columns.end - left, parts_[p][0]->width)};
    if (own.size() <= 0) continue;
    const Indices& ends = ends_[p];
    Index c = std::upper_bound(ends.begin(), ends.end(), rows.begin) - ends.begin();
    for (Index i = rows.begin; i < rows.end; i = ends[c++]) {
      const Index top = ends[c] - parts_[p][c]->count;
      visit(*parts_[p][c], Span{i - top, std::min(rows.end, ends[c]) - top}, own, i - rows.begin,
            left + own.begin - columns.begin);
    }
  }
}

// A chunk writes whole vectors. What spills to the right is overwritten by the next part, but near
// the end of the row it would leave `out`, so there the cells go through a copy.
void JoinedRows::read(Span rows, Span columns, double* out, Index out_row) const {
  constexpr Index kW = simd::kLanes<double>, kRun = 32;
  for_blocks(
      rows, columns, [&](const Rows& chunk, Span down, Span across, Index row, Index column) {
        double* const to = out + row * out_row + column;
        const bool spills = column + simd::padded(across.size()) > simd::padded(columns.size());
        const Index direct = spills ? across.size() / kW * kW : across.size();
        if (direct > 0) chunk.read(down, {across.begin, across.begin + direct}, to, out_row);
        for (Index b = 0; spills && b * kRun < down.size(); ++b) {
          const Span some = piece(b, kRun, down.size());
          double copy[kRun * kW];
          chunk.read({down.begin + some.begin, down.begin + some.end},
                     {across.begin + direct, across.end}, copy, kW);
          for (Index i = 0; i < some.size(); ++i)
            std::copy_n(copy + i * kW, across.size() - direct,
                        to + (some.begin + i) * out_row + direct);
        }
      });
}

void JoinedRows::prefetch(Span rows, Span columns) const {
  for_blocks(rows, columns, [](const Rows& chunk, Span down, Span across, Index, Index) {
    chunk.prefetch(down, across);
  });
}

Vector JoinedRows::float32_columns() const {
  Vector from_float32 = Vector::Zero(width);
  Index left = 0;
  for (const Chunks& chunks : parts_) {
    const Vector own = chunks[0]->float32_columns();
    from_float32.segment(left, own.size()) = own;
    left += chunks[0]->width;
  }
  return from_float32.any() ? from_float32 : Vector();
}

bool JoinedRows::fits_single() const {
  return std::all_of(parts_.begin(), parts_.end(),
                     [](const Chunks& chunks) { return chunks[0]->fits_single(); });
}

}  // namespace fisherlda
