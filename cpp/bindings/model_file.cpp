// Model files, through the parser that C programs use.
#include "common.hpp"
#include "include/fisherlda.h"

namespace fisherlda::bindings {
namespace {

void check(int status) {
  if (status != FISHERLDA_OK) throw std::invalid_argument(fisherlda_message(status));
}

// The kind, features, classes, and each section's offset, rows and columns.
py::tuple parse(const py::bytes& file) {
  const std::string_view bytes = file;
  fisherlda_model model;
  check(released([&] { return fisherlda_parse(&model, bytes.data(), bytes.size()); }));
  py::list sections;
  for (const fisherlda_array& a : model.sections) {
    sections.append(
        py::make_tuple(reinterpret_cast<const char*>(a.data) - bytes.data(), a.rows, a.cols));
  }
  return py::make_tuple(model.kind, model.n_features, model.n_classes, sections);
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
