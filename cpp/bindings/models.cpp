// Models, and the covariances that they are solved from.
#include <pybind11/native_enum.h>

#include "common.hpp"
#include "core/model/steps.hpp"
#include "core/solve/distances.hpp"
#include "core/solve/null_space.hpp"

namespace fisherlda::bindings {
namespace {

const Axes* solved(const Lazy<Axes>& axes) {
  require(bool(axes), "This model has no axes.");
  return axes.ready() ? &*axes : released([&] { return &*axes; });
}

py::object landmarks_of(const py::object& self) {
  const auto& map = self.cast<const Model&>().map;
  const auto* const kernel = map ? std::get_if<KernelDefinition>(&*map) : nullptr;
  return kernel ? py::object(view_of(kernel->landmarks, self)) : py::none();
}

py::dict model_fields(const py::object& self, bool with_report) {
  const auto& m = self.cast<const Model&>();
  if (m.axes) solved(with_report ? m.axes.all : m.axes.leading);
  return to_dict(fields_of(m, with_report), self);
}

py::dict covariance_fields(const py::object& self) {
  const auto& c = self.cast<const Covariance&>();
  return to_dict(released([&] { return fields_of(c); }), self);
}

// None without them, or if a sparse scatter would have to be stored densely.
py::object gaussians_state(const py::object& self) {
  const auto& g = self.cast<const Model&>().gaussians;
  const auto is_sparse = [](const Covariance& c) { return c.scatter.is_sparse(); };
  if (!g || std::any_of(g->covariances.begin(), g->covariances.end(), is_sparse)) return py::none();
  py::list covariances;
  for (const Covariance& c : g->covariances)
    covariances.append(to_dict(released([&] { return fields_of(c); }), self));
  const py::object means = g->means.size() > 0 ? py::object(view_of(g->means, self)) : py::none();
  return py::make_tuple(to_dict(fields_of(g->statistics, false), self), covariances, g->tol, means);
}

Model with_gaussians(Model m, const py::dict& statistics, const std::vector<py::dict>& covariances,
                     double tol, py::handle means) {
  Gaussians g{statistics_from(to_fields(statistics)), {}, tol, to_matrix(means)};
  for (const py::dict& stored : covariances)
    g.covariances.push_back(covariance_from(to_fields(stored)));
  m.gaussians = std::make_shared<const Gaussians>(std::move(g));
  m.check();
  return m;
}

Model behind_step(const Model& m, py::handle offset, py::handle scale, py::handle shift,
                  py::handle rotation) {
  AffineStep step{{to_vector(offset), to_vector(scale), to_vector(shift)}, std::nullopt};
  if (!rotation.is_none()) step.rotation = to_matrix(rotation);
  return released([&] { return after_step(step, m); });
}

// The class that the model's costs choose for each row of scores.
py::array decisions_of(const Model& m, py::handle given) {
  Matrix scores = to_matrix(given);
  require(scores.cols() == m.classes(), "There must be a score for each class.");
  py::array_t<Label> labels(scores.rows());
  Label* const out = labels.mutable_data();
  released([&] {
    parallel_rows(scores.rows(), m.classes() + m.costs.matrix.size(), [&](Span rows) {
      for (Index i = rows.begin; i < rows.end; ++i)
        out[i] = m.costs.decide(&scores(i, 0), m.classes());
    });
  });
  return labels;
}

py::array costs_of(const Model& m, const Indices& truths, const Indices& answers) {
  Vector costs(Index(truths.size()));
  for (Index i = 0; i < costs.size(); ++i) {
    require(
        std::min(truths[i], answers.at(i)) >= 0 && std::max(truths[i], answers[i]) < m.classes(),
        "There is no such class.");
    costs[i] = m.costs.of(truths[i], answers[i]);
  }
  return to_array(costs);
}

void register_parts(py::module_& m) {
  py::native_enum<Kind>(m, "Kind", "enum.IntEnum")
      .value("LINEAR", Kind::linear)
      .value("QUADRATIC", Kind::quadratic)
      .value("MAPPED", Kind::mapped)
      .value("STATISTICS", Kind::statistics)
      .finalize();

  py::native_enum<Target>(m, "Target", "enum.Enum")
      .value("identity", Target::identity)
      .value("diagonal", Target::diagonal)
      .finalize();

  py::class_<Costs>(m, "Costs", py::module_local())
      .def(py::init([](Index classes, py::handle matrix, py::handle pairs) {
        return Costs(classes, to_matrix(matrix), to_matrix(pairs));
      }))
      .def_property_readonly("matrix", array_property(&Costs::matrix))
      .def_property_readonly("pairs", array_property(&Costs::pairs));

  py::class_<NullSpace>(m, "NullSpace", py::module_local()).def(py::init<>());

  py::class_<Axes>(m, "Axes", py::module_local())
      .def_property_readonly("axes", array_property(&Axes::axes))
      .def_property_readonly("eigenvalues", array_property(&Axes::eigenvalues))
      .def_property_readonly("positions", array_property(&Axes::positions))
      .def_readonly("kept", &Axes::kept);

  py::class_<FitReport>(m, "FitReport", py::module_local())
      .def_property_readonly("priors", array_property(&FitReport::priors))
      .def_property_readonly("mean", array_property(&FitReport::mean))
      .def_property_readonly("shrinkage", array_property(&FitReport::shrinkage))
      .def_property_readonly("offsets", array_property(&FitReport::offsets))
      .def_property_readonly("pooling", array_property(&FitReport::pooling))
      .def_readonly("target", &FitReport::target)
      .def_readonly("temperature", &FitReport::temperature)
      .def_readonly("rank", &FitReport::rank);

  py::class_<Covariance>(m, "Covariance", py::module_local())
      .def(py::init([](const py::dict& stored) { return covariance_from(to_fields(stored)); }))
      .def("fields", &covariance_fields)
      .def("dense",
           [](const Covariance& c) { return to_array(released([&] { return c.dense(); })); });
}

}  // namespace

void register_models(py::module_& m) {
  register_parts(m);
  py::class_<Model>(m, "Model", py::module_local())
      .def(py::init(
          [](Kind kind, const py::dict& stored) { return model_from(kind, to_fields(stored)); }))
      .def("fields", &model_fields, "with_report"_a)
      .def_property_readonly("kind", &kind_of)
      .def_property_readonly("width", &Model::width)
      .def_property_readonly("features", &Model::inputs)
      .def_property_readonly("classes", &Model::classes)
      .def_property_readonly("axes", [](const Model& model) { return solved(model.axes.all); })
      .def_property_readonly("components",
                             [](const Model& model) { return solved(model.axes.leading)->kept; })
      .def_property_readonly("landmarks", &landmarks_of)
      .def_property_readonly("has_metric", [](const Model& m) { return m.metric.has_value(); })
      .def_readonly("report", &Model::report)
      .def("gaussians", &gaussians_state)
      .def("with_gaussians", &with_gaussians)
      .def("decide", &decisions_of)
      .def("costs_of", &costs_of)
      .def("after_step", &behind_step)
      .def("with_leading_axes",
           [](const Model& model, Index count) {
             return released([&] { return with_leading_axes(model, count); });
           })
      .def("with_metric",
           [](const Model& model, const Solution& solution, const Statistics& s, double tol,
              const NullSpace& null) {
             return released([&] { return with_metric(model, solution, s, tol, null); });
           })
      .def("coefficients", [](const Model& model) {
        Coefficients c = coefficients(model);
        return py::make_tuple(to_array(std::move(c.weights)), to_array(c.intercepts));
      });
  m.def("with_coefficients", [](const Model* base, py::handle weights, py::handle intercepts) {
    return with_coefficients(base, {to_matrix(weights), to_vector(intercepts)});
  });

  py::class_<Solution, Model>(m, "Solution", py::module_local())
      .def_property_readonly("covariances", &Solution::estimates)
      .def_property_readonly("is_iterative",
                             [](const Solution& solution) {
                               return solution.covariances.size() == 1 &&
                                      solution.covariances[0]->is_iterative();
                             })
      .def("tempered",
           [](Solution solution, double temperature, py::handle offsets) {
             solution.temper(temperature, to_vector(offsets));
             return solution;
           })
      .def("null_space",
           [](const Solution& solution, const Statistics& s, double tol) {
             return released([&] { return null_space(s, solution, tol); });
           })
      .def("solved_distances",
           [](const Solution& solution, const Statistics& s, const NullSpace& null, py::handle x) {
             const HeldRows held = to_rows(x);
             return writable_array(
                 released([&] { return solved_distances(solution, s, null, *held.rows); }));
           });
}

}  // namespace fisherlda::bindings
