// Rows seen along the axes of a model that is kept in its own rank.
#pragma once

#include <functional>

#include "core/predict/request.hpp"
#include "core/rows/rows.hpp"

namespace fisherlda {

// Their coordinates are worked out as they are read, and are NaN for a row that is not finite.
class ReducedRows final : public Rows {
 public:
  // Answers a request for the coordinates of some rows, and returns those that are left over.
  using Reduce = std::function<Indices(const Rows&, const Request&)>;

  ReducedRows(const Rows& source, Index width, Reduce reduce)
      : Rows(source.count, width), source_(source), reduce_(std::move(reduce)) {}

  void read(Span rows, Span columns, double* out, Index out_row) const override {
    Matrix z(rows.size(), width);
    const Request request = Request::for_numbers(Output::projection, width, z.data());
    for (const Index i : reduce_(RowRange(source_, rows), request)) z.row(i).setConstant(kNaN);
    for (Index i = 0; i < z.rows(); ++i)
      std::copy_n(&z(i, columns.begin), columns.size(), out + i * out_row);
  }

 private:
  const Rows& source_;
  const Reduce reduce_;
};

}  // namespace fisherlda
