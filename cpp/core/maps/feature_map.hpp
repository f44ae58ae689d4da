// Feature maps: what kernel and flexible analysis put in front of the linear model.
#pragma once

#include "core/maps/definitions.hpp"
#include "core/rows/rows.hpp"

namespace fisherlda {

class FeatureMap;
using SharedMap = std::shared_ptr<const FeatureMap>;

// An Expansion, laid out to run.
class FeatureMap {
 public:
  virtual ~FeatureMap() = default;

  // Writes some columns of the features of `count` finite rows. It may overwrite the rows. Each
  // row of `out` has room for simd::padded(columns.size()).
  void apply(double* x, Index x_row, Index count, Span columns, double* out, Index out_row) const;

  // The quadratic form that flexible analysis penalises; zero on linear functions.
  virtual Matrix roughness() const;

  Index inputs = 0, outputs = 0;

 private:
  friend SharedMap make_map(const Expansion& expansion);

  // As `apply`, for rows that have been scaled.
  virtual void expand(const double* z, Index z_row, Index count, Span columns, double* out,
                      Index out_row) const = 0;

  std::optional<Scaling> scaling_;
};

SharedMap make_map(const Expansion& expansion);

// Rows seen through a map, computed block by block as they are read.
class MappedRows final : public Rows {
 public:
  MappedRows(const Rows& source, const FeatureMap& map);

  void read(Span rows, Span columns, double* out, Index out_row) const override;
  [[noreturn]] void reject() const override {
    source_.reject();
    std::abort();
  }
  Index number(Index i) const override { return source_.number(i); }

 private:
  const Rows& source_;
  const FeatureMap& map_;
};

}  // namespace fisherlda
