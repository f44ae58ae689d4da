// The classical analysis and eigenproblems.
#include "common.hpp"
#include "core/algebra/eigensolver.hpp"
#include "core/analysis/background.hpp"
#include "core/analysis/canonical.hpp"

namespace fisherlda::bindings {
namespace {

// The eigenvalues, and the eigenvectors one to a column.
py::tuple spectrum_of(py::handle a, py::handle b) {
  const Matrix left = to_matrix(a), right = to_matrix(b);
  require(left.rows() == left.cols() &&
              (right.size() == 0 || (right.rows() == left.rows() && right.cols() == left.rows())),
          "The matrices must be square.");
  const Spectrum spectrum = released([&] { return eigenpairs(left, right); });
  return py::make_tuple(to_array(spectrum.values), to_array(Matrix(spectrum.vectors.transpose())));
}

}  // namespace

void register_analysis(py::module_& m) {
  m.def("eigenpairs", &spectrum_of, "a"_a, "b"_a = py::none());

  py::class_<Canonical>(m, "Canonical", py::module_local())
      .def_readonly("rank", &Canonical::rank)
      .def_readonly("classical", &Canonical::classical)
      .def_property_readonly("within", array_property(&Canonical::within))
      .def_property_readonly("between", array_property(&Canonical::between))
      .def_property_readonly("test_eigenvalues", array_property(&Canonical::test_eigenvalues))
      .def_property_readonly("partial_wilks", array_property(&Canonical::partial_wilks))
      .def_property_readonly("axes", array_property(&Canonical::axes))
      .def_property_readonly("structure", array_property(&Canonical::structure))
      .def_property_readonly("centroids", array_property(&Canonical::centroids))
      .def_property_readonly("constants", array_property(&Canonical::constants))
      .def_property_readonly("eigenvalues", array_property(&Canonical::eigenvalues))
      .def_property_readonly("correlations", array_property(&Canonical::correlations))
      .def_property_readonly("functions", array_property(&Canonical::functions));
  m.def("canonical_analysis",
        [](const Statistics& s, const Spec& spec, const Solution& solution, bool regularised) {
          return released([&] { return canonical_analysis(s, spec, solution, regularised); });
        });
  m.def("background", [](const Statistics& s, const Spec& spec, const Solution& solution) {
    return released([&] { return background(s, spec, solution); });
  });
}

}  // namespace fisherlda::bindings
