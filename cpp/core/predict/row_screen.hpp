// A linear model in bytes. One row against many classes takes as long as reading their weights, so
// these are read instead, and only the classes that could have won are scored exactly.
#pragma once

#include "core/machine/memory.hpp"
#include "core/predict/row_functions.hpp"

namespace fisherlda {

bool plan_row_screen(const Functions<double>& f);

class RowScreen {
 public:
  // Nothing if the columns' scales cannot be inverted.
  static std::optional<RowScreen> of(const Functions<double>& f);

  // The class of the centred row u, as float64 has it; -1 if its scores are not finite.
  Index classify(const Functions<double>& f, const double* u, double* scratch) const;

 private:
  // One byte of every weight.
  struct WeightBytes {
    // Takes what it can of class k's weights, and leaves the rest in w.
    void take(Index k, Vector& w);

    // For the `together` classes from `first`.
    template <int Count>
    void multiply(const std::int16_t* x, Index first, double* products) const;

    Index place_of(Index k, Index pair) const;

    Index pairs;     // for each class
    Index together;  // classes whose vectors of pairs are interleaved
    Buffer<std::int16_t> packed;
    Vector steps;  // a weight is about its integer times this and its column's scale
    Vector left;   // the length of what is still missing from each class's weights
  };

  WeightBytes high_bytes_, low_bytes_;
  Vector column_scales_;
  Vector lengths_;  // at least that of each class's digits
};

}  // namespace fisherlda
