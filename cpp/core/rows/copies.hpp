// Exact copies of rows. A choice that is made by held-out scores must not let a row vouch for
// itself.
#pragma once

#include <cstring>

#include "core/machine/hash.hpp"
#include "core/rows/sample.hpp"

namespace fisherlda {

// Zero for a zero, so that sparse and dense rows agree.
inline std::uint64_t cell_hash(double value, Index column) {
  std::uint64_t bits;
  std::memcpy(&bits, &value, sizeof bits);
  return value == 0 ? 0 : scrambled(bits + std::uint64_t(column) * 0x9E3779B97F4A7C15u);
}

// Equal rows have equal hashes, whatever their type and whether they are sparse or dense.
std::vector<std::uint64_t> row_hashes(const Rows& rows, Span wanted);

// The first of each set of rows that have the same class and values, with the weight of them all.
// Rows of weight zero are left out. Rows are compared by a 64-bit hash.
Subsample distinct_rows(const Sample& sample);

// At most `most` of n rows, in order, chosen by their places alone.
Indices thinned_rows(Index n, Index most);
Subsample thinned(const Sample& sample, Index most);

// (sum of weights)^2 / (sum of squared weights)
double kish_size(const Sample& sample);

}  // namespace fisherlda
