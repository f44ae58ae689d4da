#include "core/algebra/moments.hpp"

#include <deque>
#include <optional>
#include <utility>

#include "core/algebra/panel_steps.hpp"
#include "core/algebra/shares.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/plans.hpp"
#include "core/machine/tile.hpp"

namespace fisherlda {
namespace {

using namespace simd;

// Narrower panels are too quick to be worth sharing among threads.
constexpr Index kNarrowestShared = 128;

bool plan_short_rows(const Sample& sample, bool per_class) {
  return sample.rows.width <= 2 * kW && !per_class && !sample.weights && chosen(Path::short_rows);
}

// Some rows of a sample, whose moments are gathered apart.
struct Segment {
  const Sample& sample;
  Span rows;
  const double* shifts;
  bool per_class;
};

// Runs panels of rows through two steps: pack them into strips, and update the triangle. Each step
// is some tasks, for so many threads to share. The arithmetic is the same for any number.
template <class T>
class Accumulator {
 public:
  Accumulator(const Segment& segment, Index threads)
      : sample_(segment.sample),
        rows_(segment.rows),
        shifts_(segment.shifts),
        per_class_(segment.per_class),
        d_(sample_.rows.width),
        place_(sample_.rows.in_place()),
        height_(panel_height()),
        read_ahead_(sample_, rows_, per_class_, threads > 1, height_, kStrip<T>),
        block_(threads > 1 || d_ > kNarrow ? packed_width(d_, threads)
                                           : round_up(d_, kColumnBlock)),
        blocks_(threads > 1 || d_ > kNarrow ? triangle_blocks(d_, threads)
                                            : std::vector<TriangleBlock>{{{0, d_}, {0, d_}}}),
        panel_(height_ * round_up(d_, kStrip<T>)),
        slots_(numbers_in({0, height_})) {
    if (!std::is_same_v<T, double>) panel_.setZero();  // packing fills half vectors
    if (!place_.by_row()) staging_.resize(height_ * padded(d_));
    total_.counts = Vector::Zero(sample_.classes);
    sums_ = zeros(sample_.classes, padded(d_));
    for (Index k = per_class_ ? sample_.classes : 1; k > 0; --k) {
      total_.products.push_back(zeros(d_, round_up(d_, kLanes<T>)));
    }
  }

  Index panels() const { return ceil_div(rows_.size(), height_); }
  Index packing_tasks() const { return ceil_div(d_, block_); }
  Index updating_tasks() const { return Index(blocks_.size()); }

  // The steps for panel p, which does nothing if it lies beyond the rows.
  void arrange(Index p) {
    const Span own = piece(p, height_, rows_.size());
    panel_rows_ = {rows_.begin + own.begin, rows_.begin + own.end};
    arrange(panel_rows_);
  }
  void pack(Index task) {
    if (panel_rows_.size() > 0) pack(panel_rows_, piece(task, block_, d_));
  }
  void update(Index task) {
    if (panel_rows_.size() == 0) return;
    const auto [rows, columns] = blocks_[task];
    const bool is_whole_column = rows.begin == columns.begin && rows.end == d_;
    Lookahead ahead =
        is_whole_column ? read_ahead_.for_tiles(panel_rows_, columns, kStrip<T>) : Lookahead();
    update(rows, columns, ahead,
           {panel_rows_.end, std::min(panel_rows_.end + height_, sample_.rows.count)});
  }

  // All of them, on this thread.
  void run() {
    const bool is_short = std::is_same_v<T, double> && plan_short_rows(sample_, per_class_);
    for (Index p = 0, count = panels(); p < count; ++p) {
      if (p % 64 == 63 || d_ > kNarrow) checkpoint();
      arrange(p);
      if (is_short) {
        multiply_short(panel_rows_);
        continue;
      }
      for (Index task = 0; task < packing_tasks(); ++task) pack(task);
      for (Index task = 0; task < updating_tasks(); ++task) update(task);
    }
  }

  Moments finish() && {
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
    return std::clamp(round_up(sample_.rows.count, kW), kW, height);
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
            shifts_ + columns.begin,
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

  void multiply_short(Span rows) {
    note_taken(Path::short_rows);
    read(rows, {0, d_}, [&](const auto* x, Index x_row) {
      double* const c = total_.products[0].data();
      read_ahead_.expect({rows.end, std::min(rows.end + height_, rows_.end)}, {0, d_});
      d_ <= kW ? multiply_short_rows<1>(part(rows, {0, d_}), x, x_row, c)
               : multiply_short_rows<2>(part(rows, {0, d_}), x, x_row, c);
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
  const double* const shifts_;
  const bool per_class_;
  const Index d_;
  const InPlace place_;
  const Index height_;
  ReadAhead read_ahead_;
  const Index block_;
  const std::vector<TriangleBlock> blocks_;
  Buffer<T> panel_;
  Buffer<double> staging_;
  Indices slots_, next_slot_;
  Span panel_rows_{};
  std::vector<Run> runs_;
  // The class sums, one block of columns after another. Side by side, one thread's hardware
  // prefetcher would keep taking the lines that its neighbour writes.
  Matrix sums_;
  Moments total_;
};

// As many as are worth a thread each, while their accumulators stay small beside the data. A second
// one is allowed early, because threads that share panels lose a quarter of their speed on cores
// with separate last-level caches.
Index segment_count(const Sample& sample, bool per_class) {
  const Index n = sample.rows.count, d = sample.rows.width;

  const Index state = sample.classes + (per_class ? sample.classes : 1) * d;
  const Index by_work = n * (d + 16) * (d + 16) >> 21;
  const Index by_memory =
      std::max({n / (64 * state), std::min(n / (8 * state), (1 << 20) / (state * d)),
                std::min<Index>(n / (d > kNarrow ? 4 * state : state), 2)});
  const Index most = d > kNarrow ? (1 << 24) / (state * d) : 64;
  Index segments = 1;
  while (2 * segments <= std::min({by_work, by_memory, most})) segments *= 2;
  return segments;
}

// Each class's panels are then full, and only its own triangle has to stay in the cache. That
// repays picking the rows out where all the triangles would not fit.
bool plan_rows_by_class(const Sample& sample) {
  const Index d = sample.rows.width;
  return sample.rows.in_place().by_row() &&
         chosen(Path::rows_by_class, d >= 128 && sample.classes * d * d >= 1 << 19);
}

std::vector<Segment> segments_of(const Sample& sample, const double* shifts, bool per_class,
                                 Index count) {
  std::vector<Segment> segments;
  const Index n = sample.rows.count;
  for (Index s = 0; s < count; ++s)
    segments.push_back({sample, piece(s, ceil_div(n, count), n), shifts, per_class});
  return segments;
}

// These segments go through their panels in step, and all the threads share each step.
template <class T>
void gather_together(const Segment* segments, Index count, Moments* parts) {
  std::vector<std::optional<Accumulator<T>>> each(count);
  const Index threads = ceil_div(available_threads(), count);
  for (Index s = 0; s < count; ++s) each[s].emplace(segments[s], std::max<Index>(threads, 2));
  Index panels = 0;
  for (const auto& a : each) panels = std::max(panels, a->panels());
  for (Index p = 0; p < panels; ++p) {
    for (auto& a : each) a->arrange(p);
    parallel_for(count * each[0]->packing_tasks(),
                 [&](Index t) { each[t % count]->pack(t / count); });
    parallel_for(count * each[0]->updating_tasks(),
                 [&](Index t) { each[t % count]->update(t / count); });
  }
  for (Index s = 0; s < count; ++s) parts[s] = std::move(*each[s]).finish();
}

// Sharing a panel moves it between caches, so segments get a thread each for as long as that keeps
// the threads busy.
template <class T>
std::vector<Moments> gather(const std::vector<Segment>& segments) {
  const Index count = Index(segments.size()), d = segments[0].sample.rows.width;
  const bool is_small = d < kNarrowestShared || segments[0].rows.size() * d * d < 1 << 21;
  const Index apart = is_small ? count : jobs_for_threads(count);
  std::vector<Moments> parts(count);
  parallel_for(apart, [&](Index s) {
    Accumulator<T> accumulator(segments[s], 1);
    accumulator.run();
    parts[s] = std::move(accumulator).finish();
  });
  if (apart < count) gather_together<T>(&segments[apart], count - apart, &parts[apart]);
  return parts;
}

// The parts share their shifts, so they merge by addition, always in this order. Unlike
// Moments::operator+=, it is threaded and touches only the lower triangles.
Moments sum_of_segments(Moments* parts, Index count) {
  Moments& total = parts[0];
  if (count == 1) return std::move(total);
  const Index d = total.products[0].rows(), classes = total.sums.rows();
  for (Index s = 1; s < count; ++s) total.counts += parts[s].counts;
  parallel_rows(classes + Index(total.products.size()) * d, count * d, [&](Span rows) {
    for (Index s = 1; s < count; ++s) {
      for (Index r = rows.begin; r < rows.end; ++r) {
        if (r < classes) {
          total.sums.row(r) += parts[s].sums.row(r);
        } else {
          const Index k = (r - classes) / d, i = (r - classes) % d;
          total.products[k].row(i).head(i + 1) += parts[s].products[k].row(i).head(i + 1);
        }
      }
    }
  });
  return std::move(total);
}

template <class T>
Moments moments_by_class(const Sample& sample, const Matrix& shifts) {
  note_taken(Path::rows_by_class);
  std::deque<Subsample> members;
  std::deque<Sample> classes;
  std::vector<Segment> segments;
  Indices starts;
  for (Indices& rows : sample.members()) {
    const Sample& own = *members.emplace_back(sample, std::move(rows));
    const Sample& alone = classes.emplace_back(Sample{own.rows, nullptr, own.weights});
    const Index share = 64 * own.rows.count / (sample.rows.count + 1);
    const Index count = std::clamp<Index>(share, 1, segment_count(alone, false));
    starts.push_back(Index(segments.size()));
    for (const Segment& s :
         segments_of(alone, shifts.row(Index(starts.size()) - 1).data(), false, count))
      segments.push_back(s);
  }
  starts.push_back(Index(segments.size()));
  std::vector<Moments> parts = gather<T>(segments);
  Moments total{Vector(sample.classes), uninitialized(sample.classes, shifts.cols()),
                std::vector<Matrix>(sample.classes)};
  parallel_jobs(sample.classes, [&](Index k) {
    Moments own = sum_of_segments(&parts[starts[k]], starts[k + 1] - starts[k]);
    total.counts[k] = own.counts[0];
    total.sums.row(k) = own.sums;
    total.products[k] = std::move(own.products[0]);
  });
  return total;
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
  if (per_class && plan_rows_by_class(sample)) return moments_by_class<T>(sample, shifts);
  std::vector<Moments> parts =
      gather<T>(segments_of(sample, shifts.data(), per_class, segment_count(sample, per_class)));
  return sum_of_segments(parts.data(), Index(parts.size()));
}

template Moments moments<float>(const Sample&, const Matrix&, bool);
template Moments moments<double>(const Sample&, const Matrix&, bool);

}  // namespace fisherlda
