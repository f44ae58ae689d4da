#include "core/rows/rows.hpp"

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {
namespace {

using namespace simd;
constexpr Index kW = kLanes<double>;

float from_bits(std::uint32_t bits) {
  float value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

struct BrainFloat {
  explicit operator double() const { return from_bits(std::uint32_t(bits) << 16); }
  std::uint16_t bits;
};

// A subnormal is its integer times 2^-24. The others have their exponent moved.
struct HalfFloat {
  explicit operator double() const {
    const std::uint32_t size = bits & 0x7FFFu, sign = std::uint32_t(bits & 0x8000u) << 16;
    const float normal = from_bits((size << 13) + (size >= 0x7C00u ? 0x70000000u : 0x38000000u));
    return from_bits(sign | 0x3F800000u) *
           (size < 0x400u ? float(std::int32_t(size)) * 0x1p-24f : normal);
  }
  std::uint16_t bits;
};

template <class T>
void convert(const char* from, Index row_bytes, Index column_bytes, Index rows, Index columns,
             double* out, Index out_row) {
  const auto copy = [&](auto step) {
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j) {
        T value;
        std::memcpy(&value, from + i * row_bytes + j * step, sizeof value);
        out[i * out_row + j] = static_cast<double>(value);
      }
    }
  };
  column_bytes == sizeof(T) ? copy(std::integral_constant<Index, sizeof(T)>()) : copy(column_bytes);
}

// In the order of Scalar.
constexpr decltype(&convert<float>) kConverters[] = {
    convert<float>,         convert<double>,        convert<std::int8_t>,  convert<std::int16_t>,
    convert<std::int32_t>,  convert<std::int64_t>,  convert<std::uint8_t>, convert<std::uint16_t>,
    convert<std::uint32_t>, convert<std::uint64_t>, convert<HalfFloat>,    convert<BrainFloat>};

template <class T>
void copy_rows(const T* from, Index row_step, Index rows, Index columns, double* out,
               Index out_row) {
  for (Index i = 0; i < rows; ++i, from += row_step, out += out_row) {
    Index j = 0;
    for (; j + kW <= columns; j += kW) store(out + j, load_as<double>(from + j));
    if (j < columns) store(out + j, load_first<double>(from + j, columns - j));
  }
}

// `rows` is a multiple of kW. The hardware cannot follow one stream for each column, so we
// prefetch the squares that come next: further right, or at the left of the following block.
template <class T>
void transpose_rows(const T* from, Index column_step, Index rows, Index columns, double* out,
                    Index out_row) {
  for (Index j = 0; j < columns; j += kW) {
    const Index ahead = j + kW < columns ? kW * column_step : rows - j * column_step;
    const T* column[kW];
    for (Index v = 0; v < kW; ++v) column[v] = from + std::min(j + v, columns - 1) * column_step;
    for (Index i = 0; i < rows; i += kW) {
      Square<double> square;
      FISHERLDA_UNROLL
      for (Index v = 0; v < kW; ++v) {
        prefetch(column[v] + i, ahead * Index(sizeof(T)));
        square.packet[v] = load_as<double>(column[v] + i);
      }
      transpose(square);
      FISHERLDA_UNROLL
      for (Index v = 0; v < kW; ++v) store(out + (i + v) * out_row + j, square.packet[v]);
    }
  }
}

}  // namespace

void Rows::reject() const {
  const auto check = [&](double value, Index i, Index j) {
    if (std::isfinite(value)) return;
    throw std::invalid_argument(std::string("X contains ") +
                                (std::isnan(value) ? "NaN" : "infinity") + " at row " +
                                std::to_string(number(i)) + ", column " + std::to_string(j) + ".");
  };
  if (const SparseRows* const s = sparse()) {
    for (Index i = 0; i < count; ++i) {
      for (Index c = s->starts[number(i)]; c < s->starts[number(i) + 1]; ++c)
        check(s->values[c], i, s->columns[c]);
    }
  } else {
    const Index step = ceil_div(1 << 14, width);
    Matrix block(step, padded(width));
    for (Index b = 0; b * step < count; ++b) {
      checkpoint();
      const Span rows = piece(b, step, count);
      read(rows, {0, width}, block.data(), block.cols());
      for (Index i = 0; i < rows.size(); ++i) {
        for (Index j = 0; j < width; ++j) check(block(i, j), rows.begin + i, j);
      }
    }
  }
  throw std::invalid_argument(
      "The values in X are too large: arithmetic on them overflows float64. Rescale the columns.");
}

Matrix Rows::copy(Span rows) const {
  Matrix block = uninitialized(rows.size(), padded(width));
  read(rows, {0, width}, block.data(), block.cols());
  if (block.cols() != width) block = block.leftCols(width).eval();
  if ((block.array() * 0).sum() != 0) reject();
  return block;
}

DenseRows::DenseRows(const void* data, Scalar type, Index count, Index width, Index row_bytes,
                     Index column_bytes)
    : Rows(count, width),
      data_(static_cast<const char*>(data)),
      type_(type),
      row_bytes_(row_bytes),
      column_bytes_(column_bytes) {}

DenseRows::DenseRows(MatrixIn m)
    : DenseRows(m.data(), Scalar::f64, m.rows(), m.cols(), m.outerStride() * Index(sizeof(double)),
                sizeof(double)) {}

DenseRows DenseRows::transposed() const {
  return {data_, type_, width, count, column_bytes_, row_bytes_};
}

Vector DenseRows::coarse_columns() const {
  return Vector::Ones(type_ == Scalar::f32 || type_ >= Scalar::f16 ? width : 0);
}

InPlace DenseRows::in_place() const {
  if (type_ != Scalar::f32 && type_ != Scalar::f64) return {};
  const int log_size = type_ == Scalar::f32 ? 2 : 3;
  const Index bits = reinterpret_cast<std::intptr_t>(data_) | row_bytes_ | column_bytes_;
  if (bits & ((1 << log_size) - 1)) return {};
  return {data_, log_size == 2, row_bytes_ >> log_size, width == 1 ? 1 : column_bytes_ >> log_size};
}

void DenseRows::read(Span rows, Span columns, double* out, Index out_row) const {
  const InPlace place = in_place();
  if (place.by_row() || place.by_column()) {
    const Index done = place.by_row() ? rows.size() : rows.size() / kW * kW;
    place.visit([&](const auto* data) {
      data += rows.begin * place.row_step + columns.begin * place.column_step;
      if (place.by_row()) {
        copy_rows(data, place.row_step, done, columns.size(), out, out_row);
      } else if (done > 0) {
        transpose_rows(data, place.column_step, done, columns.size(), out, out_row);
      }
    });
    if (done == rows.size()) return;
    rows.begin += done;
    out += done * out_row;
  }
  kConverters[static_cast<int>(type_)](
      data_ + rows.begin * row_bytes_ + columns.begin * column_bytes_, row_bytes_, column_bytes_,
      rows.size(), columns.size(), out, out_row);
}

void DenseRows::read_column(Span rows, double* out) const {
  kConverters[static_cast<int>(type_)](address(rows.begin), 0, row_bytes_, 1, rows.size(), out, 0);
}

ColumnRows::ColumnRows(std::vector<DenseRows> columns)
    : Rows(columns.at(0).count, Index(columns.size())), columns_(std::move(columns)) {
  for (const DenseRows& column : columns_)
    require(column.count == count && column.width == 1, "The columns differ in length.");
}

// A few columns at a time are converted, and then transposed.
void ColumnRows::read(Span rows, Span columns, double* out, Index out_row) const {
  constexpr Index kRun = 128;
  double converted[kW * kRun];
  for (Index first = rows.begin; first < rows.end; first += kRun, out += kRun * out_row) {
    const Span run{first, std::min(first + kRun, rows.end)};
    const Index whole = run.size() / kW * kW;
    for (Index j = 0; j < columns.size(); j += kW) {
      const Index some = std::min(kW, columns.size() - j);
      for (Index v = 0; v < some; ++v) {
        const DenseRows& column = columns_[columns.begin + j + v];
        const Index bytes = column.address(run.end) - column.address(run.begin);
        for (Index b = 0; b < std::min<Index>(bytes, 8 * kRun); b += 64)
          prefetch(column.address(run.end), b);
        column.read_column(run, converted + v * kRun);
      }
      if (whole > 0) transpose_rows(converted, kRun, whole, some, out + j, out_row);
      for (Index i = whole; i < run.size(); ++i) {
        for (Index v = 0; v < some; ++v) out[i * out_row + j + v] = converted[v * kRun + i];
      }
    }
  }
}

Vector ColumnRows::coarse_columns() const {
  Vector coarse(width);
  for (Index j = 0; j < width; ++j) coarse[j] = double(columns_[j].coarse_columns().size());
  return coarse.any() ? coarse : Vector();
}

void SparseRows::read(Span rows, Span span, double* out, Index out_row) const {
  for (Index i = rows.begin; i < rows.end; ++i, out += out_row) {
    std::fill_n(out, span.size(), 0.0);
    const std::int32_t* const last = columns + starts[i + 1];
    const std::int32_t* at = std::lower_bound(columns + starts[i], last, span.begin);
    for (; at != last && *at >= span.begin && *at < span.end; ++at) {
      out[*at - span.begin] += values[at - columns];
    }
  }
}

void SelectedRows::read(Span rows, Span columns, double* out, Index out_row) const {
  for (Index i = rows.begin, run; i < rows.end; i += run, out += run * out_row) {
    for (run = 1; i + run < rows.end && chosen_[i + run] == chosen_[i] + run;) ++run;
    all_.read({chosen_[i], chosen_[i] + run}, columns, out, out_row);
  }
}

}  // namespace fisherlda
