// NumPy arrays as rows and matrices, and back.
#include "common.hpp"
#include "core/machine/memory.hpp"
#include "core/rows/joined_rows.hpp"

namespace fisherlda::bindings {
namespace {

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

Scalar scalar_of(const py::dtype& type) {
  const auto size = type.itemsize();
  const int order = size == 1 ? 0 : size == 2 ? 1 : size == 4 ? 2 : 3;
  const char kind = is_native(type) ? type.kind() : '?';
  if (kind == 'f' && size == 2) return Scalar::f16;
  if (kind == 'f' && (size == 4 || size == 8)) return size == 4 ? Scalar::f32 : Scalar::f64;
  if (kind == 'b') return Scalar::boolean;
  require(kind == 'i' || kind == 'u', "The array's type cannot be read in place.");
  return static_cast<Scalar>(static_cast<int>(kind == 'i' ? Scalar::i8 : Scalar::u8) + order);
}

py::array read_only(py::array array) {
  array.attr("setflags")(false);
  return array;
}

// Nothing unless the column numbers ascend in each row.
std::optional<HeldRows> sparse_rows(const py::array& values, const py::array& columns,
                                    const py::array& starts, Index width, bool from_float32) {
  const Index count = starts.size() - 1, stored = values.size();
  const Index* const start = elements<Index>(starts, count + 1);
  const auto* const column = elements<std::int32_t>(columns, stored);
  require(count >= 0 && start[0] >= 0 && start[count] <= stored &&
              std::is_sorted(start, start + count + 1),
          "The sparse matrix's row pointers are out of order.");
  const ColumnOrder order = released([&] { return column_order(column, start, count, width); });
  require(order != ColumnOrder::out_of_range,
          "A column number of the sparse matrix is out of range.");
  if (order == ColumnOrder::unsorted) return std::nullopt;
  return HeldRows{std::make_shared<SparseRows>(elements<double>(values, stored), column, start,
                                               count, width, from_float32),
                  py::make_tuple(values, columns, starts)};
}

HeldRows column_rows(const std::vector<std::vector<py::array>>& arrays) {
  std::vector<std::vector<DenseRows>> columns;
  for (const auto& chunks : arrays) {
    columns.emplace_back();
    for (const py::array& a : chunks) {
      require(a.ndim() == 1, "A column must be a 1-D array.");
      columns.back().emplace_back(a.data(), scalar_of(a.dtype()), a.shape(0), 1, a.strides(0), 0);
    }
  }
  return {std::make_shared<ColumnRows>(std::move(columns)), py::cast(arrays)};
}

// Side by side, each of them in chunks that stand one below another.
HeldRows joined_rows(const std::vector<std::vector<py::object>>& parts) {
  std::vector<std::vector<std::shared_ptr<const Rows>>> rows;
  for (const auto& chunks : parts) {
    rows.emplace_back();
    for (const py::object& chunk : chunks) rows.back().push_back(to_rows(chunk).rows);
  }
  return {std::make_shared<JoinedRows>(std::move(rows)), py::cast(parts)};
}

// NumPy has no such type, so the bits come as integers.
HeldRows bfloat16_rows(const py::array& a) {
  require(a.ndim() == 2 && a.itemsize() == 2, "Rows must be a 2-D array.");
  return {std::make_shared<DenseRows>(a.data(), Scalar::bf16, a.shape(0), a.shape(1), a.strides(0),
                                      a.strides(1)),
          a};
}

HeldRows selected_rows(py::handle x, const py::array& chosen) {
  const HeldRows all = to_rows(x);
  const Index* const rows = elements_below<Index>(chosen, chosen.size(), all.rows->count);
  return {std::make_shared<SelectedRows>(*all.rows, rows, chosen.size()),
          py::make_tuple(all, chosen)};
}

py::array column_values(py::handle x, Index j) {
  const HeldRows held = to_rows(x);
  require(j >= 0 && j < held.rows->width, "There is no such column.");
  py::array_t<double> values(held.rows->count);
  double* const out = values.mutable_data();
  released([&] { held.rows->read_column(j, out); });
  return values;
}

}  // namespace

Indices below(const Numbers& numbers, Index limit) {
  const Indices all(numbers.data(), numbers.data() + numbers.size());
  require_below(all.data(), Index(all.size()), limit);
  return all;
}

std::vector<Split> to_splits(const Splits& given, Index limit) {
  std::vector<Split> splits;
  for (const auto& [train, test] : given) {
    splits.push_back({std::nullopt, below(test, limit)});
    if (train) splits.back().train = below(*train, limit);
  }
  return splits;
}

Matrix to_matrix(py::handle array) {
  if (array.is_none()) return {};
  const auto a = array.cast<Doubles>();
  require(a.ndim() <= 2, "An internal array has the wrong shape.");
  Matrix m = uninitialized(a.ndim() == 2 ? a.shape(0) : 1, a.ndim() ? a.shape(a.ndim() - 1) : 1);
  if (m.size() > 0)
    std::memcpy(m.data(), static_cast<const py::array&>(a).data(), m.size() * sizeof(double));
  return m;
}

Vector to_vector(py::handle array) {
  return to_matrix(array).reshaped<Eigen::RowMajor>().transpose();
}

py::array to_array(SharedMatrix m) {
  const Matrix& view = *m;
  const py::capsule owner(new SharedMatrix(std::move(m)),
                          [](void* held) { delete static_cast<SharedMatrix*>(held); });
  return view_of(view, owner);
}

py::array writable_array(Matrix&& m) {
  auto* const held = new Matrix(std::move(m));
  const py::capsule owner(held, [](void* matrix) { delete static_cast<Matrix*>(matrix); });
  return py::array_t<double>({held->rows(), held->cols()}, held->data(), owner);
}

py::array view_of(const Matrix& m, py::handle owner) {
  return read_only(py::array_t<double>({m.rows(), m.cols()}, m.data(), owner));
}

py::array to_array(const Vector& v) {
  py::array_t<double> array(v.size());
  std::copy_n(v.data(), v.size(), array.mutable_data());
  return read_only(std::move(array));
}

py::dict to_dict(const Fields& fields, py::handle owner) {
  py::dict stored;
  for (const Field& f : fields.all()) {
    const auto* const numbers = static_cast<const double*>(f.data);
    stored[f.tag.c_str()] = f.rows * f.cols == 1 ? py::object(py::float_(*numbers))
                            : f.owner
                                ? to_array(f.owner)
                                : read_only(py::array_t<double>({f.rows, f.cols}, numbers, owner));
  }
  return stored;
}

Fields to_fields(const py::dict& stored) {
  Fields fields;
  for (const auto& [tag, value] : stored)
    fields.own(std::string(py::str(tag)).c_str(), to_matrix(value));
  return fields;
}

HeldRows to_rows(py::handle x) {
  if (!py::isinstance<py::array>(x)) return x.cast<HeldRows>();
  const auto a = py::reinterpret_borrow<py::array>(x);
  require(a.ndim() == 2, "Rows must be a 2-D array.");
  return {std::make_shared<DenseRows>(a.data(), scalar_of(a.dtype()), a.shape(0), a.shape(1),
                                      a.strides(0), a.strides(1)),
          a};
}

HeldSample::HeldSample(py::handle x, const py::array& codes, Index classes,
                       const std::optional<py::array>& weights, bool is_fold)
    : held(to_rows(x)),
      owner(py::make_tuple(codes, weights)),
      sample{*held.rows, elements<Label>(codes, held.rows->count),
             weights ? elements<double>(*weights, held.rows->count) : nullptr, classes, is_fold} {
  sample.check();
}

void register_rows(py::module_& m) {
  py::class_<HeldRows>(m, "Rows", py::module_local())
      .def_property_readonly(
          "shape", [](const HeldRows& x) { return py::make_tuple(x.rows->count, x.rows->width); })
      .def_property_readonly("sparse",
                             [](const HeldRows& x) { return x.rows->sparse() != nullptr; });
  py::class_<HeldSample>(m, "Sample", py::module_local())
      .def(py::init<py::handle, const py::array&, Index, const std::optional<py::array>&, bool>());
  m.def("column_rows", &column_rows);
  m.def("joined_rows", &joined_rows);
  m.def("bfloat16_rows", &bfloat16_rows);
  m.def("sparse_rows", &sparse_rows);
  m.def("selected_rows", &selected_rows);
  m.def("require_finite", [](py::handle x) {
    const HeldRows held = to_rows(x);
    released([&] { held.rows->require_finite(); });
  });
  m.def("column_values", &column_values);
  m.def("dense_copy", [](py::handle x) {
    const HeldRows held = to_rows(x);
    return to_array(released([&] { return held.rows->copy({0, held.rows->count}); }));
  });
}

}  // namespace fisherlda::bindings
