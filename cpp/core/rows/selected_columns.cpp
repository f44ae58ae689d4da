#include "core/rows/selected_columns.hpp"

namespace fisherlda {

SelectedColumns::SelectedColumns(const Rows& all, const Index* chosen, Index width)
    : Rows(all.count, width),
      all_(all),
      chosen_(chosen),
      is_run_(std::adjacent_find(chosen, chosen + width,
                                 [](Index a, Index b) { return b != a + 1; }) == chosen + width) {
  if (!all.sparse() || (is_run_ && width == all.width)) return;
  cells_ = copy_cells(all, Indices(chosen, chosen + width));
  copy_.emplace(cells_->values.data(), cells_->places.data(), cells_->starts.data(), count, width,
                all.float32_columns().size() > 0);
}

void SelectedColumns::read(Span rows, Span columns, double* out, Index out_row) const {
  if (copy_) return copy_->read(rows, columns, out, out_row);
  if (!is_run_) return all_.gather(rows, chosen_ + columns.begin, columns.size(), out, out_row);
  all_.read(rows, {chosen_[0] + columns.begin, chosen_[0] + columns.end}, out, out_row);
}

void SelectedColumns::prefetch(Span rows, Span columns) const {
  if (is_run_) all_.prefetch(rows, {chosen_[0] + columns.begin, chosen_[0] + columns.end});
}

InPlace SelectedColumns::in_place() const {
  InPlace place = is_run_ ? all_.in_place() : InPlace();
  if (place.data)
    place.visit([&](const auto* x) { place.data = x + chosen_[0] * place.column_step; });
  return place;
}

IntegerRows SelectedColumns::integers() const {
  IntegerRows x = all_.integers();
  if (!x.data || x.columns) return {};
  if (is_run_) x.data += chosen_[0] * x.size;
  if (!is_run_) x.columns = chosen_;
  return x;
}

Vector SelectedColumns::float32_columns() const {
  const Vector all = all_.float32_columns();
  if (all.size() == 0) return all;
  const Vector own = all(Indices(chosen_, chosen_ + width));
  return own.any() ? own : Vector();
}

}  // namespace fisherlda
