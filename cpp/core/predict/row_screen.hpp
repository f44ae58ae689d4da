// A linear model in short integers. One row against many classes takes as long as reading their
// weights, so these are read instead, and only the classes that could have won are scored exactly.
#pragma once

#include "core/machine/memory.hpp"
#include "core/predict/functions.hpp"

namespace fisherlda {

class RowScreen {
 public:
  // Numbers of scratch beyond a row and the scores.
  static constexpr Index kSlack = 48;

  static bool pays(const Functions<double>& f);

  // Nothing if the weights are beyond float32's range.
  static std::optional<RowScreen> of(const Functions<double>& f);

  // The class of the centred row u, as float64 has it; -1 if its scores are not finite. The last
  // number of the scratch remembers which way the weights were read, and the next call reads them
  // the other way, starting with those that are still in the cache.
  Index classify(const Functions<double>& f, const double* u, double* scratch) const;

 private:
  template <int Count>
  void estimate(const float* x, Index first, double* scores) const;

  Index words_;  // for each class: three weights to a word
  Buffer<std::int32_t> packed_;
  Vector errors_;                 // the length of what each class's weights lost
  Vector column_scales_, steps_;  // a weight is about its integer times both
};

}  // namespace fisherlda
