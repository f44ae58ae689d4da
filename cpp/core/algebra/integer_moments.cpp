// The streaming kernel for 8-bit and 16-bit integers. Each 32-bit word of a panel holds a column's
// values in two rows, or where the processor has products of bytes in four, and one instruction
// multiplies and adds them all.
//
// A panel's sums must fit in 32 bits. Those of bytes always do. Those of 16-bit values do if each
// column's squares do, as they usually will about a centre. Any other panel is multiplied by its
// high bytes and by its low bytes apart.
#include <utility>

#include "core/algebra/moments.hpp"
#include "core/algebra/shares.hpp"
#include "core/machine/byte_products.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/plans.hpp"
#include "core/machine/tile.hpp"
#include "core/machine/word_pairs.hpp"

namespace fisherlda {

namespace {

using namespace simd;
constexpr Index kWordLanes = kLanes<float>, kWordStrip = kStrip<float>, kPanelWords = 256;

using Sums = MatrixOf<std::int64_t>;

// Sums over so many rows fit a word, and products over so many fit 64 bits.
constexpr Index kRowsInAWord = 1 << 15, kMostRows = Index(1) << 30;

// The instructions are spelled out, so that the same module runs on processors without them.
#if defined(__AVX512F__)
// VNNI's right operand is unsigned, so each product has kExcess times its left one too much.
struct WordQuads : PlainWords {
  static constexpr int kRows = 4, kExcess = 128;
  static FISHERLDA_INLINE Words right(Words b) { return b ^ std::int32_t(0x80808080u); }
  static FISHERLDA_INLINE Words multiply_add(Words total, Words a, Words b) {
    asm("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(b), "v"(a));
    return total;
  }
};
#elif defined(__aarch64__)
struct WordQuads : PlainWords {
  static constexpr int kRows = 4;
  static FISHERLDA_INLINE Words multiply_add(Words total, Words a, Words b) {
    asm(".arch_extension dotprod\n\tsdot %0.4s, %1.16b, %2.16b" : "+w"(total) : "w"(b), "w"(a));
    return total;
  }
};
#endif

// With 16 registers, multiplying and adding apart takes one more than the tile of floats leaves.
constexpr Index kRows = kHas32Registers ? kTileRows : 4,
                kVectors = kHas32Registers ? kTileVectors : 2, kWordWidth = kVectors * kWordLanes;

// The vectors of a strip whose totals fit in the registers at once.
template <class Op>
constexpr Index kAtOnce = kVectors * sizeof(Words) / sizeof(typename Op::Total);

// Which part of each 16-bit value of the right operand to multiply.
enum class Part { whole, high, low };

template <Part part>
FISHERLDA_INLINE Words part_of(Words b) {
  using Halves = std::int16_t __attribute__((vector_size(sizeof(Words))));
  return part == Part::whole ? b : part == Part::high ? Words(Halves(b) >> 8) : b & 0x00FF00FF;
}

template <class Op, Part part>
void add_word_tile(const std::int32_t* a, const std::int32_t* strip, Index depth, std::int64_t* c,
                   Index c_row) {
  typename Op::Total total[kRows][kAtOnce<Op>] = {};
  for (Index p = 0; p < depth; ++p, a += kWordWidth, strip += kWordWidth) {
    Words b[kAtOnce<Op>];
    FISHERLDA_UNROLL
    for (Index v = 0; v < kAtOnce<Op>; ++v) {
      std::memcpy(&b[v], strip + v * kWordLanes, sizeof(Words));
      b[v] = Op::right(part_of<part>(b[v]));
    }
    FISHERLDA_UNROLL
    for (Index i = 0; i < kRows; ++i) {
      const Words factor = Words{} + a[i];
      FISHERLDA_UNROLL
      for (Index v = 0; v < kAtOnce<Op>; ++v)
        total[i][v] = Op::multiply_add(total[i][v], factor, b[v]);
    }
  }
  std::int32_t sums[kRows][kWordWidth];
  FISHERLDA_UNROLL
  for (Index i = 0; i < kRows; ++i) {
    FISHERLDA_UNROLL
    for (Index v = 0; v < kAtOnce<Op>; ++v) {
      const Words word = Op::sums(total[i][v]);
      std::memcpy(&sums[i][v * kWordLanes], &word, sizeof word);
    }
  }
  for (Index i = 0; i < kRows; ++i) {
    for (Index j = 0; j < kAtOnce<Op> * kWordLanes; ++j)
      c[i * c_row + j] += std::int64_t(sums[i][j]) * (part == Part::high ? 256 : 1);
  }
}

// Unsigned values are taken less this, which makes them signed.
int half_range(const IntegerRows& x) { return x.is_signed ? 0 : x.size == 1 ? 128 : 32768; }

// Writes those values, for some columns of row i, and starts to fetch those of a later row.
void read_signed(const IntegerRows& x, Index i, Index later, Span columns,
                 std::int16_t* __restrict out) {
  const std::uint8_t* __restrict const row = x.data + i * x.row_bytes;
  const int flip = half_range(x);
  const std::uint8_t largest = x.largest;
  const auto copy = [&](const auto& place) {
    if (x.size == 1) {
      for (Index j = 0; j < columns.size(); ++j)
        out[j] = std::int8_t(std::min(row[place(j)], largest) ^ flip);
      return;
    }
    for (Index j = 0; j < columns.size(); ++j) {
      std::uint16_t value;
      std::memcpy(&value, row + 2 * place(j), 2);
      out[j] = std::int16_t(value ^ flip);
    }
  };
  if (x.columns) return copy([own = x.columns + columns.begin](Index j) { return own[j]; });
  prefetch_run(row + columns.begin * x.size, (later - i) * x.row_bytes, columns.size() * x.size);
  copy([first = columns.begin](Index j) { return first + j; });
}

// Sums of products of signed values, of which those of some rows were taken about a centre.
struct IntegerTotals {
  Sums products;  // the lower triangle
  Sums sums;      // of each class
  // Of the rows that were not taken about the centre.
  VectorOf<std::int64_t> wide_sums;
  Index wide_rows = 0;
};

template <class Op>
class IntegerAccumulator {
 public:
  IntegerAccumulator(const Sample& sample, const VectorOf<std::int16_t>& centre)
      : sample_(sample),
        x_(sample.rows.integers()),
        centre_(centre),
        d_(sample.rows.width),
        order_(round_up(d_, kWordWidth)),
        block_(available_threads() > 1 ? packed_width(d_, available_threads()) : order_),
        blocks_(triangle_blocks(d_, available_threads())),
        panel_(kPanelWords * order_),
        total_{Sums(order_, order_), Sums::Zero(sample.classes, d_),
               VectorOf<std::int64_t>::Zero(d_)} {
    parallel_rows(order_, order_, [&](Span rows) {
      for (Index i = rows.begin; i < rows.end; ++i)
        total_.products.row(i).head(round_up(i + 1, kWordWidth)).setZero();
    });
  }

  IntegerTotals run(Span rows) && {
    for (Index first = rows.begin; first < rows.end; first += kRowsInAWord) {
      small_sums_.setZero(sample_.classes, d_);
      const Index end = std::min(first + kRowsInAWord, rows.end);
      for (Index i = first; i < end; i += kPanelWords * Op::kRows) {
        checkpoint();
        add_panel({i, std::min(i + kPanelWords * Op::kRows, end)});
      }
      total_.sums += small_sums_.cast<std::int64_t>();
    }
    return std::move(total_);
  }

 private:
  void add_panel(Span rows) {
    const Index depth = ceil_div(rows.size(), Op::kRows), tasks = ceil_div(d_, block_);
    std::atomic<bool> fits{true};
    parallel_for(tasks, [&](Index b) {
      const Span columns = piece(b, block_, d_);
      if (!(x_.size == 1 ? pack<Packing::bytes>(rows, columns)
                         : pack<Packing::centred>(rows, columns)))
        fits = false;
    });
    if (!fits) {
      parallel_for(tasks, [&](Index b) { pack<Packing::wide>(rows, piece(b, block_, d_)); });
      total_.wide_rows += rows.size();
    }
    parallel_for(Index(blocks_.size()), [&](Index b) { multiply(blocks_[b], depth, fits); });
  }

  enum class Packing { bytes, centred, wide };

  // A panel's first packing adds to the classes' sums. Returns whether its products fit.
  template <Packing packing>
  bool pack(Span rows, Span columns) {
    constexpr int kBits = 32 / Op::kRows;
    const Index width = columns.size();
    Buffer<std::int16_t> row(width);
    Buffer<std::uint32_t> packed(round_up(width, kWordWidth));
    Buffer<float> squares = Buffer<float>::Zero(width);
    Buffer<std::int32_t> wide_sums = Buffer<std::int32_t>::Zero(width);
    for (Index p = 0, i = rows.begin; i < rows.end; ++p) {
      packed.setZero();
      for (int r = 0; r < Op::kRows && i < rows.end; ++r, ++i) {
        read_signed(x_, i, i + 8, columns, row.data());
        const std::int16_t* __restrict const values = row.data();
        const std::int16_t* __restrict const centre = centre_.data() + columns.begin;
        std::int32_t* __restrict const sums = packing == Packing::wide
                                                  ? wide_sums.data()
                                                  : &small_sums_(sample_.label(i), columns.begin);
        std::uint32_t* __restrict const words = packed.data();
        float* __restrict const square = squares.data();
        for (Index j = 0; j < width; ++j) {
          const std::int32_t value = values[j] - (packing == Packing::centred ? centre[j] : 0);
          sums[j] += values[j];
          if (packing == Packing::centred) square[j] += float(value) * float(value);
          words[j] |= (std::uint32_t(value) & ((1u << kBits) - 1)) << (r * kBits);
        }
      }
      for (Index j = 0; j < width; j += kWordWidth)
        std::memcpy(&panel_[(columns.begin + j) * kPanelWords + p * kWordWidth], &packed[j],
                    kWordWidth * 4);
    }
    total_.wide_sums.segment(columns.begin, width) +=
        wide_sums.matrix().transpose().cast<std::int64_t>();
    // Then each value fits 16 bits, and by Cauchy and Schwarz each sum of products 32.
    return squares.maxCoeff() < 1e9f;
  }

  void multiply(TriangleBlock block, Index depth, bool fits) {
    // A 16-bit value times a byte, over the rows of so many words, stays below 2^31.
    constexpr Index kSplitWords = 128;
    for (Index i = block.rows.begin; i < block.rows.end; i += kRows) {
      const std::int32_t* const a = &panel_[(i - i % kWordWidth) * kPanelWords + i % kWordWidth];
      const Index end = std::min(block.columns.end, i + kRows);
      for (Index j = block.columns.begin; j < end; j += kAtOnce<Op> * kWordLanes) {
        const std::int32_t* const b = &panel_[(j - j % kWordWidth) * kPanelWords + j % kWordWidth];
        std::int64_t* const c = &total_.products(i, j);
        if (fits) add_word_tile<Op, Part::whole>(a, b, depth, c, order_);
        if constexpr (Op::kRows == 2) {
          for (Index p = 0; !fits && p < depth; p += kSplitWords) {
            const Index some = std::min(kSplitWords, depth - p), at = p * kWordWidth;
            add_word_tile<Op, Part::high>(a + at, b + at, some, c, order_);
            add_word_tile<Op, Part::low>(a + at, b + at, some, c, order_);
          }
        }
      }
    }
  }

  const Sample& sample_;
  const IntegerRows x_;
  const VectorOf<std::int16_t>& centre_;
  const Index d_, order_, block_;
  const std::vector<TriangleBlock> blocks_;
  Buffer<std::int32_t> panel_;
  MatrixOf<std::int32_t> small_sums_;
  IntegerTotals total_;
};

// The mean of a few rows, or for bytes zero.
VectorOf<std::int16_t> likely_centre(const Rows& rows) {
  constexpr Index kSampled = 32;
  const IntegerRows x = rows.integers();
  VectorOf<std::int32_t> sum = VectorOf<std::int32_t>::Zero(rows.width);
  VectorOf<std::int16_t> row(rows.width);
  for (Index i = 0; x.size == 2 && i < kSampled; ++i) {
    const Index at = i * rows.count / kSampled;
    read_signed(x, at, at, {0, rows.width}, row.data());
    sum += row.cast<std::int32_t>();
  }
  return (sum / kSampled).cast<std::int16_t>();
}

// Takes sums of products about new origins. Set k of the rows has counts[k] of them, whose sum is
// sums[k], and its origin moves by steps[k]. With n, s and a for those three, the products lose
//
//     a's + (s - n a)'a
struct ChangeOfOrigin {
  Sums steps, sums;
  VectorOf<std::int64_t> counts;

  // Subtracts that, for every set, from row i of the lower triangle.
  void apply(Index i, std::int64_t* __restrict products) const {
    for (Index k = 0; k < steps.rows(); ++k) {
      const std::int64_t *const step = steps.row(k).data(), *const sum = sums.row(k).data();
      const std::int64_t own = step[i], left = sum[i] - counts[k] * own;
      for (Index j = 0; j <= i; ++j) products[j] -= own * sum[j] + left * step[j];
    }
  }
};

// Moves the origin to the whole numbers nearest to the mean of all the rows, which is quick. Where
// the classes lie so far apart that the scatter within them would then cancel, each class gets an
// origin near its own mean, unless that would take longer than the pass over the rows did.
ChangeOfOrigin origin_near_means(const Sums& sums, const VectorOf<std::int64_t>& counts,
                                 const Vector& squares) {
  constexpr double kFarApart = 16;
  const auto nearest = [](const Sums& totals, const VectorOf<std::int64_t>& sizes) {
    const Eigen::ArrayXd divisors = sizes.transpose().cast<double>().array().max(1);
    return ChangeOfOrigin{
        (totals.cast<double>().array().colwise() / divisors).round().cast<std::int64_t>(), totals,
        sizes};
  };
  const ChangeOfOrigin common =
      nearest(sums.colwise().sum(), VectorOf<std::int64_t>::Constant(1, counts.sum()));
  constexpr Index kRowsForAClass = 64, kFewProducts = 1 << 22;
  if (kRowsForAClass * sums.rows() > counts.sum() && sums.size() * sums.cols() > kFewProducts)
    return common;
  const Vector step = common.steps.cast<double>();
  const Vector total =
      squares + step.cwiseProduct(double(counts.sum()) * step - 2 * common.sums.cast<double>());
  Vector within = total;
  for (Index k = 0; k < sums.rows(); ++k) {
    if (counts[k] > 0)
      within -=
          (sums.row(k).cast<double>() - double(counts[k]) * step).cwiseAbs2() / double(counts[k]);
  }
  return (total.array() <= kFarApart * within.array()).all() ? common : nearest(sums, counts);
}

// Every sum is exact, so the rows may be cut in any way.
template <class Op>
Moments exact_moments(const Sample& sample, Matrix& shifts) {
  static_assert(kWordWidth % kRows == 0 && kColumnBlock % kWordWidth == 0);
  const Index n = sample.rows.count, d = sample.rows.width, classes = sample.classes;
  const Index most = std::min(n / (2 * (d + classes)), (1 << 26) / (d * d)),
              threads = available_threads();
  const Index count = most >= threads || d < 256 ? std::clamp<Index>(most, 1, threads) : 1;
  const VectorOf<std::int16_t> centre = likely_centre(sample.rows);
  std::vector<IntegerTotals> parts(count);
  parallel_for(count, [&](Index p) {
    parts[p] = IntegerAccumulator<Op>(sample, centre).run(piece(p, ceil_div(n, count), n));
  });
  IntegerTotals& total = parts[0];
  for (Index p = 1; p < count; ++p) {
    total.sums += parts[p].sums;
    total.wide_sums += parts[p].wide_sums;
    total.wide_rows += parts[p].wide_rows;
  }
  VectorOf<std::int64_t> counts = VectorOf<std::int64_t>::Zero(classes);
  for (Index i = 0; i < n; ++i) ++counts[sample.label(i)];

  // First to products about zero, and from there to the shifts.
  const Index centred = n - total.wide_rows;
  const Sums sums = total.sums.colwise().sum(), back = -centre.cast<std::int64_t>();
  const ChangeOfOrigin to_zero{back, sums - total.wide_sums + centred * back,
                               VectorOf<std::int64_t>::Constant(1, centred)};
  parallel_rows(d, count * d, [&](Span rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      auto row = total.products.row(i).head(i + 1);
      for (Index p = 1; p < count; ++p) row += parts[p].products.row(i).head(i + 1);
      row.array() -= Op::kExcess * sums(0, i);
      to_zero.apply(i, row.data());
    }
  });
  const ChangeOfOrigin to_means = origin_near_means(
      total.sums, counts, total.products.diagonal().head(d).cast<double>().transpose());
  Moments m{counts.cast<double>(), zeros(classes, simd::padded(d)), {}};
  Matrix& products = m.products.emplace_back(uninitialized(d, d));
  parallel_rows(d, to_means.steps.size(), [&](Span rows) {
    for (Index i = rows.begin; i < rows.end; ++i) {
      to_means.apply(i, &total.products(i, 0));
      products.row(i).head(i + 1) = total.products.row(i).head(i + 1).cast<double>();
    }
  });
  shifts = zeros(classes, simd::padded(d));
  parallel_rows(classes, 4 * d, [&](Span some) {
    for (Index k = some.begin; k < some.end; ++k) {
      if (counts[k] == 0) continue;
      const auto step = to_means.steps.row(k % to_means.steps.rows());
      m.sums.row(k).head(d) = (total.sums.row(k) - counts[k] * step).cast<double>();
      shifts.row(k).head(d) = step.cast<double>().array() + half_range(sample.rows.integers());
    }
  });
  return m;
}

}  // namespace

bool plan_integer_products(const Sample& sample) {
  const Rows& rows = sample.rows;
  return rows.integers().data && !sample.weights && rows.width >= kWordStrip &&
         rows.count < kMostRows && chosen(Path::integer_products, rows.count >= 4 * sample.classes);
}

// Each class's rows are added in a row of words. Where the columns are a fair share of their span,
// adding all of that is quicker than picking them.
Matrix integer_sums(const Sample& sample) {
  IntegerRows x = sample.rows.integers();
  const Index d = sample.rows.width;
  const Index* places = nullptr;
  Span span{0, d};
  if (x.columns) {
    const auto [least, most] = std::minmax_element(x.columns, x.columns + d);
    if (*most - *least < 6 * d)
      span = {*least, *most + 1}, places = std::exchange(x.columns, nullptr);
  }
  const std::vector<Indices> members = sample.members();
  Matrix sums = zeros(sample.classes, simd::padded(d));
  parallel_rows(
      sample.classes, (sample.rows.count / sample.classes + 1) * d / 4, [&](Span classes) {
        Buffer<std::int16_t> row(span.size());
        Buffer<std::int32_t> sum(span.size());
        for (Index k = classes.begin; k < classes.end; ++k) {
          const Index n = Index(members[k].size());
          for (Index b = 0; b * kRowsInAWord < n; ++b) {
            checkpoint();
            const Span some = piece(b, kRowsInAWord, n);
            sum.setZero();
            for (Index i = some.begin; i < some.end; ++i) {
              read_signed(x, members[k][i], members[k][std::min(i + 2, n - 1)], span, row.data());
              const std::int16_t* __restrict const values = row.data();
              std::int32_t* __restrict const total = sum.data();
              for (Index j = 0; j < span.size(); ++j) total[j] += values[j];
            }
            const double lost = double(some.size() * half_range(x));
            for (Index j = 0; j < d; ++j)
              sums(k, j) += sum[places ? places[j] - span.begin : j] + lost;
          }
        }
      });
  return sums;
}

Moments integer_moments(const Sample& sample, Matrix& shifts) {
  note_taken(Path::integer_products);
#if defined(__AVX512F__) || defined(__aarch64__)
  if (has_byte_products() && sample.rows.integers().size == 1)
    return exact_moments<WordQuads>(sample, shifts);
#endif
#ifdef __AVX512F__
  if (has_byte_products()) return exact_moments<FusedWordPairs>(sample, shifts);
#endif
  return exact_moments<WordPairs>(sample, shifts);
}

}  // namespace fisherlda
