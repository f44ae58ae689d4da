#include "core/algebra/moments.hpp"

#include <numeric>
#include <utility>

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/tile.hpp"

namespace fisherlda {
namespace {

using namespace simd;
constexpr Index kW = kLanes<double>;

// Up to this width threads take rows of their own. Beyond it there is room for few d x d
// accumulators, so threads may instead share each panel and divide the triangle.
constexpr Index kNarrow = 320;
constexpr Index kBlock = 2 * kColumnBlock;

// Runs panels of rows through two steps: pack them into strips, and update the triangle.
template <class T>
class Accumulator {
 public:
  Accumulator(const Sample& sample, const Matrix& shifts, bool per_class)
      : sample_(sample),
        shifts_(shifts),
        per_class_(per_class),
        d_(sample.rows.width),
        place_(sample.rows.in_place()),
        height_(panel_height()),
        block_(round_up(d_ > kNarrow ? std::clamp(d_ / 4, kBlock, 4 * kBlock) : d_, kColumnBlock)),
        panel_(height_ * round_up(d_, kStrip<T>)),
        slots_(height_) {
    if (!std::is_same_v<T, double>) panel_.setZero();  // packing fills half vectors
    if (!place_.by_row()) staging_.resize(height_ * padded(d_));
    total_.counts = Vector::Zero(sample.classes);
    sums_ = zeros(sample.classes, padded(d_));
    for (Index k = per_class ? sample.classes : 1; k > 0; --k) {
      total_.products.push_back(zeros(d_, round_up(d_, kLanes<T>)));
    }
    std::iota(slots_.begin(), slots_.end(), 0);
    for (Index i = 0; i < height_; ++i) leads_.push_back(lead(i));
  }

  Moments run(Span rows) && {
    for (Index i = rows.begin, panels = 0; i < rows.end; i += height_) {
      if (++panels % 64 == 0) checkpoint();
      const Span panel{i, std::min(i + height_, rows.end)};
      if (std::is_same_v<T, double> && d_ <= 2 * kW && !per_class_ && !sample_.weights) {
        read(panel, {0, d_}, [&](const auto* x, Index x_row) {
          d_ <= kW ? fuse<1>(x, x_row, panel) : fuse<2>(x, x_row, panel);
        });
        continue;
      }
      arrange(panel);
      parallel_for(ceil_div(d_, block_), [&](Index b) { pack(panel, piece(b, block_, d_)); });
      update(panel);
    }
    total_.sums = uninitialized(sample_.classes, padded(d_));
    for (Index j = 0; j < d_; j += block_) {
      const Index width = padded(std::min(block_, d_ - j));
      total_.sums.middleCols(j, width) =
          Eigen::Map<Matrix>(sums_.data() + j * sample_.classes, sample_.classes, width);
    }
    return std::move(total_);
  }

 private:
  struct Run {
    Label target;
    Span slots;
  };

  // Narrow panels stay in the first-level cache. Others are as deep as pays for the trip that
  // each tile makes to the triangle, which per-class scatter makes for each class.
  Index panel_height() const {
    Index height = d_ <= 32 ? 96 : d_ <= 128 ? 128 : 256;
    if (per_class_) height = std::clamp<Index>(48 * sample_.classes, height, 4096);
    return std::min(height, round_up(sample_.rows.count, kW));
  }

  Index bytes(Index row, Index column) const {
    return (row * place_.row_step + column * place_.column_step) * (place_.single ? 4 : 8);
  }

  // Rows of three or four vectors take as long to pack as to multiply, so the two steps share the
  // reading of the next panel: packing prefetches this many of its rows, and the tiles the rest.
  Index early_rows() const {
    const bool shared = d_ > 2 * kW && d_ <= 4 * kW && !sample_.weights && place_.packed(d_);
    return shared ? 3 * height_ / 8 : 0;
  }

  // How far from the panel's start row i prefetches as it is packed: in a wide row soon to come,
  // in the next panel of narrow rows, or in the next panel of a column, where columns take turns.
  Index lead(Index i) const {
    if (early_rows() > 0) return bytes(height_, 0) + bytes(i, 0) * early_rows() / height_;
    if (place_.by_row()) return bytes(i + (d_ > kNarrow ? 8 : height_), 0);
    return bytes(height_ + i / kW * kW, i % kW);
  }

  // Gives each row its slot in the panel: its own place, or sorted by class.
  void arrange(Span rows) {
    if (!per_class_) return runs_.assign(1, {0, {0, rows.size()}});
    next_slot_.assign(sample_.classes, 0);
    for (Index i = rows.begin; i < rows.end; ++i) ++next_slot_[sample_.label(i)];
    runs_.clear();
    for (Index k = 0, start = 0; k < sample_.classes; ++k) {
      const Index size = std::exchange(next_slot_[k], start);
      if (size > 0) runs_.push_back({Label(k), {start, start + size}});
      start += size;
    }
    for (Index i = 0; i < rows.size(); ++i) slots_[i] = next_slot_[sample_.label(rows.begin + i)]++;
  }

  // Calls use(x, x_row) with these rows and columns, from X itself if its rows are contiguous.
  template <class Use>
  void read(Span rows, Span columns, const Use& use) {
    if (place_.by_row()) {
      place_.visit([&](const auto* x) {
        use(x + rows.begin * place_.row_step + columns.begin, place_.row_step);
      });
    } else {
      double* const block = staging_.data() + columns.begin * height_;
      sample_.rows.read(rows, columns, block, padded(columns.size()));
      use(static_cast<const double*>(block), padded(columns.size()));
    }
  }

  // Where the panel starts in X, to prefetch from.
  const void* source(Span rows, Span columns) const {
    if (!place_.data) return shifts_.data();
    return static_cast<const char*>(place_.data) + bytes(rows.begin, columns.begin);
  }

  // Rows of one or two vectors take both steps at once, with the whole triangle in registers.
  template <Index Vectors, class In>
  void fuse(const In* x, Index x_row, Span rows) {
    constexpr Index kWidth = Vectors * kW;
    const Label* const labels = sample_.labels;
    const double* const shifts = shifts_.data();
    double *const sums = sums_.data(), *const counts = total_.counts.data();
    const void* const start = source(rows, {0, d_});
    const Index last = d_ - (kWidth - kW), across = bytes(0, kW), *lead = leads_.data();
    Vec<double> triangle[kWidth][Vectors];
    FISHERLDA_UNROLL
    for (Index j = 0; j < kWidth; ++j) {
      FISHERLDA_UNROLL
      for (Index v = 0; v < Vectors; ++v) triangle[j][v] = broadcast(0.0);
    }
    double row[kWidth];
    const double* numbers = row;
    asm("" : "+r"(numbers));  // hides the alias, or broadcasts from memory would become shuffles
    for (Index i = rows.begin; i < rows.end; ++i, ++lead, x += x_row) {
      const Index k = labels ? labels[i] : 0;
      counts[k] += 1;
      Vec<double> value[Vectors];
      FISHERLDA_UNROLL
      for (Index v = 0; v < Vectors; ++v) {
        const Index j = v * kW;
        prefetch(start, *lead + v * across);
        value[v] = v + 1 < Vectors ? load_as<double>(x + j) : load_first<double>(x + j, last);
        value[v] -= load(shifts + k * kWidth + j);
        store(sums + k * kWidth + j, load(sums + k * kWidth + j) + value[v]);
        store(row + j, value[v]);
      }
      FISHERLDA_UNROLL
      for (Index j = 0; j < kWidth; ++j) {
        const Vec<double> factor = broadcast<double>(numbers[j]);
        FISHERLDA_UNROLL
        for (Index v = 0; v < Vectors; ++v)
          if (v <= j / kW) triangle[j][v] = simd::fma(factor, value[v], triangle[j][v]);
      }
    }
    double* const c = total_.products[0].data();
    FISHERLDA_UNROLL
    for (Index j = 0; j < kWidth; ++j) {
      FISHERLDA_UNROLL
      for (Index v = 0; v < Vectors; ++v) {
        double* const to = c + j * kWidth + v * kW;
        if (j < d_ && v <= j / kW) store(to, load(to) + triangle[j][v]);
      }
    }
  }

  void pack(Span rows, Span columns) {
    read(rows, columns, [&](const auto* x, Index x_row) {
      if (sample_.weights) return pack<true, 0>(x, x_row, rows, columns);
      if constexpr (std::is_same_v<T, double>) {
        if (padded(d_) == kW) return pack<false, 1>(x, x_row, rows, columns);
        if (padded(d_) == 2 * kW) return pack<false, 2>(x, x_row, rows, columns);
        if (padded(d_) == 3 * kW) return pack<false, 3>(x, x_row, rows, columns);
        if (padded(d_) == 4 * kW) return pack<false, 4>(x, x_row, rows, columns);
      }
      pack<false, 0>(x, x_row, rows, columns);
    });
  }

  // Subtracts the class's shift, adds to its sum and writes the row into the strips. A value that
  // is not finite shows in the sums, so it needs no test here.
  //
  // `Vectors`, unless 0, is the length of a row so short that loops would cost more than the work.
  template <bool Weighted, Index Vectors, class In>
  void pack(const In* x, Index x_row, Span rows, Span columns) {
    const Index width = columns.size(), class_row = Vectors ? Vectors * kW : padded(d_),
                strip_size = height_ * kStrip<T>;
    const Label* const labels = sample_.labels;
    const double* const shifts = shifts_.data() + columns.begin;
    double* const sums = sums_.data() + columns.begin * sample_.classes;
    const Index sum_row = Vectors ? class_row : padded(width);
    double* const counts = columns.begin == 0 ? total_.counts.data() : nullptr;
    T* const panel = panel_.data() + columns.begin * height_;
    const Index* slot = slots_.data();
    const bool fetch = Vectors || (place_.by_row() ? d_ > kNarrow : place_.by_column());
    const bool many_classes = !Vectors && sample_.classes * d_ > 1 << 15;  // more than cache holds
    const Index across = bytes(0, 1), *lead = leads_.data();
    const void* const start = source(rows, columns);

    for (Index i = rows.begin; i < rows.end; ++i, x += x_row) {
      const Label k = labels ? labels[i] : 0;
      const double weight = Weighted ? sample_.weights[i] : 1.0;
      const Vec<double> root = broadcast(Weighted ? std::sqrt(weight) : 1.0);
      const double* const shift = shifts + k * class_row;
      double* const sum = sums + k * sum_row;
      const Index ahead = *lead++,
                  soon = many_classes && labels ? labels[std::min(i + 3, rows.end - 1)] : 0;
      const auto put = [&](Index j, Vec<double> value, T* to) {
        if (fetch) prefetch(start, ahead + j * across);
        if (many_classes)
          prefetch(shifts + soon * class_row + j), prefetch(sums + soon * sum_row + j);
        value -= load(shift + j);
        store(sum + j, load(sum + j) + (Weighted ? value * weight : value));
        store(to, Weighted ? value * root : value);
      };
      if (Vectors || counts) counts[k] += weight;

      T* to = panel + *slot++ * kStrip<T>;
      if constexpr (Vectors > 0) {
        FISHERLDA_UNROLL
        for (Index j = 0; j < Vectors * kW; j += kW) {
          put(j, j + kW < class_row ? load_as<double>(x + j) : load_first<double>(x + j, width - j),
              to + j / kStrip<T> * strip_size + j % kStrip<T>);
        }
        continue;
      }
      Index j = 0;
      for (; j + kStrip<T> <= width; j += kStrip<T>, to += strip_size) {
        FISHERLDA_UNROLL
        for (Index v = 0; v < kStrip<T>; v += kW) {
          put(j + v, load_as<double>(x + j + v), to + v);
        }
      }
      for (; j + kW <= width; j += kW, to += kW) put(j, load_as<double>(x + j), to);
      if (j < width) put(j, load_first<double>(x + j, width - j), to);
    }
  }

  void update(Span rows) {
    const Index width = d_ > kNarrow ? kBlock : d_;
    parallel_for(ceil_div(d_, width), [&](Index b) {
      // Each block of columns prefetches as much of the next panel as it has of the triangle.
      const Span columns = piece(b, width, d_);
      const auto beyond = [&](Index j) {
        return rows.end + height_ * (d_ - j) * (d_ - j) / (d_ * d_);
      };
      Lookahead ahead =
          lookahead({beyond(columns.end) + early_rows(), beyond(columns.begin)}, columns);
      update({columns.begin, d_}, columns, ahead);
    });
  }

  // The part of the lower triangle in these rows and columns.
  void update(Span rows, Span columns, Lookahead& ahead) {
    for (const Run& run : runs_) {
      Matrix& c = total_.products[run.target];
      const T* const panel = panel_.data() + run.slots.begin * kStrip<T>;
      for (Index i = rows.begin; i < rows.end; i += kTileRows) {
        const Index height = std::min(kTileRows, rows.end - i);
        const Index end = std::min(columns.end, i + height);
        const T* const a = panel + (i - i % kStrip<T>)*height_ + i % kStrip<T>;
        for (Index j = columns.begin; j < end; j += kStrip<T>) {
          const Index vectors = std::min(kTileVectors, ceil_div(end - j, kLanes<T>));
          add_tile<T>({height, vectors, run.slots.size(), a, 1, kStrip<T>, panel + j * height_},
                      &c(i, j), c.cols(), ahead);
        }
      }
    }
  }

  // Spreads the rows `next` over the tiles in these columns.
  Lookahead lookahead(Span next, Span columns) const {
    Lookahead ahead;
    if (!place_.packed(d_) || next.begin >= sample_.rows.count) return ahead;
    Index tiles = 0;
    for (Index i = 0; i < d_ - columns.begin; i += kTileRows)
      tiles += std::min(i, columns.size() - 1) / kStrip<T> + 1;
    place_.visit([&](const auto* x) {
      ahead = Lookahead::over(x + next.begin * place_.row_step,
                              next.size() * place_.row_step * Index(sizeof *x), tiles * height_);
    });
    return ahead;
  }

  const Sample& sample_;
  const Matrix& shifts_;
  const bool per_class_;
  const Index d_;
  const InPlace place_;
  const Index height_, block_;
  Buffer<T> panel_;
  Buffer<double> staging_;
  Indices slots_, next_slot_, leads_;
  std::vector<Run> runs_;
  // The class sums, one block of columns after another. Side by side, one thread's hardware
  // prefetcher would keep taking the lines that its neighbour writes.
  Matrix sums_;
  Moments total_;
};

// As many as are worth a thread each, while their accumulators stay small beside the data.
Index segment_count(const Sample& sample, bool per_class) {
  const Index n = sample.rows.count, d = sample.rows.width;

  const Index state = sample.classes + (per_class ? sample.classes : 1) * d;
  const Index by_work = n * (d + 16) * (d + 16) >> 21;
  const Index by_memory =
      std::max(n / (64 * state), std::min<Index>(n / (d > kNarrow ? 16 * state : state), 2));
  const Index most = d > kNarrow ? (1 << 24) / (state * d) : 64;
  Index segments = 1;
  while (2 * segments <= std::min({by_work, by_memory, most})) segments *= 2;
  return segments;
}

}  // namespace

template <class T>
Moments moments(const Sample& sample, const Matrix& shifts, bool per_class) {
  const Index n = sample.rows.count, segments = segment_count(sample, per_class);
  std::vector<Moments> parts(segments);
  const auto gather = [&](Index s) {
    parts[s] = Accumulator<T>(sample, shifts, per_class).run(piece(s, ceil_div(n, segments), n));
  };
  // The arithmetic is the same either way, but sharing a panel moves it between caches.
  if (sample.rows.width <= kNarrow || segments % thread_count() == 0) {
    parallel_for(segments, gather);
  } else {
    for (Index s = 0; s < segments; ++s) gather(s);
  }
  // The parts share their shifts, so they merge by addition, always in this order.
  Moments& total = parts[0];
  for (Index s = 1; s < segments; ++s) {
    total.counts += parts[s].counts;
    total.sums += parts[s].sums;
    for (std::size_t k = 0; k < total.products.size(); ++k) {
      total.products[k] += parts[s].products[k];
    }
  }
  return std::move(total);
}

template Moments moments<float>(const Sample&, const Matrix&, bool);
template Moments moments<double>(const Sample&, const Matrix&, bool);

}  // namespace fisherlda
