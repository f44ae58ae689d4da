// Allocation of large matrices, behind a check that they can fit.
#pragma once

#include "core/machine/errors.hpp"

namespace fisherlda {

void set_memory_limit(double bytes);

// Throws TooLarge unless `copies` float64 matrices of this shape fit in the machine's memory.
void require_memory(double copies, Index rows, Index cols, const char* what, const char* remedy);

// The same for work on d x d matrices.
void require_square_memory(double copies, Index d);

Matrix uninitialized(Index rows, Index cols);
Matrix zeros(Index rows, Index cols);
Matrix copied(MatrixIn m);  // on all the threads

// While one lives, the matrices that this thread frees are kept for the next ones of their size.
// A loop over small fits then stops calling the allocator, and keeps its pages warm.
class MemoryReuse {
 public:
  MemoryReuse();
  ~MemoryReuse();
  MemoryReuse(const MemoryReuse&) = delete;

  double* take(std::size_t count);                // null if there is none
  bool keep(double* numbers, std::size_t count);  // false if there is no room

 private:
  // Matrices of one size, each of which starts with the address of the next.
  struct Spares {
    double* first;
    std::size_t count;
  };
  static constexpr std::size_t kWays = 4, kBins = 64;
  static constexpr std::size_t kMostNumbers = 1 << 21;
  Spares* bin(std::size_t count) { return spares_[count * 0x9E3779B97F4A7C15u >> 58]; }
  static double* pop(Spares& list);

  Spares spares_[kBins][kWays] = {};
  std::size_t held_ = 0;
  MemoryReuse* const outer_;
};

template <class T>
using Buffer = Eigen::Array<T, Eigen::Dynamic, 1>;

}  // namespace fisherlda
