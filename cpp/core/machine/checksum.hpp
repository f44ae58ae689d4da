// The CRC-32 of zlib.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fisherlda {

// `before` is the checksum of any earlier bytes.
std::uint32_t checksum(const void* bytes, std::size_t size, std::uint32_t before = 0);

}  // namespace fisherlda
