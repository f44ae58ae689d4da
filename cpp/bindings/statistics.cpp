// Class statistics.
#include <pybind11/native_enum.h>

#include "common.hpp"
#include "core/machine/memory.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda::bindings {
namespace {

py::dict statistics_fields(const py::object& self, bool with_scatters) {
  const auto& s = self.cast<const Statistics&>();
  return to_dict(released([&] { return fields_of(s, with_scatters); }), self);
}

template <class Part>
auto square(Part part) {
  return [part](const Statistics& s) {
    return to_array(released([&] { return (s.*part)().dense(); }));
  };
}

}  // namespace

void register_statistics(py::module_& m) {
  py::native_enum<Arithmetic>(m, "Arithmetic", "enum.Enum")
      .value("FLOAT64", Arithmetic::float64)
      .value("FLOAT32", Arithmetic::float32)
      .value("MIXED", Arithmetic::mixed)
      .value("INTEGER", Arithmetic::integer)
      .value("SPARSE", Arithmetic::sparse)
      .finalize();

  py::class_<Statistics>(m, "Statistics", py::module_local())
      .def(py::init([](const py::dict& stored) { return statistics_from(to_fields(stored)); }))
      .def("fields", &statistics_fields, "with_scatters"_a = true)
      .def_readonly("arithmetic", &Statistics::arithmetic)
      .def_property_readonly("sparse_order",
                             [](const Statistics& s) {
                               Index order = 0;
                               for (const Scatter& scatter : s.scatters)
                                 order += scatter.is_sparse() ? scatter.smaller_order() : 0;
                               return order;
                             })
      .def_property_readonly("sparse_cells",
                             [](const Statistics& s) {
                               Index cells = 0;
                               for (const Scatter& scatter : s.scatters)
                                 cells += scatter.sparse_cells();
                               return cells;
                             })
      .def_property_readonly("has_fill_values",
                             [](const Statistics& s) { return s.ordinary.size() > 0; })
      .def_readonly("per_class", &Statistics::per_class)
      .def_readonly("rows", &Statistics::rows)
      .def_readonly("is_filled", &Statistics::is_filled)
      .def_readonly("relative", &Statistics::relative)
      .def_property_readonly("size", [](const Statistics& s) { return s.size(); })
      .def_property_readonly(
          "sizes",
          [](const Statistics& s) { return to_array(s.relative ? s.sizes.kish : s.counts); })
      .def_property_readonly("features", &Statistics::features)
      .def_property_readonly("classes", &Statistics::classes)
      .def_property_readonly("present_classes", &Statistics::present_classes)
      .def_property_readonly("counts", [](const Statistics& s) { return to_array(s.counts); })
      .def_property_readonly(
          "means",
          [](const py::object& s) { return view_of(s.cast<const Statistics&>().means, s); })
      .def_property_readonly(
          "within_diagonal",
          [](const Statistics& s) { return to_array(s.within_scatter().diagonal()); })
      .def("within_scatter", square(&Statistics::within_scatter))
      .def("between_scatter", square(&Statistics::between_scatter))
      .def("times_total_scatter",
           [](const Statistics& s, py::handle x) {
             const Matrix rows = to_matrix(x);
             require(rows.cols() == s.features(), "The rows do not match the statistics.");
             return to_array(released([&]() -> Matrix {
               return s.within_scatter().times(rows) + s.between_scatter().times(rows);
             }));
           })
      .def("class_scatter",
           [](const Statistics& s, Index k) {
             return to_array(released([&] { return s.class_scatter(k).dense(); }));
           })
      .def("merged", [](const Statistics& a,
                        const Statistics& b) { return released([&] { return merged(a, b); }); })
      .def("decayed", &decayed)
      .def("relabelled", &relabelled);

  m.def("accumulate", [](const HeldSample& held, bool per_class, bool allow_single) {
    return released([&] { return accumulate(held.sample, {per_class, allow_single}); });
  });
}

}  // namespace fisherlda::bindings
