// Class statistics and covariance models.
#include "common.hpp"
#include "core/accumulate.hpp"
#include "core/covariance.hpp"
#include "core/eigensolver.hpp"
#include "core/memory.hpp"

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

void bind_statistics(py::module_& m) {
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
          "shares", [](const Statistics& s) { return to_array(Vector(s.counts / s.counts.sum())); })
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

Covariance restored_covariance(py::handle base, py::handle weights, double scale,
                               py::handle ridge) {
  Covariance c{share(to_matrix(base)), !weights.is_none(), to_vector(weights), scale,
               to_vector(ridge)};
  require(c.ridge.size() == c.features() &&
              c.base->rows() == (c.factored ? c.weights.size() : c.features()),
          "The covariance's arrays do not fit together.");
  return c;
}

// The eigenvalues of a covariance and its eigenvectors, one to a column.
py::tuple principal_axes(const Covariance& c) {
  const Spectrum spectrum = released([&] { return eigenpairs(c.dense()); });
  return py::make_tuple(to_array(spectrum.values), to_array(Matrix(spectrum.vectors.transpose())));
}

void bind_covariance(py::module_& m) {
  py::class_<Regularisation>(m, "Regularisation", py::module_local())
      .def(py::init([](bool unbiased, double pooling, const std::string& estimate, double intensity,
                       double ridge) {
        const Shrinkage shrinkage = estimate == "auto"  ? Shrinkage::ledoit_wolf
                                    : estimate == "oas" ? Shrinkage::oas
                                                        : Shrinkage::fixed;
        return Regularisation{unbiased, pooling, shrinkage, intensity, ridge};
      }));
  py::class_<Covariance>(m, "Covariance", py::module_local())
      .def(py::init(&restored_covariance), "base"_a, "weights"_a, "scale"_a, "ridge"_a)
      .def("parts",
           [](const Covariance& c) {
             return py::dict(
                 "base"_a = to_array(c.base),
                 "weights"_a = c.factored ? py::object(to_array(c.weights)) : py::none(),
                 "scale"_a = c.scale, "ridge"_a = to_array(c.ridge));
           })
      .def("dense",
           [](const Covariance& c) { return to_array(released([&] { return c.dense(); })); })
      .def("variances", [](const Covariance& c) { return to_array(c.variances()); })
      .def("principal_axes", &principal_axes);
  m.def("pooled_covariance", [](const Statistics& s, py::handle shares, const Regularisation& how,
                                const HeldSample* held) {
    const Vector parts = to_vector(shares);
    return released(
        [&] { return pooled_covariance(s, parts, how, held ? &held->sample : nullptr); });
  });
  m.def("class_covariances", [](const Statistics& s, const Regularisation& how,
                                const HeldSample* held) {
    return released([&] { return class_covariances(s, how, held ? &held->sample : nullptr); });
  });
}

}  // namespace

void register_statistics(py::module_& m) {
  bind_statistics(m);
  bind_covariance(m);
}

}  // namespace fisherlda::bindings
