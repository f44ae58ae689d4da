// The base class of fisherlda.Predictor. It is written on the plain C API because pybind11's
// dispatch would cost several times as much as scoring a row.
#include "core/predict/predictor.hpp"

#include <pybind11/native_enum.h>

#include "prediction_arrays.hpp"

namespace fisherlda::bindings {
namespace {

struct State {
  State(const py::object& model, const py::array& classes, const py::object& names)
      : model(model),
        predictor(lower({std::shared_ptr<void>(), model.cast<const Model*>()})),
        names(names),
        labels(classes),
        label_objects([this] { return py::tuple(labels.classes); }) {
    require(classes.ndim() == 1 && classes.size() == predictor.classes() &&
                (classes.flags() & py::array::c_style),
            "The labels do not match the model.");
  }

  const py::object model;  // keeps what the predictor points to
  const Predictor predictor;
  const py::object names;
  const ClassLabels labels;
  const Lazy<py::tuple> label_objects;  // once a single row has needed them

  // For one row: room for a row that is strided or out of line, and then the predictor's scratch.
  double* room_for(Output output) {
    const std::size_t size = predictor.inputs() + predictor.scratch_size(output);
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

// Returns use(x, scratch) for a contiguous row of float or double.
template <class Use>
FISHERLDA_INLINE auto with_row(State& s, const Floats& x, Output output, const Use& use) {
  const bool needs_room =
      output != Output::labels || !x.is_plain() || !s.predictor.classifies_without_scratch();
  double* const staged = needs_room ? s.room_for(output) : nullptr;
  double* const scratch = needs_room ? staged + x.count : nullptr;
  const auto as = [&](auto type) {
    using T = decltype(type);
    if (x.is_plain()) return use(reinterpret_cast<const T*>(x.data), scratch);
    for (Index j = 0; j < x.count; ++j) {
      std::memcpy(&type, x.data + j * x.step, sizeof type);
      staged[j] = type;
    }
    return use(static_cast<const double*>(staged), scratch);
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

Index cost_of_a_row(const State& s, const Request& request) {
  return s.predictor.scratch_size(request.output) * s.predictor.classes();
}

// Small jobs keep the GIL: getting it back from another thread can take milliseconds.
void answer(const State& s, const Rows& rows, const Request& request) {
  const auto work = [&] { s.predictor.answer(rows, request); };
  const Index cost = rows.count * cost_of_a_row(s, request);
  cost < 1 << 15 ? work() : released(work);
}

// Where one row fails, the path for any number of them finds the reason.
void answer(State& s, const Floats& x, const Request& request) {
  const auto alone = [&](auto* row, double* scratch) {
    return s.predictor.answer_one(row, request, scratch);
  };
  if (x.rows != 1 || !with_row(s, x, request.output, alone)) answer(s, x.as_rows(), request);
}

// `k` counts only for the top few.
Index columns_of(const State& s, Output output, Index k = 0) {
  if (output == Output::top) require_top(k, s.predictor.classes());
  if (output == Output::top || output == Output::labels) return output == Output::top ? k : 1;
  const auto count = [&] { return s.predictor.columns(output); };
  return s.predictor.is_prepared(output) ? count() : released(count);
}

PyObject* predict_one(PyObject* self, PyObject* x) {
  return guarded([&] {
    State& s = state_of(self);
    py::object holder;
    const Floats row = read_row(self, x, holder);
    Label k = Label(with_row(s, row, Output::labels, [&](auto* cells, double* scratch) {
      return s.predictor.classify_one(cells, scratch);
    }));
    if (k < 0) answer(s, row.as_rows(), Request::for_labels(&k));
    return py::reinterpret_borrow<py::object>(PyTuple_GET_ITEM(s.label_objects->ptr(), k));
  });
}

PyObject* novelty_one(PyObject* self, PyObject* x) {
  return guarded([&] {
    py::object holder;
    double distance;
    answer(state_of(self), read_row(self, x, holder),
           Request::for_numbers(Output::novelty, 1, &distance));
    return py::float_(distance);
  });
}

// The second argument of a method(x, /, name), or null. Throws if the arguments are any others.
PyObject* second_argument(PyObject* const* args, Py_ssize_t count, PyObject* names,
                          const char* name, const char* usage) {
  const Py_ssize_t named = names ? PyTuple_GET_SIZE(names) : 0;
  if (count < 1 || count + named > 2 ||
      (named && PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(names, 0), name) != 0))
    throw py::type_error(usage);
  return count + named == 2 ? args[1] : nullptr;
}

template <Output Kind>
PyObject* numbers_of_one(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* names) {
  return guarded([&] {
    PyObject* const given =
        second_argument(args, count, names, "out", "The arguments are (x, /, out=None).");
    State& s = state_of(self);
    py::object holder;
    const Index columns = columns_of(s, Kind);
    const Floats row = read_row(self, args[0], holder);
    if (!given || given == Py_None) {
      const Results results(s.labels, Kind, -1, columns, row.size == 4);
      answer(s, row, results.request());
      return results.finished();
    }
    const Floats to(given, 1, true);
    if (to.size == 0 || to.count != columns || !to.writable) {
      throw py::value_error("out must be a writable float32 or float64 array of shape (" +
                            std::to_string(columns) + ",).");
    }
    std::vector<double> apart(to.is_plain() ? 0 : columns);
    char* const out = to.is_plain() ? to.data : reinterpret_cast<char*>(apart.data());
    answer(s, row, {Kind, columns, out, to.size == 4, nullptr, {}});
    for (Index k = 0; k < Index(apart.size()); ++k)
      std::memcpy(to.data + k * to.step, out + k * to.size, to.size);
    return py::reinterpret_borrow<py::object>(given);
  });
}

// Python checks, and names the fault in, any k but a plain integer in range.
Index top_count(PyObject* self, PyObject* k) {
  int overflows = 0;
  const long plain = PyLong_CheckExact(k) ? PyLong_AsLongAndOverflow(k, &overflows) : 0;
  if (plain >= 1 && plain <= state_of(self).predictor.classes()) return plain;
  return py::handle(self).attr("_as_count")(py::handle(k)).cast<Index>();
}

PyObject* predict_top_k_one(PyObject* self, PyObject* const* args, Py_ssize_t count,
                            PyObject* names) {
  return guarded([&] {
    constexpr const char* kUsage = "The arguments are (x, /, k).";
    PyObject* const k = second_argument(args, count, names, "k", kUsage);
    if (!k) throw py::type_error(kUsage);
    State& s = state_of(self);
    py::object holder;
    const Index columns = columns_of(s, Output::top, top_count(self, k));
    const Floats row = read_row(self, args[0], holder);
    const Results results(s.labels, Output::top, -1, columns, row.size == 4);
    answer(s, row, results.request());
    return results.finished();
  });
}

// The arguments are x, an Output, k, and whether the results are float32. Without the last, it
// gives None unless x is a float array that needs no checks in Python.
PyObject* answer_rows(PyObject* self, PyObject* const* args, Py_ssize_t count) {
  return guarded([&]() -> py::object {
    require(count == 3 || count == 4, "The arguments are x, an Output, k and perhaps a flag.");
    State& s = state_of(self);
    const Floats plain(args[0], 2);
    const bool is_plain = plain.rows > 0 && suits(s, plain);
    if (count == 3 && !is_plain) return py::none();
    const long number = PyLong_AsLong(args[1]);
    require(number >= 0 && number <= long(Output::top), "There is no such output.");
    const auto output = Output(number);
    const Index columns =
        columns_of(s, output, output == Output::top ? top_count(self, args[2]) : 0);
    const bool single = count == 3 ? plain.size == 4 : args[3] == Py_True;
    const HeldRows held = is_plain ? HeldRows() : to_rows(args[0]);
    const Results results(s.labels, output, is_plain ? plain.rows : held.rows->count, columns,
                          single);
    const Request& request = results.request();
    if (!is_plain) {
      answer(s, *held.rows, request);
    } else if (output == Output::labels || cost_of_a_row(s, request) < 1 << 19) {
      answer(s, plain, request);
    } else {
      answer(s, plain.as_rows(), request);  // which lets other threads run, even for one row
    }
    return results.finished();
  });
}

PyObject* prepare(PyObject* self, PyObject*) {
  return guarded([&] {
    State& s = state_of(self);
    if (!s.label_objects.ready()) {
      released([&] { s.predictor.prepare_for_single_rows(); });
      static_cast<void>(*s.label_objects);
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

PyObject* classes(PyObject* self, void*) { return state_of(self).labels.classes.inc_ref().ptr(); }

template <auto Member>
PyObject* member(PyObject* self, void*) {
  return (state_of(self).*Member).inc_ref().ptr();
}

template <class Function>
PyCFunction as_method(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

PyMethodDef methods[] = {
    {"predict_one", predict_one, METH_O,
     "predict_one($self, x, /)\n--\n\n"
     "The label of one row of shape (n_features,). A float array costs no allocation."},
    {"predict_proba_one", as_method(numbers_of_one<Output::probabilities>),
     METH_FASTCALL | METH_KEYWORDS,
     "predict_proba_one($self, x, /, out=None)\n--\n\n"
     "The probabilities of one row, of shape (n_classes,), written to `out` if it is given."},
    {"transform_one", as_method(numbers_of_one<Output::projection>), METH_FASTCALL | METH_KEYWORDS,
     "transform_one($self, x, /, out=None)\n--\n\n"
     "The coordinates of one row, of shape (n_components,), written to `out` if it is given."},
    {"predict_top_k_one", as_method(predict_top_k_one), METH_FASTCALL | METH_KEYWORDS,
     "predict_top_k_one($self, x, /, k)\n--\n\n"
     "The k likeliest labels of one row and their probabilities, each (k,), best first."},
    {"novelty_one", novelty_one, METH_O,
     "novelty_one($self, x, /)\n--\n\n"
     "The novelty of one row, with no allocation. It needs ``distances=True``."},
    {"_answer", as_method(answer_rows), METH_FASTCALL, nullptr},
    {"_prepared", prepare, METH_NOARGS, nullptr},
    {}};

PyGetSetDef properties[] = {
    {"n_features", inputs, nullptr, "The width of a row.", nullptr},
    {"classes", classes, nullptr, "The sorted labels, (K,).", nullptr},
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

PyTypeObject* scorer_type;

}  // namespace

const Predictor& predictor_of(py::handle scorer) {
  require(PyObject_TypeCheck(scorer.ptr(), scorer_type), "This is not a Predictor.");
  return state_of(scorer.ptr()).predictor;
}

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
      .value("LABELS", Output::labels)
      .value("TOP", Output::top)
      .finalize();
  PyObject* const type = PyType_FromSpec(&spec);
  if (!type) throw py::error_already_set();
  scorer_type = reinterpret_cast<PyTypeObject*>(type);
  m.attr("Scorer") = py::handle(type);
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
