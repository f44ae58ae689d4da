// The base class of fisherlda.Predictor. It is written on the plain C API because pybind11's
// dispatch would cost several times as much as scoring a row.
#include "core/predict/predictor.hpp"

#include "common.hpp"
#include "core/machine/memory.hpp"

namespace fisherlda::bindings {
namespace {

using Api = py::detail::npy_api;
using Array = py::detail::PyArray_Proxy;

struct State {
  State(Coefficients coefficients, const py::array& classes)
      : predictor(std::move(coefficients)),
        classes(classes),
        labels(classes),
        holds_objects(classes.dtype().attr("hasobject").cast<bool>()),
        scratch(Buffer<double>::Zero(predictor.scratch_size())) {
    require(classes.ndim() == 1 && classes.size() == predictor.classes() &&
                (classes.flags() & py::array::c_style),
            "The labels do not match the model.");
  }

  const Predictor predictor;
  const py::array classes;
  const py::tuple labels;
  const bool holds_objects;
  Buffer<double> scratch;  // for one row; the GIL guards it
};

struct Scorer {
  PyObject ob_base;
  State* state;
};

PyTypeObject* array_type;
PyObject *float64, *float32;

State& state_of(PyObject* self) { return *reinterpret_cast<Scorer*>(self)->state; }

// Turns a C++ exception into a Python one.
template <class Body>
PyObject* guarded(const Body& body) noexcept {
  try {
    return body().release().ptr();
  } catch (...) {
    py::detail::try_translate_exceptions();
    return nullptr;
  }
}

// Null unless `object` is a float32 or float64 ndarray of this many dimensions.
const Array* floats(PyObject* object, int dimensions) {
  if (Py_TYPE(object) != array_type) return nullptr;
  const Array* const a = py::detail::array_proxy(object);
  return a->nd == dimensions && (a->descr == float64 || a->descr == float32) ? a : nullptr;
}

template <class T>
void copy_in(const char* from, Index step, Index count, double* to) {
  const auto copy = [&](auto bytes) {
    for (Index j = 0; j < count; ++j) {
      T value;
      std::memcpy(&value, from + j * bytes, sizeof value);
      to[j] = value;
    }
  };
  step == sizeof(T) ? copy(std::integral_constant<Index, sizeof(T)>()) : copy(step);
}

template <class T>
void copy_out(const double* from, Index count, char* to, Index step) {
  for (Index k = 0; k < count; ++k) {
    const T value = static_cast<T>(from[k]);
    std::memcpy(to + k * step, &value, sizeof value);
  }
}

// Puts the last dimension of `a` in the scratch row, if it has the model's width.
bool stage(State& s, const Array* a) {
  if (!a || a->dimensions[a->nd - 1] != s.predictor.inputs()) return false;
  (a->descr == float64 ? copy_in<double> : copy_in<float>)(a->data, a->strides[a->nd - 1],
                                                           s.predictor.inputs(), s.scratch.data());
  return true;
}

// Any other row is converted, or refused, by Python. Returns whether the row is float32.
bool stage_row(PyObject* self, PyObject* x) {
  py::object converted;
  if (!stage(state_of(self), floats(x, 1))) {
    converted = py::handle(self).attr("_as_row")(py::handle(x));
    x = converted.ptr();
    require(stage(state_of(self), floats(x, 1)), "The row does not match the model.");
  }
  return py::detail::array_proxy(x)->descr == float32;
}

[[noreturn]] void reject_row(PyObject* self, PyObject* x) {
  const py::object row = py::handle(self).attr("_as_row")(py::handle(x));
  to_rows(row.attr("reshape")(1, -1)).rows->reject();
  std::abort();
}

py::object new_array(PyObject* type, int dimensions, const Py_intptr_t* shape) {
  Py_INCREF(type);
  PyObject* const a = Api::get().PyArray_NewFromDescr_(array_type, type, dimensions, shape, nullptr,
                                                       nullptr, 0, nullptr);
  if (!a) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(a);
}

char* data_of(py::handle array) { return py::detail::array_proxy(array.ptr())->data; }

PyObject* predict_one(PyObject* self, PyObject* x) {
  return guarded([&] {
    State& s = state_of(self);
    stage_row(self, x);
    const Index k = s.predictor.classify_one(s.scratch.data());
    if (k < 0) reject_row(self, x);
    return py::reinterpret_borrow<py::object>(PyTuple_GET_ITEM(s.labels.ptr(), k));
  });
}

PyObject* predict_proba_one(PyObject* self, PyObject* const* args, Py_ssize_t count,
                            PyObject* names) {
  return guarded([&] {
    const Py_ssize_t named = names ? PyTuple_GET_SIZE(names) : 0;
    if (count < 1 || count + named > 2 ||
        (named && PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(names, 0), "out") != 0)) {
      throw py::type_error("The signature is predict_proba_one(x, /, out=None).");
    }
    State& s = state_of(self);
    const Py_intptr_t classes = s.predictor.classes();
    py::object out = py::reinterpret_borrow<py::object>(count + named == 2 ? args[1] : Py_None);
    const bool single = stage_row(self, args[0]);
    // Nothing from here to the copy runs Python code, which could hand the scratch row to another
    // thread.
    const double* const probabilities = s.predictor.probabilities_one(s.scratch.data());
    if (!probabilities) reject_row(self, args[0]);
    if (out.is_none()) out = new_array(single ? float32 : float64, 1, &classes);
    const Array* const a =
        py::isinstance<py::array>(out) ? py::detail::array_proxy(out.ptr()) : nullptr;
    const auto holds = [&](PyObject* type) {
      return a->descr == type || Api::get().PyArray_EquivTypes_(a->descr, type);
    };
    if (!a || a->nd != 1 || a->dimensions[0] != classes ||
        !(a->flags & Api::NPY_ARRAY_WRITEABLE_) ||
        !(a->descr == float32 || holds(float64) || holds(float32))) {
      throw py::value_error("out must be a writable float32 or float64 array of shape (" +
                            std::to_string(classes) + ",).");
    }
    (a->descr != float32 && holds(float64) ? copy_out<double> : copy_out<float>)(probabilities,
                                                                                 classes, a->data,
                                                                                 a->strides[0]);
    return out;
  });
}

// Small jobs keep the GIL: getting it back from another thread can take milliseconds.
template <class Work>
void run(const State& s, const Rows& rows, const Work& work) {
  if (rows.count * s.predictor.scratch_size() * s.predictor.classes() < 4096) return work();
  released(work);
}

py::object classify(State& s, py::handle x) {
  const Array* const classes = py::detail::array_proxy(s.classes.ptr());
  const bool objects = s.holds_objects;
  const Index size = s.classes.itemsize();

  const Array* const a = floats(x.ptr(), 2);
  const Index k =
      a && a->dimensions[0] == 1 && stage(s, a) ? s.predictor.classify_one(s.scratch.data()) : -1;
  if (k >= 0 && objects) return s.classes[py::slice(k, k + 1, 1)].attr("copy")();
  if (k >= 0) {
    py::object out = new_array(classes->descr, 1, a->dimensions);
    std::memcpy(data_of(out), classes->data + k * size, size);

    return out;
  }

  const HeldRows held = to_rows(x);
  const Py_intptr_t n = held.rows->count;
  // Objects are counted references, so those are looked up afterwards, with the GIL.
  const py::array table =
      objects ? py::module_::import("numpy").attr("arange")(s.classes.size()).cast<py::array>()
              : s.classes;
  const py::object out = new_array(table.dtype().ptr(), 1, &n);
  const Index bytes = table.itemsize();
  run(s, *held.rows,
      [&] { s.predictor.classify(*held.rows, data_of(table), bytes, data_of(out)); });
  return objects ? s.classes.attr("take")(out) : out;
}

// None unless `x` is a float array that needs no checks in Python.
PyObject* predict_plain(PyObject* self, PyObject* x) {
  State& s = state_of(self);
  const Array* const a = floats(x, 2);
  if (!a || a->dimensions[0] == 0 || a->dimensions[1] != s.predictor.inputs()) Py_RETURN_NONE;
  return guarded([&] { return classify(s, x); });
}

PyObject* predict_rows(PyObject* self, PyObject* x) {
  return guarded([&] { return classify(state_of(self), x); });
}

PyObject* evaluate(PyObject* self, PyObject* args) {
  PyObject* x;
  int kind, single;
  if (!PyArg_ParseTuple(args, "Oip", &x, &kind, &single)) return nullptr;
  return guarded([&] {
    const State& s = state_of(self);
    const auto output = static_cast<Output>(kind);
    const HeldRows held = to_rows(x);
    const Py_intptr_t shape[] = {held.rows->count, s.predictor.columns(output)};
    require_memory(single ? 0.5 : 1, shape[0], shape[1], "The result", "Pass the rows in batches.");
    py::object out = new_array(single ? float32 : float64, 2, shape);
    char* const data = data_of(out);
    run(s, *held.rows, [&] {
      single ? s.predictor.evaluate(*held.rows, output, reinterpret_cast<float*>(data))
             : s.predictor.evaluate(*held.rows, output, reinterpret_cast<double*>(data));
    });
    return out;
  });
}

Coefficients coefficients_of(const py::dict& arrays, py::handle map) {
  const auto get = [&](const char* name) { return arrays.attr("get")(name); };
  return {map.is_none() ? nullptr : map.cast<std::shared_ptr<FeatureMap>>(),
          to_vector(get("centre")),
          to_vector(get("bias")),
          to_matrix(get("weights")),
          to_vector(get("common")),
          to_matrix(get("axes")),
          to_vector(get("origin")),
          to_matrix(get("means")),
          to_matrix(get("factors")),
          to_matrix(get("precisions"))};
}

PyObject* create(PyTypeObject* type, PyObject* args, PyObject*) {
  PyObject *arrays, *map, *classes;
  if (!PyArg_ParseTuple(args, "O!OO!", &PyDict_Type, &arrays, &map, array_type, &classes))
    return nullptr;
  return guarded([&] {
    auto state =
        std::make_unique<State>(coefficients_of(py::reinterpret_borrow<py::dict>(arrays), map),
                                py::reinterpret_borrow<py::array>(classes));
    auto self = py::reinterpret_steal<py::object>(type->tp_alloc(type, 0));
    if (!self) throw py::error_already_set();
    reinterpret_cast<Scorer*>(self.ptr())->state = state.release();
    return self;
  });
}

void destroy(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  delete reinterpret_cast<Scorer*>(self)->state;
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* inputs(PyObject* self, void*) {
  return PyLong_FromSsize_t(state_of(self).predictor.inputs());
}

PyMethodDef methods[] = {
    {"predict_one", predict_one, METH_O,
     "predict_one($self, x, /)\n--\n\n"
     "The label of one row of shape (n_features,). A float array costs no allocation."},
    {"predict_proba_one",
     reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(predict_proba_one)),
     METH_FASTCALL | METH_KEYWORDS,
     "predict_proba_one($self, x, /, out=None)\n--\n\n"
     "The probabilities of one row, of shape (n_classes,), written to `out` if it is given."},
    {"_predict_plain", predict_plain, METH_O, nullptr},
    {"_predict_rows", predict_rows, METH_O, nullptr},
    {"_evaluate", evaluate, METH_VARARGS, nullptr},
    {}};

PyGetSetDef properties[] = {{"n_features", inputs, nullptr, "The width of a row.", nullptr}, {}};

PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(create)},
                       {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                       {Py_tp_methods, methods},
                       {Py_tp_getset, properties},
                       {}};

PyType_Spec spec = {"fisherlda.Scorer", sizeof(Scorer), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                    slots};

}  // namespace

void register_predictor(py::module_& m) {
  array_type = Api::get().PyArray_Type_;
  float64 = py::dtype::of<double>().release().ptr();
  float32 = py::dtype::of<float>().release().ptr();
  PyObject* const type = PyType_FromSpec(&spec);
  if (!type) throw py::error_already_set();
  m.attr("Scorer") = py::reinterpret_steal<py::object>(type);
  // CPython's fast call of a C method needs the exact type that it was defined on, so the
  // subclass takes its own copies.
  m.def("adopt_methods", [](const py::type& subclass) {
    for (PyMethodDef* method = methods; method->ml_name; ++method) {
      subclass.attr(method->ml_name) = py::reinterpret_steal<py::object>(
          PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(subclass.ptr()), method));
    }
  });
}

}  // namespace fisherlda::bindings
