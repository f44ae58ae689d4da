#include "core/rows/trials.hpp"

#include <cstring>

#include "core/machine/memory.hpp"

namespace fisherlda {

Span Trials::lags_of(Index task) const {
  const Index time = task % times;
  return {std::max(all_lags().begin, -time), std::min(all_lags().end, times - time)};
}

Span Trials::columns_of(Index task) const {
  const Index centre = task / Index(offsets.size());
  return starts.empty() ? Span{0, features} : Span{starts[centre], starts[centre + 1]};
}

Indices Trials::cells_of(Index task, Span lags) const {
  const Span own = lags_of(task), columns = columns_of(task);
  Indices cells(lags.size() * columns.size());
  for (Index lag = lags.begin, c = 0; lag < lags.end; ++lag) {
    const Index offset =
        offsets[task % Index(offsets.size()) + std::clamp(lag, own.begin, own.end - 1)];
    for (Index j = columns.begin; j < columns.end; ++j)
      cells[c++] = offset + (starts.empty() ? j : neighbours[j]) * feature_bytes;
  }
  return cells;
}

std::vector<Matrix> Trials::read(const Indices& tasks, const Indices* chosen,
                                 std::optional<Span> lags) const {
  const Index n = chosen ? Index(chosen->size()) : count();
  std::vector<Indices> cells;
  std::vector<Matrix> all;
  for (const Index task : tasks) {
    cells.push_back(cells_of(task, lags.value_or(lags_of(task))));
    all.push_back(uninitialized(n, Index(cells.back().size())));
  }
  const auto gather = [&](auto value) {
    for (Index i = 0; i < n; ++i) {
      const char* const trial = data + places[chosen ? (*chosen)[i] : i];
      for (std::size_t t = 0; t < all.size(); ++t) {
        double* row = &all[t](i, 0);
        for (const Index cell : cells[t]) {
          std::memcpy(&value, trial + cell, sizeof value);
          *row++ = value;
        }
      }
    }
  };
  single ? gather(float()) : gather(double());
  for (const Matrix& x : all) {
    if (!cells_are_finite(x)) throw NotFinite{};
  }
  return all;
}

}  // namespace fisherlda
