// Vectors of the width that this build targets. They are Eigen's packets, which GCC and Clang let
// us add, multiply and compare with ordinary operators.
#pragma once

#include <cstring>
#include <type_traits>

#include "core/machine/types.hpp"

#define FISHERLDA_UNROLL _Pragma("GCC unroll 16")

namespace fisherlda::simd {

template <class T>
using Vec = typename eigen::packet_traits<T>::type;

template <class T>
constexpr Index kLanes = eigen::packet_traits<T>::size;

// Short for the lanes of the usual vector, in index arithmetic.
constexpr Index kW = kLanes<double>;

// Whether the instruction set has 32 vector registers, and not 16.
#if defined(__AVX512F__) || defined(__aarch64__)
constexpr bool kHas32Registers = true;
#else
constexpr bool kHas32Registers = false;
#endif

// As many floats as a Vec<double> has lanes.
using HalfVec = float __attribute__((vector_size(sizeof(Vec<double>) / 2)));

constexpr Index padded(Index n) { return round_up(n, kLanes<double>); }

template <class V>
FISHERLDA_INLINE V fma(V a, V b, V c) {
  return eigen::pmadd(a, b, c);
}

template <class V>
FISHERLDA_INLINE V max(V a, V b) {
  return a > b ? a : b;
}

template <class V>
FISHERLDA_INLINE V min(V a, V b) {
  return a < b ? a : b;
}

template <class V>
FISHERLDA_INLINE V abs(V a) {
  return eigen::pabs(a);
}

template <class V>
FISHERLDA_INLINE auto sum(V a) {
  return eigen::predux(a);
}

template <class V>
FISHERLDA_INLINE auto highest(V a) {
  return eigen::predux_max(a);
}

template <class V>
FISHERLDA_INLINE V sqrt(V a) {
  return eigen::psqrt(a);
}

template <class V>
FISHERLDA_INLINE V exp(V a) {
  return eigen::pexp(a);
}
template <class V>
FISHERLDA_INLINE V log(V a) {
  return eigen::plog(a);
}

// Keeps a vector that has been loaded in a register, where a compiler might load it for each use.
template <class V>
FISHERLDA_INLINE V in_register(V a) {
#ifdef __x86_64__
  asm("" : "+v"(a));
#endif
  return a;
}

// Whether a is above b in any lane.
template <class V>
FISHERLDA_INLINE bool any_above(V a, V b) {
  return eigen::predux_any(eigen::pcmp_lt(b, a));
}

// Whether it is at least b in any.
template <class V>
FISHERLDA_INLINE bool any_reach(V a, V b) {
  return eigen::predux_any(eigen::pcmp_le(b, a));
}

// A bit for each lane in which a equals b, from the lowest.
FISHERLDA_INLINE unsigned equal_lanes(Vec<double> a, Vec<double> b) {
#if defined(__AVX512F__)
  return _mm512_cmp_pd_mask(a, b, _CMP_EQ_OQ);
#elif defined(__AVX2__)
  return unsigned(_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_EQ_OQ)));
#else
  return unsigned(a[0] == b[0]) | unsigned(a[1] == b[1]) << 1;
#endif
}

template <class T>
FISHERLDA_INLINE Vec<T> broadcast(T value) {
  return eigen::pset1<Vec<T>>(value);
}

FISHERLDA_INLINE Vec<double> widen(HalfVec v) {
#if defined(__AVX512F__)
  return _mm512_cvtps_pd(v);
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(v);
#elif defined(__aarch64__)
  return vcvt_f64_f32(float32x2_t(v));
#else
  return Vec<double>{v[0], v[1]};
#endif
}

FISHERLDA_INLINE Vec<float> narrow(Vec<double> low, Vec<double> high) {
  return eigen::pcast<Vec<double>, Vec<float>>(low, high);
}

// Rounds each lane, whose size must be below 2^51. Adding 1.5 * 2^52 leaves no bits for a fraction.
FISHERLDA_INLINE Vec<double> nearest_integers(Vec<double> v) { return (v + 0x1.8p52) - 0x1.8p52; }

// As many 32-bit integers as a Vec<float> has lanes.
using Words = std::int32_t __attribute__((vector_size(sizeof(Vec<float>))));

// Each word of a and of b is two 16-bit integers. Adds two of their products to each word of
// `total`: on x86-64 that word's own, and on ARM whichever are quickest.
FISHERLDA_INLINE Words add_pair_products(Words total, Words a, Words b) {
#if defined(__AVX512F__)
  return total + Words(_mm512_madd_epi16(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return total + Words(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#elif defined(__x86_64__)
  return total + Words(_mm_madd_epi16(__m128i(a), __m128i(b)));
#else
  const auto x = int16x8_t(a), y = int16x8_t(b);
  return Words(vmlal_high_s16(vmlal_s16(int32x4_t(total), vget_low_s16(x), vget_low_s16(y)), x, y));
#endif
}

// Converts eight float16 numbers, where the processor can.
#if defined(__F16C__) || defined(__aarch64__)
#define FISHERLDA_CONVERTS_FLOAT16
FISHERLDA_INLINE void widen_float16(const char* from, double* to) {
#ifdef __aarch64__
  const auto halves = vreinterpretq_f16_u8(vld1q_u8(reinterpret_cast<const std::uint8_t*>(from)));
  for (const float32x4_t v : {vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves)}) {
    vst1q_f64(to, vcvt_f64_f32(vget_low_f32(v)));
    vst1q_f64(to + 2, vcvt_high_f64_f32(v));
    to += 4;
  }
#else
  HalfVec floats[8 / kW];
  const __m256 all = _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
  std::memcpy(floats, &all, sizeof all);
  for (Index v = 0; v < 8 / kW; ++v) eigen::pstoreu(to + v * kW, widen(floats[v]));
#endif
}
#endif

// A vector of T from memory that holds T, or float where T is double.
template <class T, class In>
FISHERLDA_INLINE Vec<T> load_as(const In* from) {
  if constexpr (std::is_same_v<T, In>) {
    return eigen::ploadu<Vec<T>>(from);
  } else {
    HalfVec v;
    std::memcpy(&v, from, sizeof v);
    return widen(v);
  }
}

template <class T>
FISHERLDA_INLINE Vec<T> load(const T* from) {
  return load_as<T>(from);
}

// The same for the first `count` lanes. The others are zero, and their memory is not touched.
template <class T, class In>
FISHERLDA_INLINE Vec<T> load_first(const In* from, Index count) {
#if defined(__AVX512F__)
  const auto mask = static_cast<__mmask16>((1u << count) - 1);
  if constexpr (std::is_same_v<In, double>) {
    return _mm512_maskz_loadu_pd(static_cast<__mmask8>(mask), from);
  } else if constexpr (std::is_same_v<T, float>) {
    return _mm512_maskz_loadu_ps(mask, from);
  } else {
    return widen(_mm256_maskz_loadu_ps(static_cast<__mmask8>(mask), from));
  }
#elif defined(__AVX2__)
  const int n = static_cast<int>(count);
  if constexpr (std::is_same_v<In, double>) {
    return _mm256_maskload_pd(
        from, _mm256_cmpgt_epi64(_mm256_set1_epi64x(n), _mm256_setr_epi64x(0, 1, 2, 3)));
  } else if constexpr (std::is_same_v<T, float>) {
    return _mm256_maskload_ps(
        from, _mm256_cmpgt_epi32(_mm256_set1_epi32(n), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)));
  } else {
    return widen(
        _mm_maskload_ps(from, _mm_cmpgt_epi32(_mm_set1_epi32(n), _mm_setr_epi32(0, 1, 2, 3))));
  }
#else
  Vec<T> v{};
  FISHERLDA_UNROLL
  for (int i = 0; i < kLanes<T>; ++i) v[i] = i < count ? from[i] : 0;
  return v;
#endif
}

// Stores a vector in memory of its own type, or a Vec<double> as floats.
template <class Out, class V>
FISHERLDA_INLINE void store(Out* to, V v) {
  if constexpr (sizeof(v[0]) == sizeof(Out)) {
    eigen::pstoreu(to, v);
  } else {
    const HalfVec floats = __builtin_convertvector(v, HalfVec);
    std::memcpy(to, &floats, sizeof floats);
  }
}

// Cell (i, j) of a matrix whose cells are vectors: the kW numbers from m(i, j kW) on.
FISHERLDA_INLINE Vec<double> cell(const Matrix& m, Index i, Index j = 0) {
  return load(&m.coeffRef(i, j * kW));
}
FISHERLDA_INLINE void set_cell(Matrix& m, Index i, Index j, Vec<double> value) {
  store(&m(i, j * kW), value);
}

// A square of vectors, `packet[i]`, that can be transposed in registers.
template <class T>
using Square = eigen::PacketBlock<Vec<T>, kLanes<T>>;

template <class Block>
FISHERLDA_INLINE void transpose(Block& square) {
  eigen::ptranspose(square);
}

}  // namespace fisherlda::simd
