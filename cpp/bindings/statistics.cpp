// Class statistics.
#include "common.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda::bindings {
namespace {

Statistics restored(py::handle counts, py::handle means, double rows, bool per_class,
                    const std::vector<py::object>& scatters, py::handle factor,
                    std::vector<Label> owners) {
  Statistics s{to_vector(counts), to_matrix(means), rows, per_class, {},
               nullptr,           std::move(owners)};
  const Index d = s.features(), classes = s.classes();
  bool fits = s.counts.size() == classes && classes > 0 && d > 0 && (s.counts.array() >= 0).all();
  for (const py::object& scatter : scatters) {
    s.scatters.push_back(scatter.is_none() ? nullptr : share(to_matrix(scatter)));
    fits &= scatter.is_none() || (s.scatters.back()->rows() == d && s.scatters.back()->cols() == d);
  }
  if (factor.is_none()) {
    fits &= Index(scatters.size()) == (per_class ? classes : 1) && s.owners.empty();
  } else {
    s.factor = share(to_matrix(factor));
    fits &= scatters.empty() && s.factor->cols() == d && s.factor->rows() == Index(s.owners.size());
    for (const Label owner : s.owners) fits &= owner >= 0 && owner < classes;
  }
  require(fits, "The statistics' arrays do not fit together.");
  return s;
}

py::dict parts(const Statistics& s) {
  const auto or_none = [](const SharedMatrix& m) {
    return m ? py::object(to_array(m)) : py::none();
  };
  py::list scatters;
  for (const SharedMatrix& scatter : s.scatters) scatters.append(or_none(scatter));
  return py::dict("counts"_a = to_array(s.counts), "means"_a = to_array(Matrix(s.means)),
                  "rows"_a = s.rows, "per_class"_a = s.per_class, "scatters"_a = scatters,
                  "factor"_a = or_none(s.factor), "owners"_a = s.owners);
}

}  // namespace

void register_statistics(py::module_& m) {
  py::class_<Statistics, std::shared_ptr<Statistics>>(m, "Statistics", py::module_local())
      .def(py::init(&restored), "counts"_a, "means"_a, "rows"_a, "per_class"_a, "scatters"_a,
           "factor"_a, "owners"_a)
      .def("parts", &parts)
      .def_readonly("per_class", &Statistics::per_class)
      .def_readonly("rows", &Statistics::rows)
      .def_property_readonly("factored", &Statistics::factored)
      .def_property_readonly("features", &Statistics::features)
      .def_property_readonly("present_classes", &Statistics::present_classes)
      .def_property_readonly("counts", [](const Statistics& s) { return to_array(s.counts); })
      .def_property_readonly(
          "shares",
          [](const Statistics& s) {
            return to_array(Vector(s.counts / (s.counts.any() ? s.counts.sum() : 1)));
          })
      .def_property_readonly(
          "means",
          [](const std::shared_ptr<Statistics>& s) { return to_array(SharedMatrix(s, &s->means)); })
      .def("within_scatter",
           [](const Statistics& s) {
             return to_array(released([&] { return s.within_scatter(); }));
           })
      .def("between_scatter",
           [](const Statistics& s) {
             return to_array(released([&] { return s.between_scatter(); }));
           })
      .def("class_scatter",
           [](const Statistics& s, Index k) {
             require(k >= 0 && k < s.classes(), "There is no such class.");
             return to_array(released([&] { return s.class_scatter(k); }));
           })
      .def("merged", [](const Statistics& a,
                        const Statistics& b) { return released([&] { return merged(a, b); }); })
      .def("decayed",
           [](const Statistics& s, double f) { return released([&] { return decayed(s, f); }); })
      .def("relabelled", &relabelled);
  m.def("accumulate", [](const HeldSample& held, bool per_class, bool allow_single) {
    return released([&] { return accumulate(held.sample, per_class, allow_single); });
  });
}

}  // namespace fisherlda::bindings
