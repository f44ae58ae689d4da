// Weights in narrow numbers, laid out so that each lane of a vector is one function. A product then
// runs at the machine's speed for any number of rows, and its results come out row by row.
#pragma once

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda {

// The functions in a panel. One word of each fills a cache line.
constexpr Index kPanelWidth = 16;

// A Word is a float, or an int32_t that holds the 16-bit weights of two columns. Sums of integers
// wrap around.
template <class Word>
class Panels {
 public:
  Panels() = default;

  // Calls fill(k, words), on threads, for the `depth` words of each function k.
  template <class Fill>
  Panels(Index count, Index depth, const Fill& fill);

  // Writes the products of n rows with every function, in whole panels.
  void multiply(const Word* x, Index x_step, Index n, Word* out, Index out_step) const;

 private:
  void pack(Index panel, const Word* rows);

  Index depth_ = 0;
  Buffer<Word> words_;  // panel by panel, and in each column by column
  Indices depths_;      // of each panel, how many words come before its trailing zeros
};

template <class Word>
template <class Fill>
Panels<Word>::Panels(Index count, Index depth, const Fill& fill)
    : depth_(depth),
      words_(round_up(count, kPanelWidth) * depth),
      depths_(ceil_div(count, kPanelWidth)) {
  parallel_rows(Index(depths_.size()), 2 * kPanelWidth * depth, [&](Span panels) {
    Buffer<Word> rows(kPanelWidth * depth);
    for (Index p = panels.begin; p < panels.end; ++p) {
      const Span functions = piece(p, kPanelWidth, count);
      rows.setZero();
      for (Index i = 0; i < functions.size(); ++i) fill(functions.begin + i, &rows[i * depth]);
      pack(p, rows.data());
    }
  });
}

}  // namespace fisherlda
