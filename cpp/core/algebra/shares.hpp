// How threads share a panel of rows: they pack it by columns, and then take blocks of the triangle.
#pragma once

#include "core/rows/rows.hpp"

namespace fisherlda {

// The width that a task packs, where so many threads share d columns.
inline Index packed_width(Index d, Index threads) {
  return threads <= 2
             ? round_up(std::clamp(d / 4, 2 * kColumnBlock, 8 * kColumnBlock), kColumnBlock)
             : std::clamp<Index>(d / (2 * threads * kColumnBlock), 1, 8) * kColumnBlock;
}

// Rows and columns of a lower triangle.
struct TriangleBlock {
  Span rows, columns;
};

// Blocks that cover it, the larger first. Whole columns of blocks are the kindest to the cache, so
// they are cut only as far as the threads need.
inline std::vector<TriangleBlock> triangle_blocks(Index d, Index threads) {
  const Index area = d * d / (12 * threads);
  const Index width =
      threads > 2 && area < 4 * kColumnBlock * kColumnBlock ? kColumnBlock : 2 * kColumnBlock;
  const Index height =
      threads <= 2 ? d : std::max<Index>(area / (width * kColumnBlock), 1) * kColumnBlock;
  std::vector<TriangleBlock> blocks;
  for (Index j = 0; j < d; j += width) {
    for (Index i = j; i < d; i += height)
      blocks.push_back({{i, std::min(i + height, d)}, {j, std::min(j + width, d)}});
  }
  const auto size = [](const TriangleBlock& b) {
    return (2 * b.rows.size() - (b.rows.begin == b.columns.begin ? b.columns.size() : 0)) *
           b.columns.size();
  };
  std::stable_sort(
      blocks.begin(), blocks.end(),
      [&](const TriangleBlock& a, const TriangleBlock& b) { return size(a) > size(b); });
  return blocks;
}

}  // namespace fisherlda
