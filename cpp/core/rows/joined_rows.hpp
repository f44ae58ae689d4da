// Rows that lie in several blocks, as those of a table with embeddings in a column do.
#pragma once

#include "core/rows/rows.hpp"

namespace fisherlda {

class JoinedRows final : public Rows {
 public:
  using Chunks = std::vector<std::shared_ptr<const Rows>>;

  // The parts stand side by side, and are all as long. The chunks of each stand one below another.
  explicit JoinedRows(std::vector<Chunks> parts);

  void read(Span rows, Span columns, double* out, Index out_row) const override;
  void prefetch(Span rows, Span columns) const override;
  Vector float32_columns() const override;
  bool fits_single() const override;

 private:
  template <class Visit>
  void for_blocks(Span rows, Span columns, const Visit& visit) const;

  std::vector<Chunks> parts_;
  std::vector<Indices> ends_;  // the row after the last of each part's chunks
};

}  // namespace fisherlda
