#include "core/maps/feature_map.hpp"

#include <cstdio>

#include "core/machine/memory.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {

Matrix FeatureMap::roughness() const { return zeros(outputs, outputs); }

void require_basis_size(double size) {
  if (size <= kLargestBasis) return;
  char text[256];
  std::snprintf(text, sizeof text,
                "The basis would have %.0f functions, and the limit is %td. Lower degree or "
                "n_knots, use fewer columns, or use KernelDiscriminantAnalysis.",
                size, kLargestBasis);
  throw TooLarge(text);
}

MappedRows::MappedRows(const Rows& source, const FeatureMap& map)
    : Rows(source.count, map.outputs), source_(source), map_(map) {
  require(source.width == map.inputs, "The rows do not match the feature map.");
}

void MappedRows::read(Span rows, Span columns, double* out, Index out_row) const {
  Matrix x(rows.size(), simd::padded(source_.width));
  source_.read(rows, {0, source_.width}, x.data(), x.cols());
  if ((x.leftCols(source_.width).array() * 0).sum() != 0) reject();
  map_.apply(x.data(), x.cols(), rows.size(), columns, out, out_row);
}

}  // namespace fisherlda
