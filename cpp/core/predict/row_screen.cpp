#include "core/predict/row_screen.hpp"

#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

using namespace simd;
constexpr Index kF = kLanes<float>;
using Words = std::int32_t __attribute__((vector_size(sizeof(Vec<float>))));

// Smaller weights stay in the nearest caches, where reading them is not the cost.
constexpr Index kLeastWeights = 1 << 15, kLeastClasses = 16;
constexpr double kLargestInteger = 32766, kWord = 65536;

}  // namespace

bool RowScreen::pays(const Functions<double>& f) {
  return f.group == 0 && f.count >= kLeastClasses && f.width >= 4 * kF &&
         f.linear.weights.size() >= kLeastWeights;
}

// A word's low half is one weight. The whole word, over 2^16, is the other, to within half a step.
std::optional<RowScreen> RowScreen::of(const Functions<double>& f) {
  RowScreen s;
  s.words_ = round_up(f.width, 2 * kF) / 2;
  s.column_scales_ = Vector::Zero(f.centre.size());
  for (Index k = 0; k < f.count; ++k)
    s.column_scales_ = s.column_scales_.cwiseMax(f.linear.weights.row(k).cwiseAbs());
  const Vector units = (s.column_scales_.array() > 0).select(s.column_scales_.cwiseInverse(), 0.0);
  if (!units.allFinite()) return std::nullopt;
  s.steps_.resize(f.count);
  s.packed_.resize(f.count * s.words_);
  parallel_rows(f.count, 8 * f.width, [&](Span classes) {
    Vector w = Vector::Zero(2 * s.words_);
    for (Index k = classes.begin; k < classes.end; ++k) {
      w.head(units.size()) = f.linear.weights.row(k).cwiseProduct(units);
      s.steps_[k] = std::max(w.cwiseAbs().maxCoeff(), kEpsilon) / kLargestInteger;
      w /= s.steps_[k];
      for (Index j = 0; j < s.words_; ++j) {
        const std::int64_t low = std::uint16_t(std::lrint(w[j]));
        const std::int64_t high = std::lrint(w[s.words_ + j] - double(low) / kWord);
        s.packed_[k * s.words_ + j] = std::int32_t(high * 65536 + low);
      }
    }
  });
  return s;
}

template <int Count>
FISHERLDA_INLINE void RowScreen::estimate(const float* x, Index first, double* scores) const {
  using Bits = std::uint32_t __attribute__((vector_size(sizeof(Words))));
  const std::int32_t* const rows = packed_.data() + first * words_;
  Vec<float> lows[Count] = {}, highs[Count] = {};
  for (Index j = 0; j < words_; j += kF) {
    const Vec<float> a = load(x + j), b = load(x + words_ + j);
    FISHERLDA_UNROLL
    for (int r = 0; r < Count; ++r) {
      Words word;
      std::memcpy(&word, rows + r * words_ + j, sizeof word);
      lows[r] = simd::fma(
          a, Vec<float>(__builtin_convertvector(Words(Bits(word) << 16), Vec<float>)), lows[r]);
      highs[r] = simd::fma(b, Vec<float>(__builtin_convertvector(word, Vec<float>)), highs[r]);
    }
  }
  FISHERLDA_UNROLL
  for (int r = 0; r < Count; ++r) scores[first + r] = sum(lows[r] + highs[r]);
}

Index RowScreen::classify(const Functions<double>& f, const double* u, double* scores) const {
  const Index size = f.centre.size(), count = f.count;
  const auto scaled = Eigen::Map<const Vector>(u, size).cwiseProduct(column_scales_);
  const double length = scaled.cwiseAbs().sum();
  if (!std::isfinite(length)) return -1;
  float* const x = new (scores + padded(count)) float[2 * words_]();
  if (length > std::numeric_limits<double>::min())
    Eigen::Map<VectorOf<float>>(x, size) = (scaled * (1 / length)).cast<float>();

  Index k = 0;
  for (; k + 4 <= count; k += 4) estimate<4>(x, k, scores);
  for (; k < count; ++k) estimate<1>(x, k, scores);

  // Each weight is within half a step, and float32 adds a rounding for each term of a lane's sum.
  const double slack = length * (0.5 + kLargestInteger * kSingleEpsilon * double(words_ / kF + 10));
  Eigen::Map<Vector> estimates(scores, count);
  estimates = (length / kWord) * estimates.cwiseProduct(steps_) + f.linear.constants;
  const double surely = (estimates - slack * steps_).maxCoeff();
  Index best = -1;
  double top = -kInfinity;
  for (k = 0; k < count; ++k) {
    if (scores[k] + slack * steps_[k] < surely) continue;
    double exact;
    dots<1>(u, f.linear.weights.row(k).data(), size, size, &exact);
    if (!std::isfinite(exact)) return -1;
    if ((exact += f.linear.constants[k]) > top) top = exact, best = k;
  }
  return best;
}

}  // namespace fisherlda
