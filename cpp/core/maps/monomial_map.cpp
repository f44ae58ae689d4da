// The polynomial basis: monomials by ascending degree, and within a degree in lexical order.
#include "core/machine/memory.hpp"
#include "core/maps/feature_map.hpp"

namespace fisherlda {
namespace {

class MonomialMap final : public FeatureMap {
 public:
  MonomialMap(const Vector& centre, const Vector& scale, int degree)
      : centre_(centre), scale_(scale) {
    inputs = centre.size();
    for (Index j = 0; j < inputs; ++j) {
      if (scale[j] != 0) terms_.push_back({j});
    }
    linear_ = Index(terms_.size());
    double size = 1;
    for (int p = 1; p <= degree; ++p) size = size * double(linear_ + p) / p;
    require_basis_size(std::round(size) - 1);
    for (std::size_t t = 0; t < terms_.size() && Index(terms_[t].size()) < degree; ++t) {
      for (Index j = terms_[t].back(); j < inputs; ++j) {
        if (scale[j] == 0) continue;
        Indices longer = terms_[t];
        longer.push_back(j);
        terms_.push_back(std::move(longer));
      }
    }
    if (terms_.empty()) terms_.emplace_back();  // a constant, if every column is one
    outputs = Index(terms_.size());
  }

  void apply(double* x, Index x_row, Index count, Span columns, double* out,
             Index out_row) const override {
    for (; count > 0; --count, x += x_row, out += out_row) {
      for (Index j = 0; j < inputs; ++j) x[j] = (x[j] - centre_[j]) * scale_[j];
      for (Index t = columns.begin; t < columns.end; ++t) {
        double value = 1;
        for (const Index j : terms_[t]) value *= x[j];
        out[t - columns.begin] = value;
      }
    }
  }

  // A ridge on the terms of degree two and above.
  Matrix roughness() const override {
    Matrix omega = zeros(outputs, outputs);
    omega.diagonal().tail(outputs - linear_).setOnes();
    return omega;
  }

 private:
  Vector centre_, scale_;
  std::vector<Indices> terms_;
  Index linear_;
};

}  // namespace

std::shared_ptr<FeatureMap> monomial_map(const Vector& centre, const Vector& scale, int degree) {
  require(degree >= 1 && degree <= 64 && centre.size() == scale.size(),
          "A polynomial basis needs a degree from 1 to 64, and a scale for each column.");
  return std::make_shared<MonomialMap>(centre, scale, degree);
}

}  // namespace fisherlda
