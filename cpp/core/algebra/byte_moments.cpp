// The streaming kernel for one-byte integers. Each 32-bit word of a panel holds a column's values
// in two rows, or where the processor has products of bytes in four, and one instruction multiplies
// and adds them all.
#include <optional>

#include "core/algebra/linalg.hpp"
#include "core/algebra/moments.hpp"
#include "core/machine/byte_products.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/plans.hpp"
#include "core/machine/tile.hpp"
#include "core/machine/word_pairs.hpp"

namespace fisherlda {

namespace {

using namespace simd;
constexpr Index kWordLanes = kLanes<float>, kWordStrip = kStrip<float>, kByteDepth = 256;

// Values are taken less this, which makes the unsigned ones signed. Sums of so many rows fit a
// word.
constexpr int kHalf = 128;
constexpr Index kMostRows = 1 << 23;

// The instructions are spelled out, so that the same module runs on processors without them.
#if defined(__AVX512F__)
// VNNI's right operand is unsigned, so each product has kExcess times its left one too much.
struct WordQuads : PlainWords {
  static constexpr int kRows = 4, kExcess = kHalf;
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
                kVectors = kHas32Registers ? kTileVectors : 2, kByteWidth = kVectors * kWordLanes;

// The vectors of a strip whose totals fit in the registers at once.
template <class Op>
constexpr Index kAtOnce = kVectors * sizeof(Words) / sizeof(typename Op::Total);

template <class Op>
void add_word_tile(const std::int32_t* a, const std::int32_t* strip, Index depth, double* c,
                   Index c_row) {
  typename Op::Total total[kRows][kAtOnce<Op>] = {};
  for (Index p = 0; p < depth; ++p, a += kByteWidth, strip += kByteWidth) {
    Words b[kAtOnce<Op>];
    FISHERLDA_UNROLL
    for (Index v = 0; v < kAtOnce<Op>; ++v)
      std::memcpy(&b[v], strip + v * kWordLanes, sizeof(Words)), b[v] = Op::right(b[v]);
    FISHERLDA_UNROLL
    for (Index i = 0; i < kRows; ++i) {
      const Words factor = Words{} + a[i];
      FISHERLDA_UNROLL
      for (Index v = 0; v < kAtOnce<Op>; ++v)
        total[i][v] = Op::multiply_add(total[i][v], factor, b[v]);
    }
  }
  std::int32_t sums[kRows][kByteWidth];
  FISHERLDA_UNROLL
  for (Index i = 0; i < kRows; ++i) {
    FISHERLDA_UNROLL
    for (Index v = 0; v < kAtOnce<Op>; ++v) {
      const Words word = Op::sums(total[i][v]);
      std::memcpy(&sums[i][v * kWordLanes], &word, sizeof word);
    }
  }
  for (Index i = 0; i < kRows; ++i) {
    for (Index j = 0; j < kAtOnce<Op> * kWordLanes; ++j) c[i * c_row + j] += sums[i][j];
  }
}

template <class Op>
class ByteAccumulator {
 public:
  explicit ByteAccumulator(const Sample& sample)
      : products(zeros(round_up(sample.rows.width, kByteWidth),
                       round_up(sample.rows.width, kByteWidth))),
        sums(zeros(sample.classes, sample.rows.width)),
        sample_(sample),
        x_(sample.rows.bytes()),
        d_(sample.rows.width),
        panel_(Buffer<std::int32_t>::Zero(kByteDepth * products.cols())),
        words_(products.cols()) {}

  void add(Span rows) {
    for (Index first = rows.begin; first < rows.end; first += kMostRows) {
      small_sums_.setZero(sums.size());
      const Index end = std::min(first + kMostRows, rows.end);
      for (Index i = first; i < end; i += kByteDepth * Op::kRows) {
        checkpoint();
        multiply(pack({i, std::min(i + kByteDepth * Op::kRows, end)}));
      }
      sums.reshaped<Eigen::RowMajor>().array() += small_sums_.cast<double>();
    }
  }

  Matrix products, sums;  // of the signed values; the products' lower triangle

 private:
  Index pack(Span rows) {
    constexpr int kBits = 32 / Op::kRows;
    const Index depth = ceil_div(rows.size(), Op::kRows), d = d_;
    const std::uint8_t flip = x_.is_signed ? 0 : kHalf, largest = x_.largest;
    for (Index p = 0; p < depth; ++p) {
      std::uint32_t* __restrict const words = words_.data();
      words_.setZero();
      for (Index r = 0, i = rows.begin + p * Op::kRows; r < Op::kRows && i < rows.end; ++r, ++i) {
        const std::uint8_t* __restrict const row = x_.data + i * x_.row_step;
        std::int32_t* __restrict const sum = &small_sums_[sample_.label(i) * d];
        prefetch_run(row, 8 * x_.row_step, d);
        for (Index j = 0; j < d; ++j) {
          const std::int32_t value = std::int8_t(std::min(row[j], largest) ^ flip);
          sum[j] += value;
          words[j] |= (std::uint32_t(value) & ((1u << kBits) - 1)) << int(r * kBits);
        }
      }
      for (Index j = 0; j < d; j += kByteWidth)
        std::memcpy(&panel_[j * kByteDepth + p * kByteWidth], words + j, kByteWidth * 4);
    }
    return depth;
  }

  void multiply(Index depth) {
    for (Index first = 0; first < d_; first += 2 * kColumnBlock) {
      for (Index i = first; i < d_; i += kRows) {
        const std::int32_t* const a = &panel_[(i - i % kByteWidth) * kByteDepth + i % kByteWidth];
        for (Index j = first; j < std::min({first + 2 * kColumnBlock, i + kRows, d_});
             j += kByteWidth) {
          for (Index v = 0; v < kByteWidth; v += kAtOnce<Op> * kWordLanes)
            add_word_tile<Op>(a, &panel_[j * kByteDepth + v], depth, &products(i, j + v),
                              products.cols());
        }
      }
    }
  }

  const Sample& sample_;
  const ByteRows x_;
  const Index d_;
  Buffer<std::int32_t> panel_, small_sums_;
  Buffer<std::uint32_t> words_;
};

// Every sum is a whole number, or half of one, below 2^53. So the parts may be cut in any way.
template <class Op>
Moments exact_moments(const Sample& sample, const Matrix& shifts) {
  static_assert(kByteWidth % kRows == 0 && 2 * kColumnBlock % kByteWidth == 0);
  const Index n = sample.rows.count, d = sample.rows.width;
  const Index count = std::clamp<Index>(
      std::min(n / (4 * (d + sample.classes)), (1 << 26) / (d * d)), 1, thread_count());
  std::vector<std::optional<ByteAccumulator<Op>>> parts(count);
  parallel_for(count,
               [&](Index p) { parts[p].emplace(sample).add(piece(p, ceil_div(n, count), n)); });
  Matrix &products = parts[0]->products, &sums = parts[0]->sums;
  for (Index p = 1; p < count; ++p) products += parts[p]->products, sums += parts[p]->sums;
  if (Op::kExcess != 0)
    products.topRows(d).colwise() -=
        Eigen::VectorXd(Op::kExcess * sums.colwise().sum().transpose());

  // About shifts a, a class loses a't + t'a from its products, for t = sum - count a / 2.
  Moments m{Vector::Zero(sample.classes), zeros(sample.classes, shifts.cols()), {}};
  for (Index i = 0; i < n; ++i) ++m.counts[sample.label(i)];
  const Matrix a = shifts.leftCols(d).array() - (sample.rows.bytes().is_signed ? 0 : kHalf);
  const Matrix t = sums - m.counts.asDiagonal() * a / 2;
  m.sums.leftCols(d) = sums - m.counts.asDiagonal() * a;
  add_product_tn(products.topLeftCorner(d, d), a, t, -1);
  add_product_tn(products.topLeftCorner(d, d), t, a, -1);
  m.products.push_back(std::move(products));
  return m;
}

}  // namespace

bool plan_integer_products(const Sample& sample) {
  return sample.rows.bytes().data && !sample.weights && sample.rows.width >= kWordStrip &&
         chosen(Path::integer_products, sample.rows.count >= 4 * sample.classes);
}

Moments byte_moments(const Sample& sample, const Matrix& shifts) {
  note_taken(Path::integer_products);
#if defined(__AVX512F__) || defined(__aarch64__)
  if (has_byte_products()) return exact_moments<WordQuads>(sample, shifts);
#endif
  return exact_moments<WordPairs>(sample, shifts);
}

}  // namespace fisherlda
