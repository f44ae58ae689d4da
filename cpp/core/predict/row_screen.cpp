#include "core/predict/row_screen.hpp"

#include "core/algebra/linalg.hpp"
#include "core/machine/plans.hpp"
#include "core/predict/job.hpp"

namespace fisherlda {
namespace {

using namespace simd;
using Shorts = std::uint16_t __attribute__((vector_size(sizeof(Words))));
constexpr Index kShorts = 2 * kLanes<float>;

// Smaller weights stay in the nearest caches, where reading them is not the cost.
constexpr Index kLeastWeights = 1 << 15, kLeastClasses = 16;
// So many are multiplied at once, and so many read in order whichever way the whole is read.
constexpr Index kClassesAtOnce = 4, kClassesInOrder = 32;

// A 16-bit integer p holds two weights, p and p << 8. The low byte is part of the first one's
// value, which rounding allows for.
constexpr double kLargestWeight = 127 * 256;

// With a row's integers this small, a word holds the sum over so many vectors of pairs.
constexpr double kLargestValue = 682;
constexpr Index kRun = 24;
static_assert(4 * kRun * kLargestValue * 0x1p15 < 0x1p31);

template <class V>
FISHERLDA_INLINE V load_shorts(const std::int16_t* from) {
  V v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

}  // namespace

Index RowScreen::WeightBytes::place_of(Index k, Index pair) const {
  return k / together * together * pairs + (pair / kShorts * together + k % together) * kShorts +
         pair % kShorts;
}

void RowScreen::WeightBytes::take(Index k, Vector& w) {
  const double step = steps[k] = std::max(w.cwiseAbs().maxCoeff(), kEpsilon) / kLargestWeight;
  const double per_step = 1 / step;
  for (Index j = 0; j < pairs; j += kW) {
    const Vec<double> a = load(&w[j]), b = load(&w[pairs + j]);
    const Vec<double> second = nearest_integers(b * (per_step / 256));
    const Vec<double> low = second < 0 ? second + 256 : second;  // its byte, without a sign
    const Vec<double> pair = 256 * nearest_integers((a * per_step - low) / 256) + low;
    for (Index i = 0; i < kW; ++i) packed[place_of(k, j) + i] = std::int16_t(pair[i]);
    store(&w[j], a - step * pair);
    store(&w[pairs + j], b - step * 256 * second);
  }
  left[k] = w.norm();
}

template <int Count>
FISHERLDA_INLINE void RowScreen::WeightBytes::multiply(const std::int16_t* x, Index first,
                                                       double* products) const {
  const std::int16_t* const rows = packed.data() + first * pairs;
  Vec<float> totals[Count] = {};
  for (Index j = 0; j < pairs;) {
    Words sums[Count] = {};
    for (const Index end = std::min(j + kRun * kShorts, pairs); j < end; j += kShorts) {
      const auto left_half = load_shorts<Words>(x + j),
                 right_half = load_shorts<Words>(x + pairs + j);
      FISHERLDA_UNROLL
      for (int r = 0; r < Count; ++r) {
        const auto pair = in_register(load_shorts<Shorts>(rows + j * Count + r * kShorts));
        sums[r] = add_pair_products(sums[r], Words(pair), left_half);
        sums[r] = add_pair_products(sums[r], Words(pair << 8), right_half);
      }
    }
    FISHERLDA_UNROLL
    for (int r = 0; r < Count; ++r) totals[r] += __builtin_convertvector(sums[r], Vec<float>);
  }
  FISHERLDA_UNROLL
  for (int r = 0; r < Count; ++r) products[r] = sum(totals[r]);
}

bool plan_row_screen(const Functions<double>& f) {
  return f.forms.group == 0 && f.width >= 2 * kShorts &&
         chosen(Path::row_screen,
                f.count >= kLeastClasses && f.linear.weights.size() >= kLeastWeights);
}

std::optional<RowScreen> RowScreen::of(const Functions<double>& f) {
  RowScreen s;
  s.column_scales_ = largest_weights(f);
  const Vector inverse_scales = inverses_or_zero(s.column_scales_);
  if (!inverse_scales.allFinite()) return std::nullopt;
  const Index pairs = round_up(inverse_scales.size(), 2 * kShorts) / 2;
  const auto bytes = [&](Index together) -> WeightBytes {
    return {pairs, together, Buffer<std::int16_t>::Zero(round_up(f.count, together) * pairs),
            Vector(f.count), Vector(f.count)};
  };
  s.high_bytes_ = bytes(kClassesAtOnce);
  s.low_bytes_ = bytes(1);
  s.lengths_.resize(f.count);
  parallel_rows(f.count, 8 * f.width, [&](Span classes) {
    Vector w(2 * pairs);
    for (Index k = classes.begin; k < classes.end; ++k) {
      w.setZero().head(inverse_scales.size()) =
          f.linear.weights.row(k).cwiseProduct(inverse_scales);
      const double length = w.norm();
      s.high_bytes_.take(k, w);
      s.low_bytes_.take(k, w);
      s.lengths_[k] = length + 2 * s.high_bytes_.left[k] + s.low_bytes_.left[k];
    }
  });
  return s;
}

Index RowScreen::classify(const Functions<double>& f, const double* u, double* scores) const {
  note_taken(Path::row_screen);
  const Index size = f.centre.size(), count = f.count;
  Index best = -1;
  double top = -kInfinity;
  const auto score_exactly = [&](Index k) {
    const Label chosen = Label(k);
    multiply_chosen(f.linear.weights, &chosen, 1, u, scores);
    const double exact = scores[k], score = exact + f.linear.constants[k];
    if (score > top || (score == top && k < best)) {
      top = score;
      best = k;
    }
    return std::isfinite(exact);
  };

  // The row in steps of `unit`. One whose squares are out of range is scored exactly.
  const auto scaled = Eigen::Map<const Vector>(u, size).cwiseProduct(column_scales_).array();
  const double length = scaled.matrix().norm();
  if (!(length > 1e-100 && length < 1e100)) {
    for (Index k = 0; k < count; ++k) {
      if (!score_exactly(k)) return -1;
    }
    return best;
  }
  const double unit = scaled.abs().maxCoeff() / kLargestValue;
  const auto rounded = (scaled * (1 / unit)).rint();
  std::int16_t* const x =
      new (scores + round_up(count, kClassesAtOnce)) std::int16_t[2 * high_bytes_.pairs]();
  Eigen::Map<VectorOf<std::int16_t>>(x, size) = rounded.cast<std::int16_t>();

  share_weights(ceil_div(count, kClassesInOrder), kClassesInOrder * size / 2, [&](Index block) {
    const Span classes = piece(block, kClassesInOrder, count);
    for (Index k = classes.begin; k < classes.end; k += kClassesAtOnce)
      high_bytes_.multiply<kClassesAtOnce>(x, k, scores + k);
  });

  // By Cauchy and Schwarz, what the weights lack costs no more than its length times the row's, and
  // what the row lost no more than its length times the weights'. So do float32's roundings.
  const double lost = (scaled - unit * rounded).matrix().norm() +
                      2 * length * kSingleEpsilon * double(size / (kRun * kShorts) + 10);
  Eigen::Map<Vector> highest(scores, count);
  highest = unit * highest.cwiseProduct(high_bytes_.steps) + f.linear.constants +
            length * high_bytes_.left + lost * lengths_;
  const Index likeliest = std::find(scores, scores + count - 1, highest.maxCoeff()) - scores;
  if (!score_exactly(likeliest)) return -1;
  for (Index k = 0; k < count; ++k) {
    if (highest[k] < top || k == likeliest) continue;
    double rest;
    low_bytes_.multiply<1>(x, k, &rest);
    if (highest[k] + unit * rest * low_bytes_.steps[k] -
            length * (high_bytes_.left[k] - low_bytes_.left[k]) <
        top)
      continue;
    if (!score_exactly(k)) return -1;
  }
  return best;
}

}  // namespace fisherlda
