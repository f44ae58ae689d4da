// The symmetric eigenproblem. Eigen's solver is instantiated here alone.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

struct Spectrum {
  Vector values;   // descending
  Matrix vectors;  // one to a row
};

// a v = value b v, with v'b v = 1. Eigen reports success even where b is singular, so b must be
// known to be well conditioned. Without b it is the identity.
Spectrum eigenpairs(const Matrix& a, const Matrix& b = {});

// The eigenpairs of x'x. If x has fewer rows than columns, they are only those whose eigenvalues
// are above `floor` times the largest.
Spectrum principal_axes(const Matrix& x, double floor);

}  // namespace fisherlda
