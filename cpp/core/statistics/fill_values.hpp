// A row such as (1e20, ..., 1e20) adds so much to a scatter that what the other rows added is lost
// in its rounding. The columns then look like copies of each other, and no rule can recover them.
#pragma once

#include "core/rows/sample.hpp"
#include "core/statistics/statistics.hpp"

namespace fisherlda {

// Each throws if `s` has lost directions that its ordinary rows have: those of a part that was
// merged into it, or a few of its own.
void refuse_fill_values(const Statistics& s, const Statistics& part);
void refuse_fill_values(const Statistics& s, const Sample& sample);

}  // namespace fisherlda
