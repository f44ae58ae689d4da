#include "core/maps/definitions.hpp"

#include <cstdio>

#include "core/algebra/linalg.hpp"
#include "core/machine/memory.hpp"

namespace fisherlda {
namespace {

Scaling scaling_by(const Standardisation& s) {
  return {s.centre, s.scale, Vector::Zero(s.centre.size())};
}

// The RBF kernel gets its distances from inner products. So both sides are centred on the
// landmarks' medians, and an offset in the data costs no digits.
Expansion expansion_of(const KernelDefinition& k) {
  const Index d = k.landmarks.cols();
  const bool rbf = k.kernel.shape == Kernel::Shape::rbf;
  require(k.landmarks.size() > 0 && (!k.standard || k.standard->centre.size() == d),
          "The kernel's landmarks do not match its columns.");
  require(rbf ? k.kernel.gamma > 0 : k.kernel.degree >= 1 && k.kernel.degree <= 64,
          "The kernel needs a positive gamma, and a degree from 1 to 64.");
  Matrix landmarks = k.landmarks;
  std::optional<Scaling> scaling;
  if (k.standard) {
    scaling = scaling_by(*k.standard);
    landmarks = (landmarks.rowwise() - scaling->offset) * scaling->scale.asDiagonal();
  }
  if (rbf) {
    const Vector medians = column_medians(landmarks);
    landmarks.rowwise() -= medians;
    if (scaling) {
      scaling->shift -= medians;
    } else {
      scaling = scaling_by({medians, Vector::Ones(d)});
    }
  }
  return {d, std::move(scaling), KernelBasis{k.kernel, std::move(landmarks)}};
}

Expansion expansion_of(const Splines& s) {
  require(s.knots.size() > 0, "Splines need knots.");
  return {s.knots.rows(), std::nullopt, s};
}

// By ascending degree, and within a degree in lexical order.
Expansion expansion_of(const MonomialDefinition& m) {
  const Vector& scale = m.standard.scale;
  require(m.degree >= 1 && m.degree <= 64 && scale.size() > 0,
          "A polynomial basis needs a degree from 1 to 64, and a scale for each column.");
  std::vector<Indices> terms;
  for (Index j = 0; j < scale.size(); ++j) {
    if (scale[j] != 0) terms.push_back({j});
  }
  double size = 1;
  for (int p = 1; p <= m.degree; ++p) size = size * (double(terms.size()) + p) / p;
  require_basis_size(std::round(size) - 1);
  for (std::size_t t = 0; t < terms.size() && Index(terms[t].size()) < m.degree; ++t) {
    for (Index j = terms[t].back(); j < scale.size(); ++j) {
      if (scale[j] == 0) continue;
      Indices longer = terms[t];
      longer.push_back(j);
      terms.push_back(std::move(longer));
    }
  }
  if (terms.empty()) terms.emplace_back();  // the constant 1, if every column is constant
  return {scale.size(), scaling_by(m.standard), MonomialBasis{std::move(terms)}};
}

}  // namespace

Expansion lower(const MapDefinition& definition) {
  return std::visit([](const auto& each) { return expansion_of(each); }, definition);
}

void require_basis_size(double size) {
  if (size <= kLargestBasis) return;
  char text[256];
  std::snprintf(text, sizeof text,
                "The basis would have %.0f functions, and the limit is %td. Lower degree or "
                "n_knots, use fewer columns, or use KernelDiscriminantAnalysis.",
                size, kLargestBasis);
  throw TooLarge(text);
}

}  // namespace fisherlda
