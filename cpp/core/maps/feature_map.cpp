#include "core/maps/feature_map.hpp"

#include <cstdio>

#include "core/machine/memory.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {

namespace {

class StandardisedMap final : public FeatureMap {
 public:
  explicit StandardisedMap(SharedMap inner) : inner_(std::move(inner)) {
    inputs = inner_->inputs;
    outputs = inner_->outputs;
  }

  void apply(double* x, Index x_row, Index count, Span columns, double* out,
             Index out_row) const override {
    for (Index i = 0; i < count; ++i) {
      Eigen::Map<Vector> row(x + i * x_row, inputs);
      row = (row - definition.standard.row(0)).cwiseProduct(definition.standard.row(1));
    }
    inner_->apply(x, x_row, count, columns, out, out_row);
  }

 private:
  SharedMap inner_;
};

std::shared_ptr<FeatureMap> plain_map(const Vector& parameters, const Matrix& points) {
  const auto is = [&](MapKind kind) { return parameters[0] == double(kind); };
  const double gamma = parameters[1], coef0 = parameters[3];
  const int degree = static_cast<int>(parameters[2]);
  if (is(MapKind::rbf_kernel)) return rbf_kernel_map(points, gamma);
  if (is(MapKind::polynomial_kernel)) return polynomial_kernel_map(points, gamma, degree, coef0);
  if (is(MapKind::splines)) return spline_map(points, degree);
  require(is(MapKind::monomials) && points.rows() == 2, "The feature map is not valid.");
  return monomial_map(points.row(0), points.row(1), degree);
}

}  // namespace

SharedMap make_map(MapDefinition definition) {
  const auto& [parameters, points, standard] = definition;
  require(parameters.size() == 4 && points.size() > 0 && parameters[2] >= 0 && parameters[2] <= 64,
          "The feature map is not valid.");
  std::shared_ptr<FeatureMap> map;
  if (standard.size() == 0) {
    map = plain_map(parameters, points);
  } else {
    require(standard.rows() == 2 && standard.cols() == points.cols() &&
                parameters[0] <= double(MapKind::polynomial_kernel),
            "The feature map is not valid.");
    const Matrix landmarks = (points.rowwise() - standard.row(0)) * standard.row(1).asDiagonal();
    map = std::make_shared<StandardisedMap>(plain_map(parameters, landmarks));
  }
  map->definition = std::move(definition);
  return map;
}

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
