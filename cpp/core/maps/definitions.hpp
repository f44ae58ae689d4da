// Feature maps as data: how a model defines one, and the plain steps that it is lowered to.
#pragma once

#include <optional>
#include <variant>

#include "core/machine/types.hpp"

namespace fisherlda {

// x becomes (x - centre) * scale, column by column. A constant column has a scale of zero.
struct Standardisation {
  Vector centre, scale;
};

// exp(-gamma |x - l|^2), or (gamma x . l + coef0)^degree.
struct Kernel {
  enum class Shape { rbf, polynomial };

  Shape shape = Shape::rbf;
  double gamma = 1;
  int degree = 3;
  double coef0 = 1;
};

// The kernel's value at each landmark. The standardisation applies to x and the landmarks alike.
struct KernelDefinition {
  Kernel kernel;
  Matrix landmarks;  // one to a row, in the units of x
  std::optional<Standardisation> standard;
};

// Additive B-splines. Each row of `knots` has one column's ascending knots, padded by repeating
// the last.
struct Splines {
  Matrix knots;
  int degree = 3;
};

// Every monomial of degree 1 to `degree` in the standardised columns.
struct MonomialDefinition {
  Standardisation standard;
  int degree = 3;
};

using MapDefinition = std::variant<KernelDefinition, Splines, MonomialDefinition>;

// z = (x - offset) * scale + shift
struct Scaling {
  Vector offset, scale, shift;
};

struct KernelBasis {
  Kernel kernel;
  Matrix landmarks;  // one to a row, in the units of z
};

// Feature f is the product of z over the columns terms[f].
struct MonomialBasis {
  std::vector<Indices> terms;
};

// Feature f is t min(t, 1)^powers[f], for t = (z[columns[f]] - starts[f]) slopes[f] clipped to
// [0, limits[f]]. Splines are sums of these, which need no search for the interval.
struct RampBasis {
  Indices columns, powers;
  std::vector<double> starts, slopes, limits;
};

// A lowered map: from x to z by the scaling, and from z to features by the basis.
struct Expansion {
  Index inputs = 0;
  std::optional<Scaling> scaling;
  std::variant<KernelBasis, Splines, MonomialBasis, RampBasis> basis;
};

// Throws unless the definition is valid.
Expansion lower(const MapDefinition& definition);

// The most features that a basis may have: flexible analysis factorises matrices of this order.
constexpr Index kLargestBasis = 8192;
void require_basis_size(double size);

}  // namespace fisherlda
