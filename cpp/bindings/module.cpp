// The extension module, built once for each instruction set.
#include "common.hpp"

PYBIND11_MODULE(FISHERLDA_MODULE, m) {
  using namespace fisherlda::bindings;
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
  register_model_file(m);
}
