#include "core/maps/feature_map.hpp"

#include "core/machine/memory.hpp"
#include "core/machine/simd.hpp"
#include "core/maps/bases.hpp"

namespace fisherlda {

SharedMap make_map(const Expansion& e) {
  const auto map = std::visit([](const auto& basis) { return map_of(basis); }, e.basis);
  map->inputs = e.inputs;
  map->scaling_ = e.scaling;
  return map;
}

void FeatureMap::apply(double* x, Index x_row, Index count, Span columns, double* out,
                       Index out_row) const {
  for (Index i = 0; scaling_ && i < count; ++i) {
    Eigen::Map<Vector> row(x + i * x_row, inputs);
    row = (row - scaling_->offset).cwiseProduct(scaling_->scale) + scaling_->shift;
  }
  expand(x, x_row, count, columns, out, out_row);
}

Matrix FeatureMap::roughness() const { return zeros(outputs, outputs); }

MappedRows::MappedRows(const Rows& source, const FeatureMap& map)
    : Rows(source.count, map.outputs), source_(source), map_(map) {
  require(source.width == map.inputs, "The rows do not match the feature map.");
}

void MappedRows::read(Span rows, Span columns, double* out, Index out_row) const {
  Matrix x(rows.size(), simd::padded(source_.width));
  source_.read(rows, {0, source_.width}, x.data(), x.cols());
  if (!cells_are_finite(x.leftCols(source_.width))) reject();
  map_.apply(x.data(), x.cols(), rows.size(), columns, out, out_row);
}

}  // namespace fisherlda
