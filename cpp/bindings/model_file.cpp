// Model files, through the parser that C programs use.
#include "common.hpp"
#include "include/fisherlda.h"

namespace fisherlda::bindings {
namespace {

void check(int status) {
  if (status != FISHERLDA_OK) throw std::invalid_argument(fisherlda_message(status));
}

// The version, kind, features and classes, and by its tag each section's offset, rows and columns.
py::tuple parse(const py::bytes& file) {
  const std::string_view bytes = file;
  fisherlda_model model;
  const int status = released([&] { return fisherlda_parse(&model, bytes.data(), bytes.size()); });
  if (*model.unknown) {
    throw std::invalid_argument(std::string(fisherlda_message(status)) + ", for its section '" +
                                model.unknown + "'");
  }
  check(status);
  py::dict sections;
  for (int s = 0; s < FISHERLDA_SECTIONS; ++s) {
    const fisherlda_array& a = model.sections[s];
    if (a.rows == 0) continue;
    sections[fisherlda_tag(s)] =
        py::make_tuple(reinterpret_cast<const char*>(a.data) - bytes.data(), a.rows, a.cols);
  }
  return py::make_tuple(model.version, model.kind, model.n_features, model.n_classes, sections);
}

}  // namespace

void register_model_file(py::module_& m) {
  m.attr("FORMAT_VERSION") = FISHERLDA_FORMAT_VERSION;
  m.attr("HEADER_SIZE") = FISHERLDA_HEADER_SIZE;
  m.def("check_header", [](const py::bytes& start, std::uint64_t size) {
    const std::string_view bytes = start;
    check(fisherlda_check_header(bytes.data(),
                                 bytes.size() < FISHERLDA_HEADER_SIZE ? bytes.size() : size));
  });
  m.def("parse_file", &parse);
}

}  // namespace fisherlda::bindings
