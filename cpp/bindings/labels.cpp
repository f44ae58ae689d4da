// Label encoding.
#include "core/rows/labels.hpp"

#include "common.hpp"

namespace fisherlda::bindings {
namespace {

template <class T>
std::optional<Indices> as_integers(const void* labels, Index n, Label* codes) {
  if (reinterpret_cast<std::uintptr_t>(labels) % sizeof(T) != 0) return std::nullopt;
  return encode_integers(static_cast<const T*>(labels), n, codes);
}

// Objects are told apart as a dict does it. A label is often one object repeated, so a small
// cache of addresses stands in front.
Indices encode_objects(PyObject* const* labels, Index n, Label* codes) {
  Indices rows;
  const py::dict known;
  std::vector<std::pair<py::object, Label>> cache(256);
  for (Index i = 0; i < n; ++i) {
    if (i % (1 << 18) == 0 && PyErr_CheckSignals() != 0) throw py::error_already_set();
    PyObject* const label = labels[i] ? labels[i] : Py_None;
    auto& [cached, code] =
        cache[reinterpret_cast<std::uintptr_t>(label) * 0x9E3779B97F4A7C15u >> 56];
    if (cached.ptr() != label) {
      cached = py::reinterpret_borrow<py::object>(label);
      const py::int_ next(rows.size());
      PyObject* const found = PyDict_SetDefault(known.ptr(), label, next.ptr());
      if (!found) throw py::error_already_set();
      code = static_cast<Label>(PyLong_AsLong(found));
      if (code == Label(rows.size())) rows.push_back(i);
    }
    codes[i] = code;
  }
  return rows;
}

// Class numbers, a row for each class, and whether the classes are already distinct and ascending.
py::tuple encode(const py::array& y) {
  require(y.ndim() == 1 && (y.flags() & py::array::c_style), "Labels must be contiguous.");
  const Index n = y.size(), size = y.itemsize();
  const void* const labels = y.data();
  const char kind = y.dtype().kind();
  const bool native = is_native(y.dtype());
  py::array_t<Label> array(n);
  Label* const codes = array.mutable_data();
  bool ascending = false;
  Indices rows;
  if (kind == 'O') {
    rows = encode_objects(static_cast<PyObject* const*>(labels), n, codes);
  } else {
    rows = released([&] {
      if (native && (kind == 'i' || kind == 'u' || kind == 'b')) {
        const auto by_table = size == 1   ? as_integers<std::int8_t>
                              : size == 2 ? as_integers<std::int16_t>
                              : size == 4 ? as_integers<std::int32_t>
                                          : as_integers<std::int64_t>;
        if (const auto found = by_table(labels, n, codes)) {
          ascending = kind == 'i';
          return *found;
        }
      }
      return encode_bytes(static_cast<const char*>(labels), n, size, codes);
    });
  }
  return py::make_tuple(array, py::array_t<Index>(Index(rows.size()), rows.data()), ascending);
}

}  // namespace

void register_labels(py::module_& m) {
  m.def("encode_labels", &encode);
  m.def("renumber", [](py::array codes, const py::array& table) {
    elements<Label>(codes, codes.size());
    Label* const first = static_cast<Label*>(codes.mutable_data());
    const Label* const numbers = elements<Label>(table, table.size());
    const Index n = codes.size();
    released([&] { renumber(first, n, numbers); });
  });
}

}  // namespace fisherlda::bindings
