// Covariance models.
#include "core/covariance/covariance.hpp"

#include "common.hpp"
#include "core/algebra/eigensolver.hpp"

namespace fisherlda::bindings {
namespace {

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

}  // namespace

void register_covariance(py::module_& m) {
  py::class_<Regularisation>(m, "Regularisation", py::module_local())
      .def(py::init([](bool unbiased, double pooling, const std::string& estimate, double intensity,
                       double ridge) {
             const Shrinkage shrinkage = estimate == "auto"  ? Shrinkage::ledoit_wolf
                                         : estimate == "oas" ? Shrinkage::oas
                                                             : Shrinkage::fixed;
             return Regularisation{unbiased, pooling, shrinkage, intensity, ridge};
           }),
           "unbiased"_a = false, "pooling"_a = 0.0, "estimate"_a = "", "intensity"_a = 0.0,
           "ridge"_a = 0.0);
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

}  // namespace fisherlda::bindings
