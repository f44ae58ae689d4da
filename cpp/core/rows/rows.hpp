// Sources of rows. Whatever the storage, the numerics read it block by block and in place.
#pragma once

#include "core/machine/types.hpp"

namespace fisherlda {

enum class Scalar { f32, f64, i8, i16, i32, i64, u8, u16, u32, u64 };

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

class Rows {
 public:
  Rows(Index count, Index width) : count(count), width(width) {}
  virtual ~Rows() = default;

  // Writes a block as float64. Each row of `out` has room for simd::padded(columns.size()).
  virtual void read(Span rows, Span columns, double* out, Index out_row) const = 0;
  virtual InPlace in_place() const { return {}; }

  // Throws the reason why arithmetic on these rows was not finite, naming the first bad cell.
  [[noreturn]] virtual void reject() const;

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

  void read(Span rows, Span columns, double* out, Index out_row) const override;
  InPlace in_place() const override;

 private:
  const char* data_;
  Scalar type_;
  Index row_bytes_, column_bytes_;
};

// Compressed sparse rows with sorted column indices.
class SparseRows final : public Rows {
 public:
  SparseRows(const double* values, const Index* columns, const Index* starts, Index count,
             Index width)
      : Rows(count, width), values_(values), columns_(columns), starts_(starts) {}

  void read(Span rows, Span columns, double* out, Index out_row) const override;

 private:
  const double* values_;
  const Index *columns_, *starts_;
};

class SelectedRows final : public Rows {
 public:
  SelectedRows(const Rows& all, const Index* chosen, Index count)
      : Rows(count, all.width), all_(all), chosen_(chosen) {}

  void read(Span rows, Span columns, double* out, Index out_row) const override;
  [[noreturn]] void reject() const override { all_.reject(), std::abort(); }

 private:
  const Rows& all_;
  const Index* chosen_;
};

// Labelled rows. Without labels all are of class 0; without weights all weigh 1.
struct Sample {
  const Rows& rows;
  const Label* labels = nullptr;
  const double* weights = nullptr;
  Index classes = 1;

  Label label(Index i) const { return labels ? labels[i] : 0; }
  double weight(Index i) const { return weights ? weights[i] : 1.0; }

  // The row numbers of each class.
  std::vector<Indices> members() const;
};

}  // namespace fisherlda
