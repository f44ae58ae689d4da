// Fisher's axes, in whitened coordinates.
#pragma once

#include "core/algebra/eigensolver.hpp"
#include "core/model/model.hpp"

namespace fisherlda {

// Which axes to keep, and how to report them.
struct AxisSpec {
  Index count = 0;         // of axes in all; 0 for min(K - 1, d)
  Index components = 0;    // to keep; 0 for all
  double share = 0;        // if positive, keep the fewest axes that reach it instead
  bool uncentred = false;  // scikit-learn's "eigen" and "lsqr" report about the origin
};

// From the whitened class means, centred under the priors. There are spec.count axes, and the
// positions are about that centre. They start with the `first`, if those are known.
Axes whitened_axes(const Matrix& means, const Vector& priors, const AxisSpec& spec,
                   const Axes* first = nullptr);

// Whether few of them are kept. The second function then gives those alone; or all, where the kept
// ones are not clear of the rest.
bool plan_partial_eigensolver(const Matrix& means, const Vector& priors, const AxisSpec& spec);
Axes first_whitened_axes(const Matrix& means, const Vector& priors, const AxisSpec& spec);

// Turns each axis that has a positive value, so that the first class that is clearly off the centre
// lies on its negative side. Returns the classes' positions, axes x K.
Matrix orient(Spectrum& spectrum, const Matrix& means);

}  // namespace fisherlda
