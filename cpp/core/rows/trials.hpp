// Trials by features by tasks, in any layout, of which each task is a small matrix.
#pragma once

#include <optional>

#include "core/rows/rows.hpp"

namespace fisherlda {

struct NotFinite {};

struct Trials {
  const char* data;
  bool single;
  Index features, feature_bytes;
  Indices places;   // in bytes, of each trial
  Indices offsets;  // in bytes, of each time or other place along the trailing axes

  // The last axis has so many times, and a task stacks `window` of them about its own.
  Index times = 1, window = 1;

  // For a searchlight, the features of each centre. Task t is then centre t / offsets.size().
  Indices starts = {}, neighbours = {};

  Index count() const { return Index(places.size()); }
  Index tasks() const {
    return Index(offsets.size()) * (starts.empty() ? 1 : Index(starts.size()) - 1);
  }

  // The lags of a whole window, and those of them that a task's time has.
  Span all_lags() const { return {-(window / 2), (window + 1) / 2}; }
  Span lags_of(Index task) const;

  Span columns_of(Index task) const;  // a part of `neighbours`, or all the features
  Index width_of(Index task) const { return lags_of(task).size() * columns_of(task).size(); }

  // Some trials of one task, or all if `chosen` is null, with the columns of one lag after those of
  // another. The nearest time stands in for any of `lags` that the task lacks. Throws NotFinite.
  Matrix read(Index task, const Indices* chosen = nullptr, std::optional<Span> lags = {}) const {
    return std::move(read(Indices{task}, chosen, lags)[0]);
  }

  // The same for several tasks in one pass, as neighbouring ones share their cache lines.
  std::vector<Matrix> read(const Indices& tasks, const Indices* chosen = nullptr,
                           std::optional<Span> lags = {}) const;

 private:
  Indices cells_of(Index task, Span lags) const;  // in bytes from a trial's place
};

}  // namespace fisherlda
