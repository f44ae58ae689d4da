// A few eigenvectors of a large symmetric matrix, for far less than all of them cost.
#pragma once

#include <optional>

#include "core/machine/types.hpp"

namespace fisherlda {

// Orthonormal rows, for the `count` largest eigenvalues of a positive semi-definite matrix. Nothing
// if the last of those is not above `least_share` of the first, or is tied with the next.
std::optional<Matrix> leading_eigenvectors(const Matrix& a, Index count, double least_share);

}  // namespace fisherlda
