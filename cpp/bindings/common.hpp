// What the binding files share: arrays in and out, and running without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "core/heldout/folds.hpp"
#include "core/machine/parallel.hpp"
#include "core/model/fields.hpp"
#include "core/rows/sample.hpp"

namespace fisherlda {
class Predictor;
struct TargetSample;
}  // namespace fisherlda

namespace fisherlda::bindings {

namespace py = pybind11;
using namespace py::literals;

void register_runtime(py::module_& m);
void register_rows(py::module_& m);
void register_interchange(py::module_& m);
void register_labels(py::module_& m);
void register_statistics(py::module_& m);
void register_models(py::module_& m);
void register_program(py::module_& m);
void register_analysis(py::module_& m);
void register_spec(py::module_& m);
void register_training(py::module_& m);
void register_selection(py::module_& m);
void register_decoding(py::module_& m);
void register_predictor(py::module_& m);
void register_targets(py::module_& m);
void register_online(py::module_& m);
void register_plda(py::module_& m);
void register_model_file(py::module_& m);

// Raises KeyboardInterrupt, or whatever else a pending signal's handler raises.
void poll_signals();

// Takes back the GIL. If the interpreter is closing, the thread sleeps here until the process ends.
void resume(PyThreadState* state);

// Runs `work` without the GIL, open to Ctrl-C.
template <class Work>
auto released(const Work& work) {
  const InterruptScope scope(poll_signals);
  struct Released {
    ~Released() { resume(state); }
    PyThreadState* state = PyEval_SaveThread();
  } const release;
  return work();
}

// From within `released`, runs `work` with the GIL.
template <class Work>
auto with_gil(const Work& work) {
  resume(PyGILState_GetThisThreadState());
  struct Held {
    ~Held() { PyEval_SaveThread(); }
  } const held;
  return work();
}

// Sets the Python exception for the C++ one that is being handled.
void set_python_error();

// Whether the type's bytes are in this machine's order, however that is spelled.
inline bool is_native(const py::dtype& type) {
  return type.byteorder() != (PY_LITTLE_ENDIAN ? '>' : '<');
}

// The elements of a contiguous array that must already have this type.
template <class T>
const T* elements(const py::array& array, Index size) {
  require(py::isinstance<py::array_t<T, py::array::c_style>>(array) && array.size() == size &&
              reinterpret_cast<std::uintptr_t>(array.data()) % alignof(T) == 0,
          "An internal array has the wrong type or size.");
  return static_cast<const T*>(array.data());
}

template <class T>
void require_below(const T* values, Index count, Index limit) {
  std::make_unsigned_t<T> largest = 0;
  for (Index i = 0; i < count; ++i) largest = std::max(largest, std::make_unsigned_t<T>(values[i]));
  require(count == 0 || (T(largest) >= 0 && Index(largest) < limit), "An index is out of range.");
}

// Elements that must all be from 0 and less than `limit`.
template <class T>
const T* elements_below(const py::array& array, Index size, Index limit) {
  const T* const values = elements<T>(array, size);
  require_below(values, size, limit);
  return values;
}

using Numbers = py::array_t<Index, py::array::c_style | py::array::forcecast>;
using Splits = std::vector<std::pair<std::optional<Numbers>, Numbers>>;

// Copies, which throw unless every number is from 0 and less than `limit`.
Indices below(const Numbers& numbers, Index limit);
std::vector<Split> to_splits(const Splits& splits, Index limit);

// Copies. None gives an empty result, and a 1-D array one row.
Matrix to_matrix(py::handle array);
Vector to_vector(py::handle array);

// Read-only arrays that own, or share, the numbers.
py::array to_array(SharedMatrix m);
inline py::array to_array(Matrix&& m) { return to_array(share(std::move(m))); }
py::array to_array(const Vector& v);
py::array view_of(const Matrix& m, py::handle owner);

// A read-only property that gives a member as an array, or as None if it is empty.
template <class Class, class Member>
auto array_property(Member Class::* member) {
  return [member](const py::object& self) -> py::object {
    const Member& value = self.cast<const Class&>().*member;
    if (value.size() == 0) return py::none();
    if constexpr (std::is_same_v<Member, Matrix>) {
      return view_of(value, self);
    } else {
      return to_array(value);
    }
  };
}

// Stored fields as a dict of arrays and numbers, which may be views that keep `owner` alive.
py::dict to_dict(const Fields& fields, py::handle owner);
Fields to_fields(const py::dict& stored);

// A result that is the caller's own.
py::array writable_array(Matrix&& m);

// Rows, with the Python objects whose memory they read.
struct HeldRows {
  std::shared_ptr<const Rows> rows;
  py::object owner;
};

// From a 2-D array of a native numeric type, or a Rows object.
HeldRows to_rows(py::handle x);

// Labelled rows, checked once so that the core can trust the labels.
struct HeldSample {
  HeldSample(py::handle x, const py::array& codes, Index classes,
             const std::optional<py::array>& weights, bool is_fold);

  HeldRows held;
  py::object owner;
  Sample sample;
};

// Each target's sample, and the columns of `all` that its rows are.
using TargetSamples = std::vector<std::pair<const HeldSample*, Numbers>>;
std::vector<TargetSample> to_targets(const Rows& all, const TargetSamples& samples);

// That of a fisherlda.Predictor.
const Predictor& predictor_of(py::handle scorer);

}  // namespace fisherlda::bindings
