// Class statistics.
#include <pybind11/native_enum.h>

#include "core/covariance/rank_rule.hpp"
#include "core/machine/memory.hpp"
#include "core/statistics/accumulate.hpp"
#include "core/statistics/column_moments.hpp"
#include "fields.hpp"

namespace fisherlda::bindings {
namespace {

// The scatters stand one below another, with `heights` rows each.
py::dict stored(const py::object& self, bool with_scatters) {
  const auto& s = self.cast<const Statistics&>();
  py::dict fields;
  Statistics::fields(
      s, [&](const char* name, const auto& value) { add_field(fields, name, value, self); });
  Vector heights(Index(s.scatters.size()));
  Matrix stack = released([&] {
    std::vector<Matrix> parts;
    for (const Scatter& scatter : s.scatters) {
      parts.push_back(with_scatters ? scatter.stored() : Matrix(0, s.features()));
      heights[Index(parts.size()) - 1] = double(parts.back().rows());
    }
    if (parts.size() == 1) return std::move(parts[0]);
    Matrix all = uninitialized(Index(heights.sum()), s.features());
    Index first = 0;
    for (const Matrix& part : parts) {
      all.middleRows(first, part.rows()) = part;
      first += part.rows();
    }
    return all;
  });
  fields["heights"] = to_array(heights);
  fields["scatters"] = to_array(std::move(stack));
  return fields;
}

Statistics restored(const py::dict& fields) {
  Statistics s;
  Statistics::fields(s, [&](const char* name, auto& value) { read_field(fields, name, value); });
  Vector heights;
  Matrix stack(0, s.features());
  read_field(fields, "heights", heights);
  read_field(fields, "scatters", stack);
  require((heights.array() >= 0 && heights.array() == heights.array().floor()).all() &&
              heights.sum() == double(stack.rows()),
          "The statistics' arrays do not fit together.");
  Index first = 0;
  for (const double height : heights) {
    s.scatters.push_back(Scatter::restored(stack.middleRows(first, Index(height))));
    first += Index(height);
  }
  s.check();
  return s;
}

template <class Part>
auto square(Part part) {
  return [part](const Statistics& s) {
    return to_array(released([&] { return (s.*part)().dense(); }));
  };
}

// Each column's mean and variance, and one over its standard deviation or zero if it is constant.
py::tuple moments_of_columns(const HeldSample& held) {
  const ColumnMoments c = released([&] { return column_moments(held.sample); });
  return py::make_tuple(
      to_array(c.means), to_array(c.variances),
      to_array(inverse_std_about(c.variances, c.means, held.sample.rows.float32_columns())));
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
      .def(py::init(&restored))
      .def("fields", &stored, "with_scatters"_a = true)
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
      .def_readonly("relative", &Statistics::relative)
      .def_property_readonly("size", [](const Statistics& s) { return s.size(); })
      .def_property_readonly(
          "sizes", [](const Statistics& s) { return to_array(s.relative ? s.kish : s.counts); })
      .def_property_readonly("features", &Statistics::features)
      .def_property_readonly("present_classes", &Statistics::present_classes)
      .def_property_readonly("counts", [](const Statistics& s) { return to_array(s.counts); })
      .def_property_readonly(
          "means",
          [](const py::object& s) { return view_of(s.cast<const Statistics&>().means, s); })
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
  m.def("column_moments", &moments_of_columns);
}

}  // namespace fisherlda::bindings
