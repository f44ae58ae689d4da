#include "core/rows/rows.hpp"

#include <atomic>

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/prefetch.hpp"

namespace fisherlda {
namespace {

using namespace simd;

float from_bits(std::uint32_t bits) {
  float value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

// Any byte but 0 is true: Pillow's 1-bit images hold 255.
struct Boolean {
  explicit operator double() const { return std::min<std::uint8_t>(byte, 1); }
  std::uint8_t byte;
};

struct BrainFloat {
  explicit operator double() const { return from_bits(std::uint32_t(bits) << 16); }
  std::uint16_t bits;
};

// A subnormal is its integer times 2^-24. The others have their exponent moved.
struct HalfFloat {
  explicit operator double() const {
#ifdef __aarch64__
    __fp16 value;
    std::memcpy(&value, &bits, sizeof value);
    return value;
#else
    const std::uint32_t size = bits & 0x7FFFu, sign = std::uint32_t(bits & 0x8000u) << 16;
    const float normal = from_bits((size << 13) + (size >= 0x7C00u ? 0x70000000u : 0x38000000u));
    return from_bits(sign | 0x3F800000u) *
           (size < 0x400u ? float(std::int32_t(size)) * 0x1p-24f : normal);
#endif
  }
  std::uint16_t bits;
};

template <class T>
void convert(const char* from, Index row_bytes, Index column_bytes, Index rows, Index columns,
             double* __restrict out, Index out_row) {
  const auto copy = [=](auto step) {
    for (Index i = 0; i < rows; ++i) {
      if (rows > 1 && step == sizeof(T)) prefetch_run(from, (i + 8) * row_bytes, columns * step);
      Index j = 0;
#ifdef FISHERLDA_CONVERTS_FLOAT16
      for (; std::is_same_v<T, HalfFloat> && step == sizeof(T) && j + 8 <= columns; j += 8)
        widen_float16(from + i * row_bytes + j * step, out + i * out_row + j);
#endif
      for (; j < columns; ++j) {
        T value;
        std::memcpy(&value, from + i * row_bytes + j * step, sizeof value);
        out[i * out_row + j] = static_cast<double>(value);
      }
    }
  };
  column_bytes == sizeof(T) ? copy(std::integral_constant<Index, sizeof(T)>()) : copy(column_bytes);
}

template <class T>
void pick(const char* from, Index row_bytes, Index column_bytes, Index rows, const Index* columns,
          Index size, double* __restrict out, Index out_row) {
  const auto copy = [=](auto step) {
    for (Index i = 0; i < rows; ++i) {
      FISHERLDA_UNROLL
      for (Index j = 0; j < size; ++j) {
        T value;
        std::memcpy(&value, from + i * row_bytes + columns[j] * step, sizeof value);
        out[i * out_row + j] = static_cast<double>(value);
      }
    }
  };
  column_bytes == sizeof(T) ? copy(std::integral_constant<Index, sizeof(T)>()) : copy(column_bytes);
}

template <class... T>
struct ReadersOf {
  static constexpr decltype(&convert<float>) kConverters[] = {convert<T>...};
  static constexpr decltype(&pick<float>) kPickers[] = {pick<T>...};
};

// In the order of Scalar.
using Readers =
    ReadersOf<float, double, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
              std::uint16_t, std::uint32_t, std::uint64_t, Boolean, HalfFloat, BrainFloat>;

Index total_rows(const std::vector<DenseRows>& chunks) {
  Index total = 0;
  for (const DenseRows& chunk : chunks) total += chunk.count;
  return total;
}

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

void Rows::require_finite(bool allows_nan) const {
  const auto check = [&](double value, Index i, Index j) {
    if (std::isfinite(value) || (allows_nan && std::isnan(value))) return;
    throw std::invalid_argument(
        std::string("X contains ") + (std::isnan(value) ? "NaN" : "infinity") + " at row " +
        std::to_string(number(i)) + ", column " + std::to_string(column_number(j)) + ".");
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
        if (cells_are_finite(block.row(i).head(width))) continue;
        for (Index j = 0; j < width; ++j) check(block(i, j), rows.begin + i, j);
      }
    }
  }
}

void Rows::reject() const {
  require_finite();
  reject_observed();
}

void Rows::reject_observed() const {
  require_finite(true);
  throw std::invalid_argument(
      "The values in X are too large: arithmetic on them overflows float64. Rescale the columns.");
}

void Rows::gather(Span rows, const Index* columns, Index size, double* out, Index out_row) const {
  Matrix block(rows.size(), padded(std::min(size, kColumnBlock)));
  for (Index j = 0, run; j < size; j += run) {
    for (run = 1; run < block.cols() && j + run < size && columns[j + run] == columns[j] + run;)
      ++run;
    read(rows, {columns[j], columns[j] + run}, block.data(), block.cols());
    for (Index i = 0; i < rows.size(); ++i) std::copy_n(&block(i, 0), run, out + i * out_row + j);
  }
}

void Rows::read_column(Index j, double* out) const {
  constexpr Index kStep = 512;
  Matrix block(kStep, padded(1));
  for (Index b = 0; b * kStep < count; ++b) {
    if (b % 64 == 0) checkpoint();
    const Span rows = piece(b, kStep, count);
    read(rows, {j, j + 1}, block.data(), block.cols());
    for (Index i = 0; i < rows.size(); ++i) out[rows.begin + i] = block(i, 0);
  }
}

Matrix Rows::copy(Span rows) const {
  Matrix block = uninitialized(rows.size(), padded(width));
  read(rows, {0, width}, block.data(), block.cols());
  if (block.cols() != width) block = block.leftCols(width).eval();
  if (!cells_are_finite(block)) reject();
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

Vector DenseRows::float32_columns() const {
  return Vector::Ones(type_ == Scalar::f32 || type_ >= Scalar::f16 ? width : 0);
}

IntegerRows DenseRows::integers() const {
  const bool boolean = type_ == Scalar::boolean;
  const Index size = type_ == Scalar::i8 || type_ == Scalar::u8 || boolean ? 1
                     : type_ == Scalar::i16 || type_ == Scalar::u16        ? 2
                                                                           : 0;
  if (size == 0 || column_bytes_ != size) return {};
  return {reinterpret_cast<const std::uint8_t*>(data_), row_bytes_, size,
          type_ == Scalar::i8 || type_ == Scalar::i16, std::uint8_t(boolean ? 1 : 255)};
}

bool DenseRows::fits_single() const {
  return type_ != Scalar::f64 && type_ != Scalar::i32 && type_ != Scalar::i64 &&
         type_ != Scalar::u32 && type_ != Scalar::u64;
}

void DenseRows::prefetch(Span rows, Span columns) const {
  const Index bytes = rows.size() == 1 ? columns.size() * column_bytes_
                      : width == 1     ? rows.size() * row_bytes_
                                       : 0;
  const Index start = rows.begin * row_bytes_ + columns.begin * column_bytes_;
  prefetch_run(data_, start, std::min<Index>(bytes, 4096));
  asm volatile("");  // or GCC takes this function to do nothing, and drops the calls
}

Bytes DenseRows::column_bytes(Index j, Span rows) const {
  if (row_bytes_ <= 0 || row_bytes_ > 8 || (width > 1 && std::abs(column_bytes_) <= row_bytes_))
    return {};
  return {data_ + rows.begin * row_bytes_ + j * column_bytes_, rows.size() * row_bytes_};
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
  Readers::kConverters[static_cast<int>(type_)](
      data_ + rows.begin * row_bytes_ + columns.begin * column_bytes_, row_bytes_, column_bytes_,
      rows.size(), columns.size(), out, out_row);
}

void DenseRows::gather(Span rows, const Index* columns, Index size, double* out,
                       Index out_row) const {
  Readers::kPickers[static_cast<int>(type_)](data_ + rows.begin * row_bytes_, row_bytes_,
                                             column_bytes_, rows.size(), columns, size, out,
                                             out_row);
}

void DenseRows::read_first_column(Span rows, double* out) const {
  const char* const from = data_ + rows.begin * row_bytes_;
  const auto whole = [&](auto value) {
    using T = decltype(value);
    typedef T Packed __attribute__((vector_size(kW * sizeof(T))));
    if (row_bytes_ != sizeof(T)) return Index(0);
    const Index count = rows.size() / kW * kW;
    for (Index i = 0; i < count; i += kW) {
      Packed cells;
      std::memcpy(&cells, from + i * sizeof(T), sizeof cells);
      if constexpr (std::is_same_v<T, float>) {
        store(out + i, widen(cells));
      } else {
        store(out + i, Vec<double>(__builtin_convertvector(cells, Vec<double>)));
      }
    }
    return count;
  };
  const Index done = type_ == Scalar::f64   ? whole(double())
                     : type_ == Scalar::f32 ? whole(float())
                     : type_ == Scalar::i64 ? whole(std::int64_t())
                     : type_ == Scalar::i32 ? whole(std::int32_t())
                                            : 0;
  if (done == rows.size()) return;
  Readers::kConverters[static_cast<int>(type_)](from + done * row_bytes_, 0, row_bytes_, 1,
                                                rows.size() - done, out + done, 0);
}

ColumnRows::ColumnRows(std::vector<std::vector<DenseRows>> columns)
    : Rows(total_rows(columns.at(0)), Index(columns.size())), columns_(std::move(columns)) {
  for (const auto& chunks : columns_) {
    require(!chunks.empty() && total_rows(chunks) == count, "The columns differ in length.");
    Indices& ends = ends_.emplace_back();
    for (const DenseRows& chunk : chunks)
      ends.push_back((ends.empty() ? 0 : ends.back()) + chunk.count);
  }
}

// Calls visit(chunk, its rows, how many came before) for the chunks of a column that hold these
// rows.
template <class Visit>
void ColumnRows::for_chunks(Index j, Span rows, const Visit& visit) const {
  if (columns_[j].size() == 1) return visit(columns_[j][0], rows, 0);
  const Indices& ends = ends_[j];
  Index c = std::upper_bound(ends.begin(), ends.end(), rows.begin) - ends.begin();
  for (Index i = rows.begin; i < rows.end; i = ends[c++]) {
    const Index start = ends[c] - columns_[j][c].count;
    visit(columns_[j][c], Span{i - start, std::min(rows.end, ends[c]) - start}, i - rows.begin);
  }
}

void ColumnRows::prefetch(Span rows, Span columns) const {
  for (Index j = columns.begin; j < columns.end; ++j) {
    for_chunks(j, rows,
               [](const DenseRows& chunk, Span own, Index) { chunk.prefetch(own, {0, 1}); });
  }
}

Bytes ColumnRows::column_bytes(Index j, Span rows) const {
  Bytes first;
  for_chunks(j, rows, [&](const DenseRows& chunk, Span own, Index before) {
    if (before == 0) first = chunk.column_bytes(0, own);
  });
  return first;
}

// A few columns at a time are converted, and then transposed.
void ColumnRows::read(Span rows, Span columns, double* out, Index out_row) const {
  constexpr Index kRun = 128;
  alignas(64) double converted[kW * kRun];
  for (Index first = rows.begin; first < rows.end; first += kRun, out += kRun * out_row) {
    const Span run{first, std::min(first + kRun, rows.end)};
    const Index whole = run.size() / kW * kW;
    for (Index j = 0; j < columns.size(); j += kW) {
      const Index some = std::min(kW, columns.size() - j);
      for (Index v = 0; v < some; ++v) {
        for_chunks(columns.begin + j + v, run, [&](const DenseRows& chunk, Span own, Index before) {
          chunk.read_first_column(own, converted + v * kRun + before);
        });
      }
      for (Index i = 0; i < whole; i += kW) {
        Square<double> square;
        FISHERLDA_UNROLL
        for (Index v = 0; v < kW; ++v)
          square.packet[v] = load(converted + std::min(v, some - 1) * kRun + i);
        transpose(square);
        FISHERLDA_UNROLL
        for (Index v = 0; v < kW; ++v) store(out + (i + v) * out_row + j, square.packet[v]);
      }
      for (Index i = whole; i < run.size(); ++i) {
        for (Index v = 0; v < some; ++v) out[i * out_row + j + v] = converted[v * kRun + i];
      }
    }
  }
}

Vector ColumnRows::float32_columns() const {
  Vector from_float32(width);
  for (Index j = 0; j < width; ++j)
    from_float32[j] = double(columns_[j][0].float32_columns().size());
  return from_float32.any() ? from_float32 : Vector();
}

bool ColumnRows::fits_single() const {
  return std::all_of(columns_.begin(), columns_.end(),
                     [](const auto& chunks) { return chunks[0].fits_single(); });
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

// Every step that does not ascend must be one from a row to the next. Counting the steps, in place
// of looking at each row, lets the loop run on vectors.
ColumnOrder column_order(const std::int32_t* columns, const Index* starts, Index count,
                         Index width) {
  std::atomic<bool> unsorted{false}, out_of_range{false};
  parallel_rows(count, (starts[count] - starts[0]) / (4 * count + 1) + 1, [&](Span rows) {
    const Index begin = starts[rows.begin], end = starts[rows.end];
    if (begin == end) return;
    auto largest = std::uint32_t(columns[begin]);
    std::uint32_t descents = 0;
    for (Index c = begin + 1; c < end; ++c) {
      largest = std::max(largest, std::uint32_t(columns[c]));
      descents += columns[c] <= columns[c - 1];
    }
    for (Index i = rows.begin + 1; i < rows.end; ++i) {
      const Index c = starts[i];
      if (c > starts[i - 1] && c < end) descents -= columns[c] <= columns[c - 1];
    }
    if (descents > 0) unsorted = true;
    if (Index(largest) >= width) out_of_range = true;
  });
  return out_of_range ? ColumnOrder::out_of_range
         : unsorted   ? ColumnOrder::unsorted
                      : ColumnOrder::ascending;
}

void SelectedRows::read(Span rows, Span columns, double* out, Index out_row) const {
  for (Index i = rows.begin, run; i < rows.end; i += run, out += run * out_row) {
    for (run = 1; i + run < rows.end && chosen_[i + run] == chosen_[i] + run;) ++run;
    if (i + 4 < count) all_.prefetch({chosen_[i + 4], chosen_[i + 4] + 1}, columns);
    all_.read({chosen_[i], chosen_[i] + run}, columns, out, out_row);
  }
}

}  // namespace fisherlda
