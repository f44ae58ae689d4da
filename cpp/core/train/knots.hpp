// Where the knots of splines go.
#pragma once

#include "core/maps/definitions.hpp"
#include "core/rows/rows.hpp"

namespace fisherlda {

// At most `most` knots for each column that `varies` (is positive there), at evenly spaced ranks of
// its distinct values, so that ties cannot pile them up. Throws as soon as it is clear that the
// basis would be too large.
Splines place_knots(const Rows& rows, const Vector& varies, int degree, Index most);

}  // namespace fisherlda
