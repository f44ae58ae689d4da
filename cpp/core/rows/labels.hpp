// Label encoding: from labels of a fixed width to class numbers.
#pragma once

#include <optional>

#include "core/machine/types.hpp"

namespace fisherlda {

// Both write a class number for each of n contiguous labels to `codes`, and return one row
// number for each class.

// Classes in ascending order. Nothing, with `codes` unwritten, if their range is too wide for a
// table. Defined for the signed integer types.
template <class T>
std::optional<Indices> encode_integers(const T* labels, Index n, Label* codes);

// Classes in order of appearance; labels are equal when their bytes are.
Indices encode_bytes(const char* labels, Index n, Index size, Label* codes);

// codes[i] = table[codes[i]]
void renumber(Label* codes, Index n, const Label* table);

}  // namespace fisherlda
