// Label encoding: from labels of a fixed width to class numbers.
#pragma once

#include <optional>
#include <string_view>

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

// Text in one of Arrow's layouts: offsets of 4 or 8 bytes into data[0], or views of 16.
struct ArrowText {
  const char* index;
  Index index_size;
  const char* const* data;
};

std::string_view text_at(const ArrowText& text, Index i);

// As encode_bytes.
Indices encode_text(const ArrowText& labels, Index n, Label* codes);

// codes[i] = table[codes[i]]
void renumber(Label* codes, Index n, const Label* table);

}  // namespace fisherlda
