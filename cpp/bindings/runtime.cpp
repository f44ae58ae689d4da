// Threads, signals, the memory limit and facts about the build.
#include <pybind11/critical_section.h>
#include <pybind11/native_enum.h>

#include <thread>

#include "common.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/plans.hpp"
#include "core/machine/resources.hpp"

// threadpoolctl finds these two by name.
extern "C" PYBIND11_EXPORT int fisherlda_get_num_threads() { return fisherlda::thread_count(); }
extern "C" PYBIND11_EXPORT void fisherlda_set_num_threads(int threads) {
  fisherlda::set_thread_count(threads);
}

namespace fisherlda::bindings {
namespace {

enum class PathBit : std::uint32_t {};

unsigned long main_thread;
py::handle too_large_error;

// Python ends a thread that wants the GIL while it is closing, by unwinding its stack. Through our
// destructors that would abort the process, so the unwinding is held up for ever.
struct Trap {
  ~Trap() {
    while (armed) std::this_thread::sleep_for(std::chrono::hours(1));
  }
  bool armed = true;
};

// Stores `value` if the entry is still `expected`, or absent for None. The GIL makes that one step,
// or without a GIL the dictionary's own lock.
bool replace_if(const py::dict& holder, const py::str& key, py::handle expected, py::handle value) {
  const py::scoped_critical_section lock(holder);
  PyObject* const current = PyDict_GetItem(holder.ptr(), key.ptr());
  if ((current ? current : Py_None) != expected.ptr()) return false;
  holder[key] = value;
  return true;
}

// For tests and benchmarks.
void register_plans(py::module_& m) {
  py::native_enum<PathBit> paths(m, "Path", "enum.IntFlag");
#define FISHERLDA_BIND_PATH(name) paths.value(#name, PathBit(bit_of(Path::name)));
  FISHERLDA_EACH_PATH(FISHERLDA_BIND_PATH)
#undef FISHERLDA_BIND_PATH
  paths.finalize();
  m.def(
      "force_paths",
      [](std::uint32_t on, std::uint32_t off) {
        path_switches.forced_on = on;
        path_switches.forced_off = off;
      },
      "on"_a = 0, "off"_a = 0);
  m.def("start_recording", &start_recording);
  m.def("stop_recording", &stop_recording);
  m.def("take_paths", [] { return PathBit(path_switches.taken.exchange(0)); });
}

}  // namespace

// Only the main thread handles signals, and another must not ask for the GIL here: if the
// interpreter is closing, that ends the thread on the spot.
void poll_signals() {
  if (PyThread_get_thread_ident() != main_thread) return;
  const py::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

__attribute__((noinline)) void resume(PyThreadState* state) {
  Trap trap;
  PyEval_RestoreThread(state);
  trap.armed = false;
}

void set_python_error() {
  try {
    throw;
  } catch (py::error_already_set& error) {
    error.restore();
  } catch (const py::builtin_exception& error) {
    error.set_error();
  } catch (const TooLarge& error) {
    py::set_error(too_large_error, error.what());
  } catch (const std::invalid_argument& error) {
    py::set_error(PyExc_ValueError, error.what());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    py::set_error(PyExc_RuntimeError, error.what());
  } catch (...) {
    const Trap trap;  // nothing else throws what is not a std::exception
  }
}

void register_runtime(py::module_& m) {
  adopt_system_limits();
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  const py::tuple bases =
      py::make_tuple(py::handle(PyExc_MemoryError), py::handle(PyExc_ValueError));
  too_large_error = py::register_local_exception<TooLarge>(m, "TooLargeError", bases);
  too_large_error.attr("__module__") = "fisherlda";
  m.def("replace_if", &replace_if);
  m.attr("eigen_version") = EIGEN_VERSION_STRING;
  m.def("thread_count", &thread_count);
  m.def("chosen_thread_count", &chosen_thread_count);
  m.def("set_thread_count", &fisherlda_set_num_threads);
  m.def("system_memory", &system_memory);
  m.def("processor_quota", &processor_quota);
  m.def("require_memory", &require_memory);
  register_plans(m);
}

}  // namespace fisherlda::bindings
