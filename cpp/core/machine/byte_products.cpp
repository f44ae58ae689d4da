#include "core/machine/byte_products.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

namespace fisherlda {

bool has_byte_products() {
#if defined(__x86_64__)
  // Once, as in a virtual machine CPUID takes microseconds.
  static const bool has_vnni = [] {
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (c & bit_AVX512VNNI);
  }();
  return has_vnni;
#elif defined(__linux__)
  constexpr unsigned long kDotProducts = 1 << 20;  // HWCAP_ASIMDDP, which old headers lack
  return getauxval(AT_HWCAP) & kDotProducts;
#elif defined(__APPLE__)
  return true;
#else
  return false;
#endif
}

}  // namespace fisherlda
