// Chooses among the builds of the core, for the library and for Python. A file that includes this
// is compiled with no special flags.
#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace fisherlda {

// 0 for the baseline, 1 for AVX2 and 2 for AVX-512. It tests every feature that CMakeLists.txt
// enables for a variant, and that the operating system saves the registers.
inline int processor_level() {
#ifdef __x86_64__
  const auto all = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned a, b, c, d;
  if (!__get_cpuid(1, &a, &b, &c, &d) ||
      !all(c, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_XSAVE |
                  bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) {
    return 0;
  }
  unsigned saved;  // the registers that the system saves
  __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!all(saved, 0x06) || !__get_cpuid_count(7, 0, &a, &b, &c, &d) || !all(b, bit_AVX2)) return 0;
  const unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL;
  return all(saved, 0xE6) && all(b, avx512) ? 2 : 1;
#else
  return 0;
#endif
}

// The best of the variants in FISHERLDA_BUILT that the processor and the environment allow.
inline std::string choose_instruction_set() {
  const char* const names[] = {"baseline", "avx2", "avx512"};
  const char* const given = std::getenv("FISHERLDA_ISA");
  const std::string ceiling = given && *given ? given : "avx512", built = FISHERLDA_BUILT;
  int most = ceiling == "neon" ? 0 : -1;
  for (int level = 0; level < 3; ++level) {
    if (ceiling == names[level]) most = level;
  }
  if (most < 0)
    throw std::runtime_error("FISHERLDA_ISA must be baseline, avx2 or avx512; got '" + ceiling +
                             "'.");
  if (built == "neon") return built;
  if (processor_level() < most) most = processor_level();
  for (int level = most; level >= 0; --level) {
    if (built.find(names[level]) != built.npos) return names[level];
  }
  throw std::runtime_error("This build of fisherlda has only " + built +
                           ", and the processor and FISHERLDA_ISA allow at most " + names[most] +
                           ".");
}

}  // namespace fisherlda
