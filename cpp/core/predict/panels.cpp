#include "core/predict/panels.hpp"

#include <array>

#include "core/machine/byte_products.hpp"
#include "core/machine/word_pairs.hpp"
#include "core/predict/job.hpp"

namespace fisherlda {
namespace {

using namespace simd;
constexpr Index kPanelVectors = kPanelWidth / kLanes<float>;

struct FloatProducts {
  using Total = Vec<float>;
  static FISHERLDA_INLINE Total multiply_add(Total total, Total a, Total b) {
    return simd::fma(a, b, total);
  }
  static FISHERLDA_INLINE Total sums(Total total) { return total; }
};

// A tile is some rows by some panels, with as many totals as leave registers for the weights. The
// fewer the rows, the more panels it takes to keep the multipliers busy.
template <class Op>
struct TileShape {
  static constexpr Index kSpare = kHas32Registers ? 30 : 14,
                         kForARow = kPanelVectors * sizeof(typename Op::Total) / sizeof(Words);
  static constexpr Index kMostRows = std::min<Index>((kSpare - kPanelVectors) / kForARow, 6);
  static constexpr Index panels(Index rows) {
    return std::min<Index>(kSpare / (rows * kForARow + kPanelVectors), 4);
  }
};

template <class Word>
struct PanelTile {
  const Word *x, *weights;
  Index x_step, panel_step, depth;
  Word* out;
  Index out_step;
};

template <class Op, Index Rows, Index Count, class Word>
void multiply_panels(const PanelTile<Word>& tile) {
  using V = decltype(Op::sums(typename Op::Total{}));
  constexpr Index kVectors = Count * kPanelVectors;
  typename Op::Total total[Rows][kVectors];
  FISHERLDA_UNROLL
  for (Index i = 0; i < Rows; ++i) {
    FISHERLDA_UNROLL
    for (Index v = 0; v < kVectors; ++v) total[i][v] = typename Op::Total{};
  }
  const Index x_step = tile.x_step, panel_step = tile.panel_step;
  const Word* weights = tile.weights;
  const auto weight = [&](Index v) {
    V w;
    std::memcpy(&w, weights + v / kPanelVectors * panel_step + v % kPanelVectors * kLanes<float>,
                sizeof w);
    return w;
  };
  _Pragma("GCC unroll 2") for (const Word* x = tile.x, * const end = x + tile.depth; x != end;
                               ++x, weights += kPanelWidth) {
    FISHERLDA_UNROLL
    for (Index i = 0; i < Rows; ++i) {
      const V factor = x[i * x_step] - V{};
      FISHERLDA_UNROLL
      for (Index v = 0; v < kVectors; ++v)
        total[i][v] = Op::multiply_add(total[i][v], factor, weight(v));
    }
  }
  Word* const out = tile.out;
  const Index out_step = tile.out_step;
  FISHERLDA_UNROLL
  for (Index i = 0; i < Rows; ++i) {
    FISHERLDA_UNROLL
    for (Index v = 0; v < kVectors; ++v) {
      const V sums = Op::sums(total[i][v]);
      std::memcpy(out + i * out_step + v * kLanes<float>, &sums, sizeof sums);
    }
  }
}

// For each number of rows, the kernel for one panel and the one for as many as a tile takes.
template <class Op, class Word, Index... Fewer>
constexpr auto panel_kernels(std::integer_sequence<Index, Fewer...>) {
  using Kernel = void (*)(const PanelTile<Word>&);
  return std::array{std::pair<Kernel, Kernel>(
      multiply_panels<Op, Fewer + 1, 1, Word>,
      multiply_panels<Op, Fewer + 1, TileShape<Op>::panels(Fewer + 1), Word>)...};
}

// `all` starts at the first row and the first panel. The rows are dealt evenly to the tiles.
template <class Op, class Word>
void multiply_tiles(const PanelTile<Word>& all, Index n, const Indices& depths) {
  using Shape = TileShape<Op>;
  static constexpr auto kKernels =
      panel_kernels<Op, Word>(std::make_integer_sequence<Index, Shape::kMostRows>());
  const Index tiles = ceil_div(n, Shape::kMostRows), tallest = ceil_div(n, tiles),
              tall_tiles = n - tiles * (tallest - 1), group = Shape::panels(tallest),
              count = Index(depths.size());
  const auto multiply_group = [&](Span panels) {
    PanelTile<Word> tile = all;
    tile.depth = *std::max_element(&depths[panels.begin], &depths[panels.begin] + panels.size());
    for (Index t = 0, first = 0; t < tiles; ++t) {
      const Index rows = tallest - (t >= tall_tiles);
      const bool at_once = panels.size() == Shape::panels(rows);
      tile.x = all.x + first * all.x_step;
      for (Index p = panels.begin; p < (at_once ? panels.begin + 1 : panels.end); ++p) {
        tile.weights = all.weights + p * all.panel_step;
        tile.out = all.out + first * all.out_step + p * kPanelWidth;
        (at_once ? kKernels[rows - 1].second : kKernels[rows - 1].first)(tile);
      }
      first += rows;
    }
  };
  share_weights(ceil_div(count, group), n * group * all.panel_step,
                [&](Index g) { multiply_group(piece(g, group, count)); });
}

}  // namespace

template <class Word>
void Panels<Word>::pack(Index panel, const Word* rows) {
  Word* const words = &words_[panel * kPanelWidth * depth_];
  for (Index j = 0; j < depth_; ++j) {
    FISHERLDA_UNROLL
    for (Index i = 0; i < kPanelWidth; ++i) words[j * kPanelWidth + i] = rows[i * depth_ + j];
  }
  // Every column must reach a result of the last panel, so that a NaN in it shows.
  Index used = depth_ * kPanelWidth;
  while (panel + 1 < Index(depths_.size()) && used > 0 && words[used - 1] == 0) --used;
  depths_[panel] = ceil_div(used, kPanelWidth);
}

template <class Word>
void Panels<Word>::multiply(const Word* x, Index x_step, Index n, Word* out, Index out_step) const {
  if (depths_.empty()) return;
  const PanelTile<Word> all{x, words_.data(), x_step, kPanelWidth * depth_, 0, out, out_step};
  if constexpr (std::is_same_v<Word, float>) {
    multiply_tiles<FloatProducts>(all, n, depths_);
  } else {
#ifdef __AVX512F__
    if (has_byte_products()) return multiply_tiles<FusedWordPairs>(all, n, depths_);
#endif
    multiply_tiles<WordPairs>(all, n, depths_);
  }
}

template class Panels<float>;
template class Panels<std::int32_t>;

}  // namespace fisherlda
