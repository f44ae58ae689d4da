// Threads, signals, the memory limit and facts about the build.
#include "common.hpp"
#include "core/machine/memory.hpp"

// threadpoolctl finds these two by name.
extern "C" PYBIND11_EXPORT int fisherlda_get_num_threads() { return fisherlda::thread_count(); }
extern "C" PYBIND11_EXPORT void fisherlda_set_num_threads(int threads) {
  fisherlda::set_thread_count(std::min(threads, 1024));
}

namespace fisherlda::bindings {
namespace {

unsigned long main_thread;

}  // namespace

// Only the main thread handles signals, and another must not ask for the GIL here: if the
// interpreter is closing, that ends the thread on the spot.
void poll_signals() {
  if (PyThread_get_thread_ident() != main_thread) return;
  const py::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void register_runtime(py::module_& m) {
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  const py::tuple bases =
      py::make_tuple(py::handle(PyExc_MemoryError), py::handle(PyExc_ValueError));
  py::register_local_exception<TooLarge>(m, "TooLargeError", bases).attr("__module__") =
      "fisherlda";
  m.attr("eigen_version") = EIGEN_VERSION_STRING;
  m.def("thread_count", &thread_count);
  m.def("set_thread_count", &fisherlda_set_num_threads);
  m.def("set_thread_quota", &set_thread_quota);
  m.def("set_memory_limit", &set_memory_limit);
  m.def("require_memory", &require_memory);
}

}  // namespace fisherlda::bindings
