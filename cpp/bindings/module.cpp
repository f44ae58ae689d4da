// The extension module. The bindings do no numerics, so they are compiled once, with no special
// flags, and linked to the core of each instruction set. Python calls the entry that has the file's
// name.
#include "common.hpp"

namespace fisherlda::bindings {

static void register_all(py::module_& m) {
  register_runtime(m);
  register_rows(m);
  register_interchange(m);
  register_labels(m);
  register_statistics(m);
  register_models(m);
  register_program(m);
  register_spec(m);
  register_training(m);
  register_selection(m);
  register_analysis(m);
  register_decoding(m);
  register_predictor(m);
  register_targets(m);
  register_online(m);
  register_plda(m);
  register_model_file(m);
}

}  // namespace fisherlda::bindings

PYBIND11_MODULE(_fisherlda_baseline, m, pybind11::mod_gil_not_used()) {
  fisherlda::bindings::register_all(m);
}
PYBIND11_MODULE(_fisherlda_avx2, m, pybind11::mod_gil_not_used()) {
  fisherlda::bindings::register_all(m);
}
PYBIND11_MODULE(_fisherlda_avx512, m, pybind11::mod_gil_not_used()) {
  fisherlda::bindings::register_all(m);
}
PYBIND11_MODULE(_fisherlda_neon, m, pybind11::mod_gil_not_used()) {
  fisherlda::bindings::register_all(m);
}
