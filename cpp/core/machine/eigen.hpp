// Eigen, and the one place that goes beyond its public interface. That offers neither of these:
//
// - Packets. The kernels need exp, log and transposes of vectors in registers on every instruction
//   set. Eigen has them, tested, and the same ones that its own expressions use.
// - An allocator. Loops over small fits would spend much of their time in malloc, and large
//   matrices fill faster from huge pages.
//
// Eigen's version is pinned, and no header that a user includes sees this file.
#pragma once

#include <Eigen/Core>

namespace fisherlda {

// Aligned to EIGEN_MAX_ALIGN_BYTES. See memory.hpp.
double* allocate_numbers(std::size_t count);
void release_numbers(double* numbers, std::size_t count) noexcept;

namespace eigen {
using Eigen::internal::aligned_free;
using Eigen::internal::aligned_malloc;
using Eigen::internal::check_size_for_overflow;
using Eigen::internal::pabs;
using Eigen::internal::packet_traits;
using Eigen::internal::PacketBlock;
using Eigen::internal::pcast;
using Eigen::internal::pcmp_le;
using Eigen::internal::pcmp_lt;
using Eigen::internal::pexp;
using Eigen::internal::ploadu;
using Eigen::internal::plog;
using Eigen::internal::pmadd;
using Eigen::internal::predux;
using Eigen::internal::predux_any;
using Eigen::internal::predux_max;
using Eigen::internal::pset1;
using Eigen::internal::psqrt;
using Eigen::internal::pstoreu;
using Eigen::internal::ptranspose;
}  // namespace eigen

}  // namespace fisherlda

// Every matrix of doubles takes its memory through these two.
template <>
inline double* Eigen::internal::conditional_aligned_new_auto<double, true>(std::size_t size) {
  return size ? fisherlda::allocate_numbers(size) : nullptr;
}
template <>
inline void Eigen::internal::conditional_aligned_delete_auto<double, true>(double* ptr,
                                                                           std::size_t size) {
  if (ptr) fisherlda::release_numbers(ptr, size);
}
