// The arrays that go into a prediction and come out of it, at as little cost as NumPy allows.
#pragma once

#include "common.hpp"
#include "core/machine/memory.hpp"
#include "core/predict/request.hpp"

namespace fisherlda::bindings {

// The classes, as a result holds them.
class ClassLabels {
 public:
  explicit ClassLabels(const py::array& classes)
      : classes(classes), holds_objects_(classes.dtype().flags() & 1) {}

  // Objects are counted references, so their numbers are written, and looked up with the GIL.
  py::dtype written_type() const {
    return holds_objects_ ? py::dtype::of<Label>() : classes.dtype();
  }
  LabelTable table() const {
    if (holds_objects_) return {};
    return {static_cast<const char*>(classes.data()), classes.itemsize()};
  }
  py::object finished(const py::object& written) const {
    return holds_objects_ ? classes.attr("take")(written) : written;
  }

  const py::array classes;

 private:
  const bool holds_objects_;
};

inline py::dtype float_type(bool single) {
  return single ? py::dtype::of<float>() : py::dtype::of<double>();
}

// New arrays for a request's results. With `rows` negative they are those of a lone row, and have
// no dimension for the rows.
class Results {
 public:
  Results(const ClassLabels& labels, Output output, Index rows, Index columns, bool single)
      : labels_(labels), request_{output, columns, nullptr, single, nullptr, labels.table()} {
    const bool is_flat = output == Output::labels || output == Output::novelty ||
                         (output == Output::decisions && columns == 1);
    if (rows * columns > 1 << 16)
      require_memory(output == Output::top ? 2
                     : single              ? 0.5
                                           : 1,
                     rows, columns, "The result", "Pass the rows in batches.");
    const auto make = [&](const py::dtype& type, py::object& array) {
      const Index size = type.itemsize();
      py::array made = rows < 0 || is_flat
                           ? py::array(type, {rows < 0 ? columns : rows}, {size})
                           : py::array(type, {rows, columns}, {columns * size, size});
      array = made;
      return made.mutable_data();
    };
    if (output != Output::labels) request_.numbers = make(float_type(single), numbers_);
    if (output == Output::labels || output == Output::top)
      request_.labels = static_cast<char*>(make(labels.written_type(), written_));
  }

  const Request& request() const { return request_; }

  // The numbers, the labels, or for the top few both.
  py::object finished() const {
    if (!written_) return numbers_;
    const py::object labels = labels_.finished(written_);
    return numbers_ ? py::make_tuple(labels, numbers_) : labels;
  }

 private:
  const ClassLabels& labels_;
  py::object numbers_, written_;
  Request request_;
};

inline PyTypeObject* array_type;

// The last dimension of an ndarray of native floats. `size` is 0 for any other object.
struct Floats {
  __attribute__((flatten)) Floats(PyObject* object, int dimensions, bool subclasses = false) {
    if (Py_TYPE(object) != array_type && !(subclasses && PyObject_TypeCheck(object, array_type)))
      return;
    const auto a = py::reinterpret_borrow<py::array>(object);
    const py::dtype type = a.dtype();
    if (a.ndim() != dimensions || !is_native(type)) return;
    size = type.char_() == 'd' ? 8 : type.char_() == 'f' ? 4 : 0;
    data = static_cast<char*>(const_cast<void*>(a.data()));
    rows = dimensions == 1 ? 1 : a.shape()[0];
    row_step = a.strides()[0];
    count = a.shape()[dimensions - 1];
    step = a.strides()[dimensions - 1];
    writable = a.writeable();
  }

  char* data = nullptr;
  Index size = 0, rows = 0, count = 0, row_step = 0, step = 0;
  bool writable = false;

  DenseRows as_rows() const {
    return {data, size == 4 ? Scalar::f32 : Scalar::f64, rows, count, row_step, step};
  }

  // Whether the core can read or write it where it lies.
  bool is_plain() const {
    return step == size && (reinterpret_cast<std::uintptr_t>(data) & (size - 1)) == 0;
  }
};

}  // namespace fisherlda::bindings
