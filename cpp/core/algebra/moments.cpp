#include "core/algebra/moments.hpp"

#include <numeric>
#include <utility>

#include "core/algebra/panel_steps.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/plans.hpp"
#include "core/machine/tile.hpp"

namespace fisherlda {
namespace {

using namespace simd;

constexpr Index kBlock = 2 * kColumnBlock;

bool plan_short_rows(const Sample& sample, bool per_class) {
  return sample.rows.width <= 2 * kW && !per_class && !sample.weights && chosen(Path::short_rows);
}

// Runs panels of rows through two steps: pack them into strips, and update the triangle.
template <class T>
class Accumulator {
 public:
  Accumulator(const Sample& sample, Span rows, const Matrix& shifts, bool per_class)
      : sample_(sample),
        rows_(rows),
        shifts_(shifts),
        per_class_(per_class),
        d_(sample.rows.width),
        place_(sample.rows.in_place()),
        height_(panel_height()),
        read_ahead_(sample, rows, per_class, height_, kStrip<T>),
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
  }

  Moments run() && {
    const Span rows = rows_;
    const bool is_short = std::is_same_v<T, double> && plan_short_rows(sample_, per_class_);
    for (Index i = rows.begin, panels = 0; i < rows.end; i += height_) {
      if (++panels % 64 == 0) checkpoint();
      const Span panel{i, std::min(i + height_, rows.end)};
      if (is_short) {
        note_taken(Path::short_rows);
        read(panel, {0, d_}, [&](const auto* x, Index x_row) {
          double* const c = total_.products[0].data();
          read_ahead_.expect({panel.end, std::min(panel.end + height_, rows.end)}, {0, d_});
          d_ <= kW ? multiply_short_rows<1>(part(panel, {0, d_}), x, x_row, c)
                   : multiply_short_rows<2>(part(panel, {0, d_}), x, x_row, c);
        });
        continue;
      }
      arrange(panel);
      parallel_for(ceil_div(d_, block_), [&](Index b) { pack(panel, piece(b, block_, d_)); });
      update(panel);
    }
    total_.sums = uninitialized(sample_.classes, padded(d_));
    parallel_for(ceil_div(d_, block_), [&](Index b) {
      const Index j = b * block_, width = padded(std::min(block_, d_ - j));
      total_.sums.middleCols(j, width) =
          Eigen::Map<Matrix>(sums_.data() + j * sample_.classes, sample_.classes, width);
    });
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

  PanelPart part(Span rows, Span columns) {
    return {sample_,
            read_ahead_,
            rows,
            columns,
            shifts_.data() + columns.begin,
            sums_.data() + columns.begin * sample_.classes,
            columns.begin == 0 ? total_.counts.data() : nullptr};
  }

  void pack(Span rows, Span columns) {
    read(rows, columns, [&](const auto* x, Index x_row) {
      const auto with = [&](auto packer) {
        packer(part(rows, columns), x, x_row, slots_.data(), height_,
               panel_.data() + columns.begin * height_);
      };
      using In = std::remove_const_t<std::remove_pointer_t<decltype(x)>>;
      if (sample_.weights) return with(pack_rows<true, 0, In, T>);
      if constexpr (std::is_same_v<T, double>) {
        if (padded(d_) == kW) return with(pack_rows<false, 1, In, T>);
        if (padded(d_) == 2 * kW) return with(pack_rows<false, 2, In, T>);
        if (padded(d_) == 3 * kW) return with(pack_rows<false, 3, In, T>);
        if (padded(d_) == 4 * kW) return with(pack_rows<false, 4, In, T>);
      }
      with(pack_rows<false, 0, In, T>);
    });
  }

  void update(Span rows) {
    const Index width = d_ > kNarrow ? kBlock : d_;
    parallel_for(ceil_div(d_, width), [&](Index b) {
      const Span columns = piece(b, width, d_);
      Lookahead ahead = read_ahead_.for_tiles(rows, columns, kStrip<T>);
      update({columns.begin, d_}, columns, ahead,
             {rows.end, std::min(rows.end + height_, sample_.rows.count)});
    });
  }

  // The part of the lower triangle in these rows and columns. X's rows `next` are fetched
  // meanwhile.
  void update(Span rows, Span columns, Lookahead& ahead, Span next) {
    for (const Run& run : runs_) {
      Matrix& c = total_.products[run.target];
      const T* const panel = panel_.data() + run.slots.begin * kStrip<T>;
      for (Index i = rows.begin; i < rows.end; i += kTileRows) {
        const Index height = std::min(kTileRows, rows.end - i);
        const Index end = std::min(columns.end, i + height);
        if (i < columns.end && &run == &runs_[0]) read_ahead_.expect(next, {i, i + height});
        const T* const a = panel + (i - i % kStrip<T>)*height_ + i % kStrip<T>;
        for (Index j = columns.begin; j < end; j += kStrip<T>) {
          const Index vectors = std::min(kTileVectors, ceil_div(end - j, kLanes<T>));
          read_ahead_.before_tile(ahead);
          add_tile<T>({height, vectors, run.slots.size(), a, 1, kStrip<T>, panel + j * height_},
                      &c(i, j), c.cols(), ahead);
        }
      }
    }
  }

  const Sample& sample_;
  const Span rows_;
  const Matrix& shifts_;
  const bool per_class_;
  const Index d_;
  const InPlace place_;
  const Index height_;
  ReadAhead read_ahead_;
  const Index block_;
  Buffer<T> panel_;
  Buffer<double> staging_;
  Indices slots_, next_slot_;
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

Moments& Moments::operator+=(const Moments& other) {
  if (products.empty()) return *this = other;
  counts += other.counts;
  sums += other.sums;
  for (std::size_t k = 0; k < products.size(); ++k) products[k] += other.products[k];
  return *this;
}

template <class T>
Moments moments(const Sample& sample, const Matrix& shifts, bool per_class) {
  const Index n = sample.rows.count, segments = segment_count(sample, per_class);
  std::vector<Moments> parts(segments);
  const auto gather = [&](Index s) {
    parts[s] = Accumulator<T>(sample, piece(s, ceil_div(n, segments), n), shifts, per_class).run();
  };
  // The arithmetic is the same either way, but sharing a panel moves it between caches.
  if (sample.rows.width <= kNarrow || segments % thread_count() == 0) {
    parallel_for(segments, gather);
  } else {
    for (Index s = 0; s < segments; ++s) gather(s);
  }
  // The parts share their shifts, so they merge by addition, always in this order.
  Moments& total = parts[0];
  for (Index s = 1; s < segments; ++s) total += parts[s];
  return std::move(total);
}

template Moments moments<float>(const Sample&, const Matrix&, bool);
template Moments moments<double>(const Sample&, const Matrix&, bool);

}  // namespace fisherlda
