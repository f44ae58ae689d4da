// Saving and loading.
#include "common.hpp"
#include "core/model/file.hpp"

namespace fisherlda::bindings {
namespace {

// Runs work(the path's bytes) without the GIL. A FileError becomes an OSError that names the path.
template <class Work>
auto on_file(const py::object& path, const Work& work) {
  const py::module_ os = py::module_::import("os");
  const std::string bytes = py::bytes(os.attr("fsencode")(path));
  try {
    return released([&] { return work(bytes); });
  } catch (const FileError& error) {
    py::set_error(PyExc_OSError,
                  py::make_tuple(error.number, error.what(), os.attr("fspath")(path)));
    throw py::error_already_set();
  }
}

template <class Contents>
void save_file(const py::object& path, const Contents& contents, const py::bytes& metadata,
               const py::bytes& labels) {
  const StoredNames names{metadata, labels};
  on_file(path, [&](const std::string& bytes) { save(bytes, contents, names); });
}

py::tuple load_file(const py::object& path) {
  Stored stored = on_file(path, [](const std::string& bytes) { return load(bytes); });
  return py::make_tuple(std::move(stored.contents), py::bytes(stored.names.metadata),
                        py::bytes(stored.names.labels));
}

}  // namespace

void register_model_file(py::module_& m) {
  m.def("save", &save_file<Model>);
  m.def("save", &save_file<Statistics>);
  m.def("load", &load_file);
}

}  // namespace fisherlda::bindings
