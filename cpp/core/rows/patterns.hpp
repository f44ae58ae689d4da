// Which cells are missing. NaN stands for one.
#pragma once

#include "core/rows/rows.hpp"

namespace fisherlda {

bool any_row_is_incomplete(const Rows& rows);
bool every_row_is_incomplete(const Rows& rows);

// The rows that lack the same columns. Both ascend.
struct Pattern {
  Indices missing, rows;
};

// Of the chosen rows, in the order in which they are met.
std::vector<Pattern> patterns_of(const Rows& rows, const Indices& chosen);

// A copy of some rows, whose cells may be anything.
Matrix cells_of(const Rows& rows, const Index* chosen, Index count);

}  // namespace fisherlda
