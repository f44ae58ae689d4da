// A lowered model, for the exporters to print. Its arrays are copies, without their padding.
#include "core/predict/program.hpp"

#include "common.hpp"

namespace fisherlda::bindings {
namespace {

using F = Functions<double>;

py::object unpadded(const Matrix& m, Span rows, Index width) {
  if (m.size() == 0) return py::none();
  return to_array(Matrix(m.block(rows.begin, 0, rows.size(), width)));
}

py::object unpadded(const Matrix& m, Index width) { return unpadded(m, {0, m.rows()}, width); }

py::object common_term(const F& f) {
  if (!f.has_common()) return py::none();
  return py::make_tuple(unpadded(f.linear.weights, {f.count, f.count + 1}, f.width),
                        f.linear.constants[f.count]);
}

// Forms, with the width of the functions that they belong to.
struct SizedForms {
  const Forms<double>& forms;
  Index width;
};

std::optional<SizedForms> forms_of(const F& f) {
  if (f.forms.group == 0) return std::nullopt;
  return SizedForms{f.forms, f.width};
}

template <class T>
const T* lowered(const Lazy<T>& part) {
  return part ? released([&] { return &*part; }) : nullptr;
}

Program printable(const Model& m) {
  return released([&] { return with_ramps(lower(std::make_shared<Model>(m))); });
}

void register_bases(py::module_& m) {
  py::class_<Scaling>(m, "Scaling", py::module_local())
      .def_property_readonly("offset", array_property(&Scaling::offset))
      .def_property_readonly("scale", array_property(&Scaling::scale))
      .def_property_readonly("shift", array_property(&Scaling::shift));
  py::class_<KernelBasis>(m, "KernelBasis", py::module_local())
      .def_property_readonly(
          "is_rbf", [](const KernelBasis& b) { return b.kernel.shape == Kernel::Shape::rbf; })
      .def_property_readonly("gamma", [](const KernelBasis& b) { return b.kernel.gamma; })
      .def_property_readonly("degree", [](const KernelBasis& b) { return b.kernel.degree; })
      .def_property_readonly("coef0", [](const KernelBasis& b) { return b.kernel.coef0; })
      .def_property_readonly("landmarks", array_property(&KernelBasis::landmarks));
  py::class_<MonomialBasis>(m, "MonomialBasis", py::module_local())
      .def_readonly("terms", &MonomialBasis::terms);
  py::class_<RampBasis>(m, "RampBasis", py::module_local())
      .def_readonly("columns", &RampBasis::columns)
      .def_readonly("powers", &RampBasis::powers)
      .def_readonly("starts", &RampBasis::starts)
      .def_readonly("slopes", &RampBasis::slopes)
      .def_readonly("limits", &RampBasis::limits);
  py::class_<Expansion>(m, "Expansion", py::module_local())
      .def_readonly("scaling", &Expansion::scaling)
      .def_readonly("basis", &Expansion::basis);
}

void register_functions(py::module_& m) {
  py::class_<SizedForms>(m, "Forms", py::module_local())
      .def_property_readonly(
          "factors", [](const SizedForms& s) { return unpadded(s.forms.factors.weights, s.width); })
      .def_property_readonly(
          "constants", [](const SizedForms& s) { return to_array(s.forms.factors.constants); })
      .def_property_readonly("signs",
                             [](const SizedForms& s) {
                               Vector signs(s.forms.group);
                               for (Index r = 0; r < signs.size(); ++r) signs[r] = s.forms.sign(r);
                               return to_array(signs);
                             })
      .def_property_readonly("means",
                             [](const SizedForms& s) { return unpadded(s.forms.means, s.width); })
      .def_property_readonly(
          "precisions", [](const SizedForms& s) { return unpadded(s.forms.precisions, s.width); });
  py::class_<F>(m, "Functions", py::module_local())
      .def_property_readonly("centre",
                             [](const F& f) { return to_array(Vector(f.centre.head(f.width))); })
      .def_property_readonly(
          "weights", [](const F& f) { return unpadded(f.linear.weights, {0, f.count}, f.width); })
      .def_property_readonly(
          "constants",
          [](const F& f) { return to_array(Vector(f.linear.constants.head(f.count))); })
      .def_property_readonly("common", &common_term)
      .def_property_readonly("forms", py::cpp_function(&forms_of, py::keep_alive<0, 1>()));
  py::class_<Distances>(m, "Distances", py::module_local())
      .def_readonly("halves", &Distances::halves)
      .def_readonly("departure", &Distances::departure)
      .def_property_readonly("scales", array_property(&Distances::scales))
      .def_property_readonly("means", array_property(&Distances::means));
}

}  // namespace

void register_program(py::module_& m) {
  register_bases(m);
  register_functions(m);
  py::class_<Program>(m, "Program", py::module_local())
      .def(py::init(&printable))
      .def_readonly("expansion", &Program::expansion)
      .def_readonly("reduction", &Program::reduction)
      .def_readonly("scores", &Program::scores)
      .def_readonly("costs", &Program::costs)
      .def_property_readonly("projection", [](const Program& p) { return lowered(p.projection); })
      .def_property_readonly("distances", [](const Program& p) { return lowered(p.distances); });
}

}  // namespace fisherlda::bindings
