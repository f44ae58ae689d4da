// Where the streaming kernel prefetches X from, so that reading overlaps with the arithmetic.
#pragma once

#include <optional>

#include "core/machine/plans.hpp"
#include "core/machine/tile.hpp"
#include "core/rows/sample.hpp"

namespace fisherlda {

// Up to this width a panel is packed and multiplied whole, unless threads share it.
constexpr Index kNarrow = 320;

inline bool plan_column_prefetch(const Rows& rows, bool per_class) {
  return !per_class && rows.width > 2 * simd::kLanes<double> && rows.width <= kNarrow &&
         rows.column_bytes(0, {0, 1}).data && chosen(Path::column_prefetch);
}

// For narrow rows whose columns lie apart. The hardware cannot follow so many streams, so each tile
// fetches a run of one column, long enough to last until that column's next turn.
class ColumnAhead {
 public:
  ColumnAhead(const Rows& rows, Index height, Index strip) : rows_(rows), height_(height) {
    for (Index i = 0; i < rows.width; i += kTileRows) tiles_ += i / strip + 1;
  }

  void start(Span rows) {
    span_ = rows;
    fetched_.end = rows.begin + height_ + run_end(1);
    column_ = rows_.width;
  }

  Lookahead next() {
    if (column_ == rows_.width) {
      column_ = 0;
      fetched_ = {fetched_.end, std::min(span_.begin + height_ + run_end(++rounds_), span_.end)};
    }
    const Index j = column_++;
    if (fetched_.size() <= 0) return {};
    const Bytes run = rows_.column_bytes(j, fetched_);
    return Lookahead::over(run.data, run.size, height_);
  }

 private:
  Index run_end(Index round) const { return round * rows_.width * height_ / tiles_; }

  const Rows& rows_;
  const Index height_;
  Index tiles_ = 0;  // to a panel
  Index column_ = 0, rounds_ = 1;
  Span span_{}, fetched_{};
};

// The kernel's one source of prefetches. It takes one of three ways: by address, where the rows lie
// in place; a column at a time, where narrow rows' columns lie apart; or by asking the Rows.
class ReadAhead {
  static constexpr Index kW = simd::kLanes<double>;

 public:
  // For `rows` of the sample, in panels of `height`, which tiles take in strips of `strip` columns.
  ReadAhead(const Sample& sample, Span rows, bool per_class, bool is_shared, Index height,
            Index strip)
      : source_(sample.rows),
        rows_(sample.rows.count),
        d_(sample.rows.width),
        height_(height),
        is_wide_(is_shared || d_ > kNarrow) {
    if (!is_shared && plan_column_prefetch(source_, per_class)) {
      note_taken(Path::column_prefetch);
      by_columns_.emplace(source_, height, strip).start(rows);
    } else {
      place_ = source_.in_place();
    }
    const bool takes_turns = d_ > 2 * kW && d_ <= 4 * kW && !sample.weights && place_.packed(d_);
    early_rows_ = takes_turns ? 3 * height / 8 : 0;
    leads_.resize(height);
    for (Index i = 0; i < height; ++i) leads_[i] = lead(i);
  }

  Index bytes(Index row, Index column) const {
    return (row * place_.row_step + column * place_.column_step) * (place_.single ? 4 : 8);
  }

  // Where a panel starts in X, and how far from there each of its rows prefetches as it is packed.
  const void* start(Span rows, Span columns) const {
    if (!place_.data) return this;
    return static_cast<const char*>(place_.data) + bytes(rows.begin, columns.begin);
  }
  bool while_packing() const { return place_.by_row() ? is_wide_ : place_.by_column(); }
  const Index* leads() const { return leads_.data(); }

  // For the tiles in these columns of the triangle: as much of the next panel as they have of it.
  Lookahead for_tiles(Span rows, Span columns, Index strip) const {
    const auto beyond = [&](Index j) {
      return rows.end + height_ * (d_ - j) * (d_ - j) / (d_ * d_);
    };
    const Span next{beyond(columns.end) + early_rows_, beyond(columns.begin)};
    if (!place_.packed(d_) || next.begin >= rows_) return {};
    Index tiles = 0;
    for (Index i = 0; i < d_ - columns.begin; i += kTileRows)
      tiles += std::min(i, columns.size() - 1) / strip + 1;
    return Lookahead::over(start(next, {0, 0}), bytes(next.size(), 0), tiles * height_);
  }

  // Before each tile. By columns, it replaces what `for_tiles` gave.
  void before_tile(Lookahead& ahead) {
    if (by_columns_) ahead = by_columns_->next();
  }

  // These cells are soon to be read. It does nothing unless only the Rows know where they lie.
  void expect(Span rows, Span columns) const {
    if (!place_.data && !by_columns_) source_.prefetch(rows, columns);
  }

 private:
  // In a wide row soon to come, in the next panel of narrow rows, or in the next panel of a column,
  // where columns take turns.
  Index lead(Index i) const {
    if (early_rows_ > 0) return bytes(height_, 0) + bytes(i, 0) * early_rows_ / height_;
    if (place_.by_row()) return bytes(i + (is_wide_ ? 8 : height_), 0);
    return bytes(height_ + i / kW * kW, i % kW);
  }

  const Rows& source_;
  InPlace place_;
  std::optional<ColumnAhead> by_columns_;
  Index rows_, d_, height_;
  bool is_wide_;  // a task packs only some of the columns
  // Rows of three or four vectors take as long to pack as to multiply, so the two steps share the
  // reading of the next panel: packing prefetches this many of its rows, and the tiles the rest.
  Index early_rows_;
  Indices leads_;
};

}  // namespace fisherlda
