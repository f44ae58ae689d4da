// The base class of fisherlda.Predictor. It is written on the plain C API because pybind11's
// dispatch would cost several times as much as scoring a row.
#include "core/predict/predictor.hpp"

#include <pybind11/native_enum.h>

#include "common.hpp"
#include "core/machine/memory.hpp"

namespace fisherlda::bindings {
namespace {

struct State {
  State(const py::object& model, const py::array& classes, const py::object& names)
      : model(model),
        predictor(lower({std::shared_ptr<void>(), model.cast<const Model*>()})),
        names(names),
        classes(classes),
        holds_objects(classes.dtype().flags() & 1),
        labels([this] { return py::tuple(this->classes); }) {
    require(classes.ndim() == 1 && classes.size() == predictor.classes() &&
                (classes.flags() & py::array::c_style),
            "The labels do not match the model.");
  }

  const py::object model;  // keeps what the predictor points to
  const Predictor predictor;
  const py::object names;
  const py::array classes;
  const bool holds_objects;
  const Lazy<py::tuple> labels;  // the classes, once a single row has needed them

  // For one row: the predictor's scratch, and after it room for a row that is strided or out of
  // line.
  double* scratch() {
    const std::size_t size = predictor.scratch_size() + predictor.inputs();
    if (numbers.size() < size) numbers.resize(size);
    return numbers.data();
  }

#ifdef Py_GIL_DISABLED
  static inline thread_local std::vector<double> numbers;
#else
  std::vector<double> numbers;  // the GIL guards them, which is quicker than finding a thread's own
#endif
};

struct Scorer {
  PyObject ob_base;
  State* state;
};

PyTypeObject* array_type;

State& state_of(PyObject* self) { return *reinterpret_cast<Scorer*>(self)->state; }

// Turns a C++ exception into a Python one.
template <class Body>
PyObject* guarded(const Body& body) noexcept {
  try {
    return body().release().ptr();
  } catch (...) {
    set_python_error();
    return nullptr;
  }
}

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
    rows = a.shape()[0];
    count = a.shape()[dimensions - 1];
    step = a.strides()[dimensions - 1];
    writable = a.writeable();
  }

  char* data = nullptr;
  Index size = 0, rows = 0, count = 0, step = 0;
  bool writable = false;

  // Whether the core can read or write it where it lies.
  bool is_plain() const {
    return step == size && (reinterpret_cast<std::uintptr_t>(data) & (size - 1)) == 0;
  }
};

// Returns use(x) for a contiguous row of float or double.
template <class Use>
FISHERLDA_INLINE auto with_row(State& s, const Floats& x, const Use& use) {
  const auto as = [&](auto type) {
    using T = decltype(type);
    if (x.is_plain()) return use(reinterpret_cast<const T*>(x.data));
    double* const staged = s.scratch() + s.predictor.scratch_size();
    for (Index j = 0; j < x.count; ++j) {
      std::memcpy(&type, x.data + j * x.step, sizeof type);
      staged[j] = type;
    }
    return use(static_cast<const double*>(staged));
  };
  return x.size == 8 ? as(double()) : as(float());
}

bool suits(const State& s, const Floats& x) {
  return x.size != 0 && x.count == s.predictor.inputs();
}

// Any row but an array of native floats is converted, or refused, by Python. `holder` then keeps
// it.
Floats converted_row(PyObject* self, PyObject* x, py::object& holder) {
  holder = py::handle(self).attr("_as_row")(py::handle(x));
  const Floats row(holder.ptr(), 1);
  require(suits(state_of(self), row), "The row does not match the model.");
  return row;
}

FISHERLDA_INLINE Floats read_row(PyObject* self, PyObject* x, py::object& holder) {
  if (const Floats row(x, 1); suits(state_of(self), row)) return row;
  return converted_row(self, x, holder);
}

FISHERLDA_INLINE Index classify_row(State& s, const Floats& row) {
  return with_row(s, row, [&](auto* x) { return s.predictor.classify_one(x, s.scratch()); });
}

template <class Out>
bool write_probabilities(State& s, const Floats& row, const Floats& to) {
  std::vector<Out> apart(to.is_plain() ? 0 : to.count);
  Out* const out = to.is_plain() ? reinterpret_cast<Out*>(to.data) : apart.data();
  if (!with_row(s, row,
                [&](auto* x) { return s.predictor.probabilities_one(x, s.scratch(), out); }))
    return false;
  for (std::size_t k = 0; k < apart.size(); ++k)
    std::memcpy(to.data + Index(k) * to.step, &apart[k], sizeof(Out));
  return true;
}

[[noreturn]] void reject_row(PyObject* self, PyObject* x) {
  const py::object row = py::handle(self).attr("_as_row")(py::handle(x));
  to_rows(row.attr("reshape")(1, -1)).rows->reject();
  std::abort();
}

py::dtype float_type(bool single) {
  return single ? py::dtype::of<float>() : py::dtype::of<double>();
}

PyObject* predict_one(PyObject* self, PyObject* x) {
  return guarded([&] {
    State& s = state_of(self);
    py::object holder;
    const Index k = classify_row(s, read_row(self, x, holder));
    if (k < 0) reject_row(self, x);
    return py::reinterpret_borrow<py::object>(PyTuple_GET_ITEM(s.labels->ptr(), k));
  });
}

PyObject* novelty_one(PyObject* self, PyObject* x) {
  return guarded([&] {
    State& s = state_of(self);
    py::object holder;
    const double distance = with_row(s, read_row(self, x, holder), [&](auto* row) {
      return s.predictor.novelty_one(row, s.scratch());
    });
    if (std::isnan(distance)) reject_row(self, x);
    return py::float_(distance);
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
    const Index classes = s.predictor.classes();
    py::object out = py::reinterpret_borrow<py::object>(count + named == 2 ? args[1] : Py_None);
    py::object holder;
    const Floats row = read_row(self, args[0], holder);
    if (out.is_none()) out = py::array(float_type(row.size == 4), classes);
    const Floats to(out.ptr(), 1, true);
    if (to.size == 0 || to.count != classes || !to.writable) {
      throw py::value_error("out must be a writable float32 or float64 array of shape (" +
                            std::to_string(classes) + ",).");
    }
    const auto write = to.size == 8 ? write_probabilities<double> : write_probabilities<float>;
    if (!write(s, row, to)) reject_row(self, args[0]);
    return out;
  });
}

// Small jobs keep the GIL: getting it back from another thread can take milliseconds.
template <class Work>
void run(const State& s, const Rows& rows, const Work& work) {
  if (rows.count * s.predictor.scratch_size() * s.predictor.classes() < 8192) return work();
  released(work);
}

// Null unless the one row is a plain array, and finite.
py::object classify_single(State& s, py::handle x) {
  const Floats row(x.ptr(), 2);
  const Index k = row.rows == 1 && suits(s, row) ? classify_row(s, row) : -1;
  if (k < 0) return {};
  if (s.holds_objects) return s.classes[py::slice(k, k + 1, 1)].attr("copy")();
  const Index size = s.classes.itemsize();
  py::array out(s.classes.dtype(), {Index(1)}, {size});
  std::memcpy(out.mutable_data(), static_cast<const char*>(s.classes.data()) + k * size, size);
  return out;
}

py::object classify(State& s, py::handle x) {
  if (py::object label = classify_single(s, x)) return label;
  const HeldRows held = to_rows(x);
  // Objects are counted references, so those are looked up afterwards, with the GIL.
  const py::array table =
      s.holds_objects
          ? py::module_::import("numpy").attr("arange")(s.classes.size()).cast<py::array>()
          : s.classes;
  py::array out(table.dtype(), held.rows->count);
  const auto* const labels = static_cast<const char*>(table.data());
  char* const to = static_cast<char*>(out.mutable_data());
  const Index bytes = table.itemsize();
  run(s, *held.rows, [&] { s.predictor.classify(*held.rows, labels, bytes, to); });
  return s.holds_objects ? s.classes.attr("take")(out) : py::object(std::move(out));
}

// None unless `x` is a float array that needs no checks in Python.
PyObject* predict_plain(PyObject* self, PyObject* x) {
  State& s = state_of(self);
  const Floats a(x, 2);
  if (a.size == 0 || a.rows == 0 || a.count != s.predictor.inputs()) Py_RETURN_NONE;
  return guarded([&] { return classify(s, x); });
}

PyObject* predict_rows(PyObject* self, PyObject* x) {
  return guarded([&] { return classify(state_of(self), x); });
}

// Calls fill(float*) or fill(double*) on a new array with a row for each of `rows`.
template <class Fill>
py::array filled(const State& s, const Rows& rows, Index columns, bool single, const Fill& fill) {
  require_memory(single ? 0.5 : 1, rows.count, columns, "The result", "Pass the rows in batches.");
  py::array out(float_type(single), {rows.count, columns});
  void* const data = out.mutable_data();
  run(s, rows,
      [&] { single ? fill(static_cast<float*>(data)) : fill(static_cast<double*>(data)); });
  return out;
}

PyObject* evaluate(PyObject* self, PyObject* args) {
  PyObject* x;
  int kind, single;
  if (!PyArg_ParseTuple(args, "Oip", &x, &kind, &single)) return nullptr;
  return guarded([&] {
    const State& s = state_of(self);
    const auto output = static_cast<Output>(kind);
    const HeldRows held = to_rows(x);
    const auto count = [&] { return s.predictor.columns(output); };
    const Index columns = s.predictor.is_prepared(output) ? count() : released(count);
    return filled(s, *held.rows, columns, single,
                  [&](auto* out) { s.predictor.evaluate(*held.rows, output, out); });
  });
}

PyObject* top(PyObject* self, PyObject* args) {
  PyObject* x;
  int k, single;
  if (!PyArg_ParseTuple(args, "Oip", &x, &k, &single)) return nullptr;
  return guarded([&] {
    const State& s = state_of(self);
    const HeldRows held = to_rows(x);
    require_memory(2, held.rows->count, k, "The result", "Pass the rows in batches.");
    py::array_t<Label> labels({held.rows->count, Index(k)});
    Label* const to = labels.mutable_data();
    return py::make_tuple(labels, filled(s, *held.rows, k, single, [&](auto* out) {
                            s.predictor.top(*held.rows, k, to, out);
                          }));
  });
}

PyObject* prepare(PyObject* self, PyObject*) {
  return guarded([&] {
    State& s = state_of(self);
    if (!s.labels.ready()) {
      released([&] { s.predictor.prepare_for_single_rows(); });
      static_cast<void>(*s.labels);
    }
    return py::reinterpret_borrow<py::object>(self);
  });
}

PyObject* create(PyTypeObject* type, PyObject* args, PyObject*) {
  PyObject *model, *classes, *names;
  if (!PyArg_ParseTuple(args, "OO!O", &model, array_type, &classes, &names)) return nullptr;
  return guarded([&] {
    auto state = std::make_unique<State>(py::reinterpret_borrow<py::object>(model),
                                         py::reinterpret_borrow<py::array>(classes),
                                         py::reinterpret_borrow<py::object>(names));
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

template <auto Member>
PyObject* member(PyObject* self, void*) {
  return (state_of(self).*Member).inc_ref().ptr();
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
    {"novelty_one", novelty_one, METH_O,
     "novelty_one($self, x, /)\n--\n\n"
     "The novelty of one row, with no allocation. It needs ``distances=True``."},
    {"_predict_plain", predict_plain, METH_O, nullptr},
    {"_predict_rows", predict_rows, METH_O, nullptr},
    {"_evaluate", evaluate, METH_VARARGS, nullptr},
    {"_top", top, METH_VARARGS, nullptr},
    {"_prepared", prepare, METH_NOARGS, nullptr},
    {}};

PyGetSetDef properties[] = {
    {"n_features", inputs, nullptr, "The width of a row.", nullptr},
    {"classes", member<&State::classes>, nullptr, "The sorted labels, (K,).", nullptr},
    {"feature_names", member<&State::names>, nullptr, "The column names, (d,), or None.", nullptr},
    {"_model", member<&State::model>, nullptr, nullptr, nullptr},
    {}};

PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(create)},
                       {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                       {Py_tp_methods, methods},
                       {Py_tp_getset, properties},
                       {}};

PyType_Spec spec = {"fisherlda.Scorer", sizeof(Scorer), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                    slots};

}  // namespace

void register_predictor(py::module_& m) {
  array_type = reinterpret_cast<PyTypeObject*>(
      py::object(py::module_::import("numpy").attr("ndarray")).release().ptr());
  py::native_enum<Output>(m, "Output", "enum.IntEnum")
      .value("PROBABILITIES", Output::probabilities)
      .value("LOG_PROBABILITIES", Output::log_probabilities)
      .value("DECISIONS", Output::decisions)
      .value("PROJECTION", Output::projection)
      .value("DISTANCES", Output::distances)
      .value("NOVELTY", Output::novelty)
      .finalize();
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
