// What a caller wants of each row, and where it goes.
#pragma once

#include <cstring>

#include "core/machine/types.hpp"

namespace fisherlda {

enum class Output {
  probabilities,
  log_probabilities,
  decisions,
  projection,
  distances,
  novelty,
  labels,
  top,         // the likeliest few classes, and their probabilities
  departures,  // from the null space; they are added to the distances that are already written
};

// `size` bytes for each class. Without bytes, a class is written as its number, a Label.
struct LabelTable {
  const char* bytes = nullptr;
  Index size = sizeof(Label);
};

inline void require_top(Index k, Index classes) {
  require(k >= 1 && k <= classes, "k must be from 1 to the number of classes.");
}

struct Request {
  static Request for_labels(void* labels, LabelTable table = {}) {
    return {Output::labels, 1, nullptr, false, static_cast<char*>(labels), table};
  }
  template <class Out>
  static Request for_numbers(Output output, Index columns, Out* numbers) {
    return {output, columns, numbers, std::is_same_v<Out, float>, nullptr, {}};
  }
  template <class Out>
  static Request for_top(Index k, Out* probabilities, Label* labels) {
    return {
        Output::top, k, probabilities, std::is_same_v<Out, float>, reinterpret_cast<char*>(labels),
        {}};
  }

  Output output;
  Index columns;  // results to a row
  void* numbers;
  bool single;  // whether the numbers are float, and not double
  char* labels;
  LabelTable table;

  bool wants_distances() const { return output == Output::distances || output == Output::novelty; }

  // Calls use(float*) or use(double*) with the numbers of one row.
  template <class Use>
  FISHERLDA_INLINE void with_numbers(Index place, const Use& use) const {
    single ? use(static_cast<float*>(numbers) + place * columns)
           : use(static_cast<double*>(numbers) + place * columns);
  }

  FISHERLDA_INLINE void write_label(Index at, Label k) const {
    if (!table.bytes) return void(std::memcpy(labels + at * sizeof k, &k, sizeof k));
    if (table.size == 8) return void(std::memcpy(labels + at * 8, table.bytes + k * Index(8), 8));
    std::memcpy(labels + at * table.size, table.bytes + k * table.size, table.size);
  }
};

}  // namespace fisherlda
