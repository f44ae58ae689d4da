// Trials by features by tasks, in any layout, of which each task is a small matrix.
#pragma once

#include "core/rows/rows.hpp"

namespace fisherlda {

struct NotFinite {};

struct Trials {
  const char* data;
  bool single;
  Index count, features, trial_bytes, feature_bytes;
  Indices offsets;  // in bytes, of each time or other place along the trailing axes

  // For a searchlight, the features of each centre. Task t is then centre t / offsets.size().
  Indices starts, neighbours;

  Index tasks() const {
    return Index(offsets.size()) * (starts.empty() ? 1 : Index(starts.size()) - 1);
  }

  // Some trials of one task, or all if `chosen` is null. Throws NotFinite.
  Matrix read(Index task, const Indices* chosen = nullptr) const;
};

}  // namespace fisherlda
