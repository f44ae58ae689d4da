// The solvers, and the feature maps in front of them.
#include "common.hpp"
#include "core/models/kernel.hpp"
#include "core/models/quadratic.hpp"
#include "core/models/smoothing.hpp"

namespace fisherlda::bindings {
namespace {

// The kinds of feature map, as model files number them.
enum MapKind { kRbfKernel = 1, kPolynomialKernel, kSplines, kMonomials };

std::shared_ptr<FeatureMap> make_map(py::handle parameters, py::handle numbers) {
  const Vector p = to_vector(parameters);
  const Matrix table = to_matrix(numbers);
  require(p.size() == 4 && table.size() > 0 && p[2] >= 0 && p[2] <= 64,
          "The feature map is not valid.");
  const double kind = p[0], gamma = p[1], coef0 = p[3];
  const int degree = static_cast<int>(p[2]);
  SharedMap map;
  if (kind == kRbfKernel) map = rbf_kernel_map(table, gamma);
  if (kind == kPolynomialKernel) map = polynomial_kernel_map(table, gamma, degree, coef0);
  if (kind == kSplines) map = spline_map(table, degree);
  if (kind == kMonomials && table.rows() == 2)
    map = monomial_map(table.row(0), table.row(1), degree);
  require(map != nullptr, "The feature map is not valid.");
  return std::const_pointer_cast<FeatureMap>(map);
}

py::dict parts(LinearModel&& model) {
  py::dict result(
      "centre"_a = to_array(model.centre), "weights"_a = to_array(std::move(model.weights)),
      "bias"_a = to_array(model.bias), "axes"_a = to_array(std::move(model.axes)),
      "eigenvalues"_a = to_array(model.eigenvalues),
      "positions"_a = to_array(std::move(model.positions)), "mean"_a = to_array(model.mean),
      "origin"_a = to_array(model.origin), "kept"_a = model.kept, "rank"_a = model.rank);
  if (model.common.size() > 0) result["common"] = to_array(model.common);
  return result;
}

// The model's arrays, or the number of a singular class.
py::object quadratic(const Statistics& s, const std::vector<Covariance>& covariances,
                     py::handle priors, double tol) {
  const Vector p = to_vector(priors);
  try {
    QuadraticModel model = released([&] { return solve_quadratic(s, covariances, p, tol); });
    py::dict result("centre"_a = to_array(model.centre), "bias"_a = to_array(model.bias),
                    "means"_a = to_array(std::move(model.means)),
                    "factors"_a = to_array(std::move(model.factors)));
    if (model.precisions.size() > 0) result["precisions"] = to_array(std::move(model.precisions));
    return std::move(result);
  } catch (const SingularClass& singular) {
    return py::int_(singular.index);
  }
}

py::dict kernel(const HeldSample& held, const FeatureMap& map, py::handle landmarks,
                const std::optional<py::array>& landmark_of, double shrinkage, py::handle priors,
                const LinearOptions& options) {
  const Matrix points = to_matrix(landmarks);
  const Vector p = to_vector(priors);
  const Index* const own =
      landmark_of ? elements<Index>(*landmark_of, held.sample.rows.count) : nullptr;
  return parts(
      released([&] { return solve_kernel(held.sample, map, points, own, shrinkage, p, options); }));
}

}  // namespace

void register_discriminants(py::module_& m) {
  py::class_<LinearOptions>(m, "LinearOptions", py::module_local())
      .def(py::init<Index, double, Index, double, bool, bool>());
  py::class_<Whitener>(m, "Whitener", py::module_local())
      .def(py::init([](const Statistics& s, const Covariance& c, double tol) {
        return released([&] { return std::make_unique<Whitener>(s, c, tol); });
      }))
      .def_property_readonly("rank", &Whitener::rank)
      .def_property_readonly("has_flat_separation", &Whitener::has_flat_separation)
      .def("distances", [](const Whitener& w, const Statistics& s, py::handle x) {
        const HeldRows held = to_rows(x);
        return to_array(released([&] { return linear_distances(s, w, *held.rows); }));
      });
  m.def("solve_linear", [](const Statistics& s, const Covariance& c, py::handle priors,
                           const LinearOptions& options) {
    const Vector p = to_vector(priors);
    return parts(released([&] { return solve_linear(s, c, p, options); }));
  });
  m.def("solve_quadratic", &quadratic);

  py::class_<FeatureMap, std::shared_ptr<FeatureMap>>(m, "FeatureMap", py::module_local())
      .def(py::init(&make_map));
  m.attr("ROUNDING_SPREAD") = kRoundingSpread;
  m.attr("LARGEST_BASIS") = kLargestBasis;
  m.def("require_basis_size", &require_basis_size);
  m.def("solve_kernel", &kernel);
  m.def("choose_smoothing", [](const HeldSample& held, const Statistics& s, const FeatureMap& map) {
    return released([&] { return choose_smoothing(held.sample, s, map.roughness()); });
  });
  m.def("penalised_covariance", [](const Statistics& s, const FeatureMap& map, double smoothing) {
    return released([&] { return penalised_covariance(s, map.roughness(), smoothing); });
  });
}

}  // namespace fisherlda::bindings
