// Sources of rows. Whatever the storage, the numerics read it block by block and in place.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

enum class Scalar { f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, boolean, f16, bf16 };

// The kernels cut columns at multiples of this, which every strip width divides. Mapped rows
// rely on it.
constexpr Index kColumnBlock = 48;

// Aligned floats that vector code can read where they lie. Steps count elements.
struct InPlace {
  const void* data = nullptr;
  bool single = false;
  Index row_step = 0, column_step = 0;

  bool by_row() const { return data && column_step == 1; }
  bool by_column() const { return data && row_step == 1; }

  // Whether rows of this width follow each other closely enough to prefetch as one run.
  bool packed(Index width) const { return by_row() && row_step >= width && row_step <= 2 * width; }

  // Calls use(const float*) or use(const double*).
  template <class Use>
  void visit(const Use& use) const {
    single ? use(static_cast<const float*>(data)) : use(static_cast<const double*>(data));
  }
};

// Contiguous rows of integers of one or two bytes, or some of their columns.
struct IntegerRows {
  const std::uint8_t* data = nullptr;
  Index row_bytes = 0, size = 0;
  bool is_signed = false;
  std::uint8_t largest = 255;      // a larger byte stands for this, as in a true boolean
  const Index* columns = nullptr;  // null for all
};

struct Bytes {
  const void* data = nullptr;
  Index size = 0;
};

class SparseRows;

class Rows {
 public:
  Rows(Index count, Index width) : count(count), width(width) {}
  virtual ~Rows() = default;

  // Writes a block as float64. Each row of `out` has room for simd::padded(columns.size()).
  virtual void read(Span rows, Span columns, double* out, Index out_row) const = 0;
  // The same for `size` columns that are listed.
  virtual void gather(Span rows, const Index* columns, Index size, double* out,
                      Index out_row) const;
  virtual InPlace in_place() const { return {}; }

  // Starts to fetch these cells, where a kernel cannot do so by `in_place`.
  virtual void prefetch(Span, Span) const {}

  // Where some rows of a column lie, or the first of them, if the columns lie apart.
  virtual Bytes column_bytes(Index, Span) const { return {}; }

  virtual IntegerRows integers() const { return {}; }

  // Whether float32 holds every value exactly.
  virtual bool fits_single() const { return false; }

  // The storage, if it is sparse. Row i is its row number(i).
  virtual const SparseRows* sparse() const { return nullptr; }

  // 1 for each column that came rounded to float32 or less, and 0 for others; empty if none did.
  virtual Vector float32_columns() const { return {}; }

  // Throws the reason why arithmetic on these rows was not finite, naming the first bad cell.
  [[noreturn]] virtual void reject() const;

  // The same where NaN stands for a missing cell, and so is no reason.
  [[noreturn]] void reject_observed() const;

  // Throws if a cell is not finite, naming the first.
  void require_finite(bool allows_nan = false) const;

  // The numbers that row i and column j have in the user's X, of which these may be a selection.
  virtual Index number(Index i) const { return i; }
  virtual Index column_number(Index j) const { return j; }

  // Writes the `count` values of column j.
  void read_column(Index j, double* out) const;

  // A finite copy of some rows.
  Matrix copy(Span rows) const;

  const Index count, width;
};

// A strided array, with steps in bytes and any alignment.
class DenseRows final : public Rows {
 public:
  DenseRows(const void* data, Scalar type, Index count, Index width, Index row_bytes,
            Index column_bytes);
  explicit DenseRows(MatrixIn m);
  DenseRows transposed() const;

  // Writes some of the first column, contiguously.
  void read_first_column(Span rows, double* out) const;

  void prefetch(Span rows, Span columns) const override;
  Bytes column_bytes(Index j, Span rows) const override;

  void read(Span rows, Span columns, double* out, Index out_row) const override;
  void gather(Span rows, const Index* columns, Index size, double* out,
              Index out_row) const override;
  InPlace in_place() const override;
  IntegerRows integers() const override;
  bool fits_single() const override;
  Vector float32_columns() const override;

 private:
  const char* data_;
  Scalar type_;
  Index row_bytes_, column_bytes_;
};

// Columns that lie apart, each with a type of its own, as in a data frame.
class ColumnRows final : public Rows {
 public:
  // Each column is a list of chunks that are one column wide, and they are all as long.
  explicit ColumnRows(std::vector<std::vector<DenseRows>> columns);

  void read(Span rows, Span columns, double* out, Index out_row) const override;
  Vector float32_columns() const override;
  bool fits_single() const override;
  void prefetch(Span rows, Span columns) const override;
  Bytes column_bytes(Index j, Span rows) const override;

 private:
  template <class Visit>
  void for_chunks(Index j, Span rows, const Visit& visit) const;

  std::vector<std::vector<DenseRows>> columns_;
  std::vector<Indices> ends_;  // of each column's chunks
};

// Compressed sparse rows with ascending column numbers.
class SparseRows final : public Rows {
 public:
  SparseRows(const double* values, const std::int32_t* columns, const Index* starts, Index count,
             Index width, bool from_float32)
      : Rows(count, width),
        values(values),
        columns(columns),
        starts(starts),
        from_float32_(from_float32) {}

  void read(Span rows, Span span, double* out, Index out_row) const override;
  const SparseRows* sparse() const override { return this; }
  Vector float32_columns() const override { return Vector::Ones(from_float32_ ? width : 0); }

  // Row i's cells are those from starts[i] to starts[i + 1].
  const double* const values;
  const std::int32_t* const columns;
  const Index* const starts;

 private:
  bool from_float32_;
};

enum class ColumnOrder { ascending, unsorted, out_of_range };

// Whether these would make SparseRows. A column that is repeated in a row is unsorted.
ColumnOrder column_order(const std::int32_t* columns, const Index* starts, Index count,
                         Index width);

// Consecutive rows, which can still be read in place.
class RowRange final : public Rows {
 public:
  RowRange(const Rows& all, Span span)
      : Rows(span.size(), all.width), all_(all), first_(span.begin) {}

  void read(Span rows, Span columns, double* out, Index out_row) const override {
    all_.read({first_ + rows.begin, first_ + rows.end}, columns, out, out_row);
  }
  InPlace in_place() const override {
    InPlace place = all_.in_place();
    if (place.data) place.visit([&](const auto* x) { place.data = x + first_ * place.row_step; });
    return place;
  }
  const SparseRows* sparse() const override { return all_.sparse(); }
  Index number(Index i) const override { return all_.number(first_ + i); }
  Index column_number(Index j) const override { return all_.column_number(j); }

 private:
  const Rows& all_;
  const Index first_;
};

class SelectedRows final : public Rows {
 public:
  SelectedRows(const Rows& all, const Index* chosen, Index count)
      : Rows(count, all.width), all_(all), chosen_(chosen) {}

  void read(Span rows, Span columns, double* out, Index out_row) const override;
  const SparseRows* sparse() const override { return all_.sparse(); }
  Vector float32_columns() const override { return all_.float32_columns(); }
  bool fits_single() const override { return all_.fits_single(); }
  Index number(Index i) const override { return all_.number(chosen_[i]); }
  Index column_number(Index j) const override { return all_.column_number(j); }

 private:
  const Rows& all_;
  const Index* chosen_;
};

}  // namespace fisherlda
