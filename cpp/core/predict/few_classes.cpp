#include "core/predict/few_classes.hpp"

#include "core/machine/plans.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {
namespace {

using namespace simd;

template <Index Count, class In>
Index classify_in_registers(const Functions<double>& f, const In* x, double* out) {
  note_taken(Path::few_classes);
  constexpr Index kGroups = ceil_div(Count, kW);
  const Index width = f.width, step = f.centre.size();
  const double *const centre = f.centre.data(), *const weights = f.linear.weights.data();

  // Each class has a vector of partial sums. An initialiser would clear them through memory.
  Vec<double> partial[Count];
  FISHERLDA_UNROLL
  for (Index k = 0; k < Count; ++k) partial[k] = Vec<double>{};
  const auto add = [&](Vec<double> cells, Index j) {
    const Vec<double> u = cells - load(centre + j);
    FISHERLDA_UNROLL
    for (Index k = 0; k < Count; ++k)
      partial[k] = simd::fma(u, load(weights + k * step + j), partial[k]);
  };
  Index j = 0;
  for (; j + kW <= width; j += kW) add(load_as<double>(x + j), j);
  if (j < width) add(load_first<double>(x + j, width - j), j);

  Vec<double> scores[kGroups], top = broadcast(-kInfinity), zero_if_finite = {};
  FISHERLDA_UNROLL
  for (Index g = 0; g < kGroups; ++g) {
    Square<double> square;
    auto& terms = square.packet;
    FISHERLDA_UNROLL
    for (Index i = 0; i < kW; ++i) terms[i] = partial[std::min(g * kW + i, Count - 1)];
    transpose(square);
    FISHERLDA_UNROLL
    for (Index half = kW / 2; half > 0; half /= 2) {
      FISHERLDA_UNROLL
      for (Index i = 0; i < half; ++i) terms[i] += terms[i + half];
    }
    zero_if_finite = simd::fma(terms[0], Vec<double>{}, zero_if_finite);
    Vec<double> constants = broadcast(-kInfinity);
    FISHERLDA_UNROLL
    for (Index i = 0; i < kW; ++i) {
      if (g * kW + i < Count) constants[i] = f.linear.constants[g * kW + i];
    }
    scores[g] = terms[0] + constants;
    if (out) store(out + g * kW, scores[g]);
    top = max(top, scores[g]);
  }
  if (equal_lanes(zero_if_finite, Vec<double>{}) != (1u << kW) - 1) return -1;

  top = broadcast(highest(top));
  unsigned winners = 0;
  FISHERLDA_UNROLL
  for (Index g = 0; g < kGroups; ++g) winners |= equal_lanes(scores[g], top) << (g * kW);
  return __builtin_ctz(winners);
}

template <class In, Index Most = kMostInRegisters>
FewClassesKernel<In> kernel_for(Index count) {
  if constexpr (Most < 2) {
    return nullptr;
  } else {
    return count == Most ? classify_in_registers<Most, In> : kernel_for<In, Most - 1>(count);
  }
}

}  // namespace

template <class In>
FewClassesKernel<In> plan_few_classes(const Program& p) {
  const bool is_plain = !p.expansion && !p.reduction && !p.costs && p.scores.forms.groups() == 0;
  return is_plain && chosen(Path::few_classes) ? kernel_for<In>(p.scores.count) : nullptr;
}

template FewClassesKernel<float> plan_few_classes(const Program&);
template FewClassesKernel<double> plan_few_classes(const Program&);

}  // namespace fisherlda
