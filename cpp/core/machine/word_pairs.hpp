// Products of the narrow integers that are packed in 32-bit words.
#pragma once

#include "core/machine/simd.hpp"

namespace fisherlda::simd {

// The defaults for a way to multiply words. A Total holds the running sums for one vector of words,
// and `sums` makes Words of it. `right` prepares the right operand, which adds kExcess to each of
// its integers. Each way also has kRows, the number of integers in a word.
struct PlainWords {
  using Total = Words;
  static constexpr int kExcess = 0;
  static FISHERLDA_INLINE Words right(Words b) { return b; }
  static FISHERLDA_INLINE Words sums(Words total) { return total; }
};

// WordPairs adds the two products of each word's 16-bit integers to its total.
#ifdef __aarch64__
// A word's two products have a lane each until the end.
struct WordPairs : PlainWords {
  using Total = int32x4x2_t;
  static constexpr int kRows = 2;
  static FISHERLDA_INLINE Total multiply_add(Total total, Words a, Words b) {
    const auto x = int16x8_t(a), y = int16x8_t(b);
    return {{vmlal_s16(total.val[0], vget_low_s16(x), vget_low_s16(y)),
             vmlal_high_s16(total.val[1], x, y)}};
  }
  static FISHERLDA_INLINE Words sums(Total total) {
    return Words(vpaddq_s32(total.val[0], total.val[1]));
  }
};
#else
struct WordPairs : PlainWords {
  static constexpr int kRows = 2;
  static FISHERLDA_INLINE Words multiply_add(Words total, Words a, Words b) {
    return add_pair_products(total, a, b);
  }
};
#endif

#ifdef __AVX512F__
// VNNI's one instruction for what WordPairs does in two. It is spelled out, so that the same module
// runs on processors without it.
struct FusedWordPairs : PlainWords {
  static constexpr int kRows = 2;
  static FISHERLDA_INLINE Words multiply_add(Words total, Words a, Words b) {
    asm("vpdpwssd %2, %1, %0" : "+v"(total) : "v"(a), "v"(b));
    return total;
  }
};
#endif

}  // namespace fisherlda::simd
