#include "core/machine/checksum.hpp"

#include <cstring>

namespace fisherlda {
namespace {

constexpr int kBytesAtOnce = 16;

// remainders[i][b] is that of the byte b followed by i zero bytes.
struct RemainderTables {
  constexpr RemainderTables() {
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t r = byte;
      for (int i = 0; i < kBytesAtOnce; ++i) {
        for (int bit = 0; bit < 8; ++bit) r = (r >> 1) ^ (r & 1 ? 0xEDB88320u : 0);
        remainders[i][byte] = r;
      }
    }
  }
  std::uint32_t remainders[kBytesAtOnce][256] = {};
};
constexpr RemainderTables kTables;

}  // namespace

std::uint32_t checksum(const void* bytes, std::size_t size, std::uint32_t before) {
  const auto* at = static_cast<const unsigned char*>(bytes);
  std::uint32_t crc = ~before;
  for (; size >= kBytesAtOnce; size -= kBytesAtOnce, at += kBytesAtOnce) {
    // Only the first four bytes wait for the sum so far, so they come last.
    std::uint32_t sum = 0, first;
    for (int i = 4; i < kBytesAtOnce; ++i) sum ^= kTables.remainders[kBytesAtOnce - 1 - i][at[i]];
    std::memcpy(&first, at, sizeof first);
    first ^= crc;
    for (int i = 0; i < 4; ++i)
      sum ^= kTables.remainders[kBytesAtOnce - 1 - i][first >> 8 * i & 0xFF];
    crc = sum;
  }
  for (; size > 0; --size) crc = (crc >> 8) ^ kTables.remainders[0][(crc ^ *at++) & 0xFF];
  return ~crc;
}

}  // namespace fisherlda
