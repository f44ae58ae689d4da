// Which passes a batch of rows takes. That goes by the shapes alone, so a call always gives the
// same bits.
#pragma once

#include "core/predict/job.hpp"

namespace fisherlda {

enum class Float32Pass { none, in_lanes, as_rows };

// Each is for a job of dense rows.
bool plan_integer_screen(const ScoringJob& job);
Float32Pass plan_float32_screen(const ScoringJob& job);

// For the float64 pass. It does not go by the output, so all outputs break a tie in the same way.
bool plan_row_scoring(const Functions<double>& f, const Rows& rows);

}  // namespace fisherlda
