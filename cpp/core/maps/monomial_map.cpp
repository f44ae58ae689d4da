// The polynomial basis.
#include "core/machine/memory.hpp"
#include "core/maps/bases.hpp"

namespace fisherlda {
namespace {

class MonomialMap final : public FeatureMap {
 public:
  explicit MonomialMap(std::vector<Indices> terms) : terms_(std::move(terms)) {
    outputs = Index(terms_.size());
  }

  void expand(const double* x, Index x_row, Index count, Span columns, double* out,
              Index out_row) const override {
    for (; count > 0; --count, x += x_row, out += out_row) {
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
    for (Index t = 0; t < outputs; ++t) omega(t, t) = terms_[t].size() != 1;
    return omega;
  }

 private:
  std::vector<Indices> terms_;
};

}  // namespace

std::shared_ptr<FeatureMap> map_of(const MonomialBasis& basis) {
  return std::make_shared<MonomialMap>(basis.terms);
}

}  // namespace fisherlda
