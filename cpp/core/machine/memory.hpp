// Allocation of large matrices, behind a check that they can fit.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

struct TooLarge : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void set_memory_limit(double bytes);

// Throws TooLarge unless `copies` float64 matrices of this shape fit in the machine's memory.
void require_memory(double copies, Index rows, Index cols, const char* what, const char* remedy);

// The same for work on d x d matrices.
void require_square_memory(double copies, Index d);

Matrix uninitialized(Index rows, Index cols);
Matrix zeros(Index rows, Index cols);

template <class T>
using Buffer = Eigen::Array<T, Eigen::Dynamic, 1>;

}  // namespace fisherlda
