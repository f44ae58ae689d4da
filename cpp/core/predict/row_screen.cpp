#include "core/predict/row_screen.hpp"

#include "core/machine/parallel.hpp"

namespace fisherlda {
namespace {

using namespace simd;
constexpr Index kF = kLanes<float>;
using Words = std::int32_t __attribute__((vector_size(sizeof(Vec<float>))));

// Smaller weights stay in the nearest caches, where reading them is not the cost.
constexpr Index kLeastWeights = 1 << 15, kLeastClasses = 16;
constexpr int kTogether = kF == 16 ? 4 : 2;

// A word w holds three weights: w, w << 11 and w << 22, each as a share of 2^31. The lower fields
// are part of the higher ones' values, which rounding allows for.
constexpr int kShifts[] = {0, 11, 22};
constexpr double kWord = 0x1p31, kLargestShare = 1 - 0x1p-8;

}  // namespace

bool RowScreen::pays(const Functions<double>& f) {
  return f.group == 0 && f.count >= kLeastClasses && f.width >= 4 * kF &&
         f.linear.weights.size() >= kLeastWeights;
}

std::optional<RowScreen> RowScreen::of(const Functions<double>& f) {
  RowScreen s;
  s.words_ = round_up(f.centre.size(), 3 * kF) / 3;
  s.column_scales_ = Vector::Zero(f.centre.size());
  for (Index k = 0; k < f.count; ++k)
    s.column_scales_ = s.column_scales_.cwiseMax(f.linear.weights.row(k).cwiseAbs());
  const Vector units = (s.column_scales_.array() > 0).select(s.column_scales_.cwiseInverse(), 0.0);
  if (!units.allFinite()) return std::nullopt;
  s.steps_ = s.errors_ = Vector(f.count);
  s.packed_.resize(f.count * s.words_);
  parallel_rows(f.count, 8 * f.width, [&](Span classes) {
    Vector w = Vector::Zero(3 * s.words_);
    for (Index k = classes.begin; k < classes.end; ++k) {
      w.head(units.size()) = f.linear.weights.row(k).cwiseProduct(units);
      const double step = s.steps_[k] =
          std::max(w.cwiseAbs().maxCoeff(), kEpsilon) / (kLargestShare * kWord);
      double lost = 0;
      for (Index j = 0; j < s.words_; ++j) {
        std::uint32_t word = 0;
        for (int field = 2; field >= 0; --field) {
          const int below = field == 2 ? 0 : 32 - kShifts[field + 1];
          const double wanted = w[field * s.words_ + j] / step,
                       lower = double(word << kShifts[field]);
          word |= (std::uint32_t(std::lrint(std::ldexp(wanted - lower, -below - kShifts[field])))
                   << below) &
                  (~0u >> kShifts[field]);
          lost += std::pow(wanted - double(std::int32_t(word << kShifts[field])), 2);
        }
        s.packed_[k * s.words_ + j] = std::int32_t(word);
      }
      // float32 adds a rounding for each term of a lane's sum.
      s.errors_[k] =
          step * std::sqrt(lost) + w.norm() * kSingleEpsilon * double(s.words_ / kF + 10);
    }
  });
  return s;
}

template <int Count>
FISHERLDA_INLINE void RowScreen::estimate(const float* x, Index first, double* scores) const {
  using Bits = std::uint32_t __attribute__((vector_size(sizeof(Words))));
  const std::int32_t* const rows = packed_.data() + first * words_;
  Vec<float> totals[Count][3] = {};
  for (Index j = 0; j < words_; j += kF) {
    FISHERLDA_UNROLL
    for (int r = 0; r < Count; ++r) {
      Bits word;
      std::memcpy(&word, rows + r * words_ + j, sizeof word);
      FISHERLDA_UNROLL
      for (int field = 0; field < 3; ++field) {
        const Vec<float> weights =
            __builtin_convertvector(Words(word << kShifts[field]), Vec<float>);
        totals[r][field] = simd::fma(load(x + field * words_ + j), weights, totals[r][field]);
      }
    }
  }
  FISHERLDA_UNROLL
  for (int r = 0; r < Count; ++r)
    scores[first + r] = sum(totals[r][0] + totals[r][1] + totals[r][2]);
}

Index RowScreen::classify(const Functions<double>& f, const double* u, double* scores) const {
  const Index size = f.centre.size(), count = f.count;
  const auto scaled = Eigen::Map<const Vector>(u, size).cwiseProduct(column_scales_);
  // Too long a row to square is scored exactly for every class. Too short a one changes no score.
  const double length = scaled.norm();
  float* const x = new (scores + padded(count)) float[3 * words_]();
  if (length > 0) Eigen::Map<VectorOf<float>>(x, size) = (scaled * (1 / length)).cast<float>();

  double& backwards = scores[padded(count) + size + kSlack - 1];
  backwards = 1 - backwards;
  const Index whole = count / kTogether * kTogether;
  for (Index k = 0; k < whole; k += kTogether)
    estimate<kTogether>(x, backwards != 0 ? whole - kTogether - k : k, scores);
  for (Index k = whole; k < count; ++k) estimate<1>(x, k, scores);

  // By Cauchy and Schwarz, an estimate is off by no more than the two lengths' product.
  Eigen::Map<Vector> estimates(scores, count);
  estimates = length * estimates.cwiseProduct(steps_) + f.linear.constants;
  const double surely = (estimates - length * errors_).maxCoeff();
  Index best = -1;
  double top = -kInfinity;
  for (Index k = 0; k < count; ++k) {
    if (scores[k] + length * errors_[k] < surely) continue;
    double exact;
    dots<1>(u, f.linear.weights.row(k).data(), size, size, &exact);
    if (!std::isfinite(exact)) return -1;
    if ((exact += f.linear.constants[k]) > top) top = exact, best = k;
  }
  return best;
}

}  // namespace fisherlda
