// The passes that a predictor chooses among. Each returns the places of the rows that it leaves
// over. Those for one row return whether they answered, and work in their caller's memory.
#pragma once

#include "core/predict/job.hpp"

namespace fisherlda {

class Screen;
struct ScreenPanels;
struct SparseWeights;

// Each lane of a vector is a row. That suits many rows, and few functions or few columns.
Indices score_in_lanes(const ScoringJob& job);
Indices score_in_lanes(const ScoringJob& job, const Screen& screen);
Indices score_in_lanes(const ScoringJob& job, const SparseWeights& weights);

// Rows stay rows. That suits few of them, or many functions of many columns.
Indices score_as_rows(const ScoringJob& job);
Indices score_as_rows(const ScoringJob& job, const ScreenPanels& panels);

bool score_one(const ScoringJob& job, double* memory);
bool score_one(const ScoringJob& job, double* memory, const ScreenPanels& panels);

// The numbers of memory that any pass needs for one row.
Index one_row_memory(const Functions<double>& f);

// Whether decisions in the request's type have the common term.
inline bool adds_common(const ScoringJob& job) {
  const Functions<double>& f = job.functions;
  return job.request.output == Output::decisions && f.has_common() &&
         f.linear.constants[f.count] <=
             (job.request.single ? kLargestCommon<float> : kLargestCommon<double>);
}

}  // namespace fisherlda
