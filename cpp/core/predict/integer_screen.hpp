// A linear model of many classes in 16-bit integers, which multiply twice as fast as float32 and
// are half as much to read. It bounds every score, and Contenders finds the likeliest classes.
//
// The columns are scaled by their largest weights. Then a row and each class's weights are scaled
// to the length L = 2^15.5, so that by Cauchy and Schwarz their product fits 32 bits, and rounded.
// Rounding d numbers moves either by at most sqrt(d) / 2, and so their product by at most L
// sqrt(d).
#pragma once

#include <optional>

#include "core/predict/job.hpp"
#include "core/predict/panels.hpp"

namespace fisherlda {

struct IntegerScreen {
  // Nothing if the weights are out of range.
  static std::optional<IntegerScreen> of(const Functions<double>& f);

  Vector column_scales;
  Vector steps, constants;  // what one stands for in each class's weights; in whole panels
  Panels<std::int32_t> panels;
};

// As the passes of passes.hpp. They give labels, and the top few with float32 probabilities.
Indices score_as_rows(const ScoringJob& job, const IntegerScreen& screen);
bool score_one(const ScoringJob& job, double* memory, const IntegerScreen& screen);

}  // namespace fisherlda
