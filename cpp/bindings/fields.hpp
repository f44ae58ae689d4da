// The fields that a core type lists, to and from Python. An empty array is None, or is left out.
#pragma once

#include "common.hpp"

namespace fisherlda::bindings {

// `owner` keeps a matrix alive, which is then not copied.
template <class T>
py::object field_to_python(const T& value, py::handle owner) {
  if constexpr (std::is_arithmetic_v<T>) {
    return py::cast(value);
  } else if (value.size() == 0) {
    return py::none();
  } else if constexpr (std::is_same_v<T, Matrix>) {
    return owner ? view_of(value, owner) : to_array(Matrix(value));
  } else {
    return to_array(value);
  }
}

template <class T>
void add_field(py::dict& fields, const char* name, const T& value, py::handle owner) {
  const py::object converted = field_to_python(value, owner);
  if (!converted.is_none()) fields[name] = converted;
}

// Leaves the value alone if the field is not there. A file's scalars come as arrays of one number.
template <class T>
void read_field(const py::dict& fields, const char* name, T& value) {
  if (!fields.contains(name)) return;
  if constexpr (std::is_arithmetic_v<T>) {
    const Vector number = to_vector(fields[name]);
    require(number.size() == 1 && (std::is_floating_point_v<T> || std::abs(number[0]) < 0x1p53),
            "A stored number is not valid.");
    value = static_cast<T>(number[0]);
  } else if constexpr (std::is_same_v<T, Matrix>) {
    value = to_matrix(fields[name]);
  } else {
    value = to_vector(fields[name]);
  }
}

}  // namespace fisherlda::bindings
