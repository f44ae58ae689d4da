#pragma once

#include <cstdint>

namespace fisherlda {

// SplitMix64's finaliser: every bit of the result depends on every bit of x.
constexpr std::uint64_t scrambled(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9u;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBu;
  return x ^ (x >> 31);
}

}  // namespace fisherlda
