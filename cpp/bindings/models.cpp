// Settings, covariances and models.
#include <pybind11/native_enum.h>

#include "core/algebra/eigensolver.hpp"
#include "core/analysis/canonical.hpp"
#include "core/selection/stepwise.hpp"
#include "core/solve/distances.hpp"
#include "fields.hpp"

namespace fisherlda::bindings {
namespace {

Spec make_spec(bool quadratic, bool unbiased, double pooling, Shrinkage shrinkage, double intensity,
               double ridge, double tol, py::handle priors, const Costs* costs, bool calibrate,
               bool pool_by_priors, bool reduced_rank, Index axes, Index components, double share,
               bool uncentred) {
  return {quadratic,
          {unbiased, pooling, shrinkage, intensity, ridge, std::nullopt, 0},
          tol,
          to_vector(priors),
          costs ? *costs : Costs(),
          calibrate,
          pool_by_priors,
          reduced_rank,
          {axes, components, share, uncentred}};
}

Covariance restored_covariance(py::handle scatter, py::handle ridge, py::handle shrinkage) {
  Covariance c(Scatter::restored(to_matrix(scatter)));
  c.ridge = to_vector(ridge);
  c.shrinkage = to_vector(shrinkage);
  require(c.ridge.size() == c.features() && c.shrinkage.size() > 0,
          "The covariance's arrays do not fit together.");
  return c;
}

py::dict covariance_fields(const Covariance& c) {
  return py::dict("scatter"_a = to_array(released([&] { return c.scatter.stored(); })),
                  "ridge"_a = to_array(c.ridge), "shrinkage"_a = to_array(c.shrinkage));
}

// The eigenvalues, and the eigenvectors one to a column.
py::tuple spectrum_of(py::handle a, py::handle b, Eigensolver solver) {
  const Matrix left = to_matrix(a), right = to_matrix(b);
  require(left.rows() == left.cols() &&
              (right.size() == 0 || (right.rows() == left.rows() && right.cols() == left.rows())),
          "The matrices must be square.");
  const Spectrum spectrum = released([&] { return eigenpairs(left, right, solver); });
  return py::make_tuple(to_array(spectrum.values), to_array(Matrix(spectrum.vectors.transpose())));
}

const Axes& solved_axes(const Model& m) {
  return m.axes.ready() ? *m.axes : *released([&] { return &*m.axes; });
}

Model restored_model(Kind kind, const py::dict& fields) {
  Model m;
  m.kind = kind;
  Model::fields(m, [&](const char* name, auto& value, Use) { read_field(fields, name, value); });
  Axes axes;
  Axes::fields(axes, [&](const char* name, auto& value, Use) { read_field(fields, name, value); });
  m.costs = Costs(m.classes(), std::move(m.costs.matrix), std::move(m.costs.pairs));
  if (axes.kept == 0) axes.kept = axes.axes.rows();
  if (axes.axes.size() > 0) m.axes = Lazy<Axes>::of(std::move(axes));
  m.check();
  return m;
}

py::dict model_fields(const py::object& self, bool reports) {
  const auto& m = self.cast<const Model&>();
  py::dict fields;
  const auto add = [&](const char* name, const auto& value, Use use) {
    if (reports || use == Use::predict) add_field(fields, name, value, self);
  };
  Model::fields(m, add);
  if (!m.axes) return fields;
  const Axes& axes = solved_axes(m);
  Axes::fields(axes, add);
  for (const char* name : {"axes", "origin"}) {
    if (!reports) fields[name] = fields[name][py::slice(0, axes.kept, 1)];
  }
  return fields;
}

// Only a field of the axes makes them be solved.
py::object model_field(const py::object& self, std::string_view wanted) {
  const auto& m = self.cast<const Model&>();
  py::object found;
  const auto find = [&](const char* name, const auto& value, Use) {
    if (name == wanted) found = field_to_python(value, self);
  };
  Model::fields(m, find);
  const Axes none;
  if (!found) Axes::fields(m.axes ? solved_axes(m) : none, find);
  if (!found) throw py::key_error(std::string(wanted));
  return found;
}

std::vector<Covariance> covariances_of(const Model& m) {
  std::vector<Covariance> all;
  for (const auto& c : m.covariances)
    all.push_back(c ? c->covariance() : Covariance(Scatter(m.width())));
  return all;
}

py::dict canonical(const Statistics& s, const Spec& spec, const Model& solution, bool regularised) {
  const Canonical c = released([&] { return canonical_analysis(s, spec, solution, regularised); });
  py::dict fields;
  Canonical::fields(
      c, [&](const char* name, const auto& value) { add_field(fields, name, value, {}); });
  return fields;
}

py::tuple select(const Statistics& s, bool enters, bool removes, double p_enter, double p_stay,
                 Index most) {
  const Selection found =
      released([&] { return stepwise(s, {enters, removes, p_enter, p_stay, most}); });
  py::list steps;
  for (const Step& step : found.steps)
    steps.append(py::make_tuple(step.feature, step.entered, step.f, step.pvalue, step.wilks));
  return py::make_tuple(found.features, steps, found.p_enter, found.p_stay);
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
  return std::move(labels);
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

void register_enums(py::module_& m) {
  py::native_enum<Kind>(m, "Kind", "enum.IntEnum")
      .value("LINEAR", Kind::linear)
      .value("QUADRATIC", Kind::quadratic)
      .value("MAPPED", Kind::mapped)
      .value("STATISTICS", Kind::statistics)
      .finalize();
  py::native_enum<MapKind>(m, "MapKind", "enum.IntEnum")
      .value("RBF_KERNEL", MapKind::rbf_kernel)
      .value("POLYNOMIAL_KERNEL", MapKind::polynomial_kernel)
      .value("SPLINES", MapKind::splines)
      .value("MONOMIALS", MapKind::monomials)
      .finalize();
  py::native_enum<Shrinkage>(m, "Shrinkage", "enum.Enum")
      .value("FIXED", Shrinkage::fixed)
      .value("OAS", Shrinkage::oas)
      .value("LEDOIT_WOLF", Shrinkage::ledoit_wolf)
      .value("TUNED", Shrinkage::tuned)
      .value("AUTOMATIC", Shrinkage::automatic)
      .finalize();
  py::native_enum<Eigensolver>(m, "Eigensolver", "enum.Enum")
      .value("BY_ORDER", Eigensolver::by_order)
      .value("EIGEN", Eigensolver::eigen)
      .value("OWN", Eigensolver::own)
      .finalize();
}

py::handle singular_class;

}  // namespace

void register_models(py::module_& m) {
  register_enums(m);
  singular_class = py::exception<SingularClass>(m, "SingularClass").release();
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const SingularClass& singular) {
      py::set_error(singular_class, py::make_tuple(singular.index, singular.count));
    }
  });

  py::class_<Costs>(m, "Costs", py::module_local())
      .def(py::init([](Index classes, py::handle matrix, py::handle pairs) {
        return Costs(classes, to_matrix(matrix), to_matrix(pairs));
      }));

  py::class_<NullSpace>(m, "NullSpace", py::module_local()).def(py::init<>());

  py::class_<Spec>(m, "Spec", py::module_local())
      .def(py::init(&make_spec), py::kw_only(), "quadratic"_a, "unbiased"_a, "pooling"_a,
           "shrinkage"_a, "intensity"_a, "ridge"_a, "tol"_a, "priors"_a, "costs"_a, "calibrate"_a,
           "pool_by_priors"_a, "reduced_rank"_a, "axes"_a, "components"_a, "share"_a, "uncentred"_a)
      .def("priors_for", [](const Spec& spec, const Statistics& s) {
        return to_array(spec.priors_for(s.counts));
      });

  py::class_<Covariance>(m, "Covariance", py::module_local())
      .def(py::init(&restored_covariance), "scatter"_a, "ridge"_a, "shrinkage"_a)
      .def("fields", &covariance_fields)
      .def("dense",
           [](const Covariance& c) { return to_array(released([&] { return c.dense(); })); });

  py::class_<Model, std::shared_ptr<Model>>(m, "Model", py::module_local())
      .def(py::init(&restored_model), "kind"_a, "fields"_a)
      .def("fields", &model_fields, "reports"_a)
      .def("__getitem__", &model_field)
      .def_readonly("kind", &Model::kind)
      .def_property_readonly("covariances", &covariances_of)
      .def("decide", &decisions_of)
      .def("costs_of", &costs_of)
      .def("tempered", &tempered)
      .def("with_leading_axes",
           [](const Model& model, Index count) {
             return released([&] { return with_leading_axes(model, count); });
           })
      .def("null_space",
           [](const Model& solution, const Statistics& s, double tol) {
             require(!solution.covariances.empty(), "The model is not a fresh fit.");
             return released([&] { return null_space(s, solution.covariances, tol); });
           })
      .def("with_distances",
           [](const Model& model, const Model& solution, const Statistics& s, double tol,
              const NullSpace& null) {
             return released([&] { return with_distances(model, solution, s, tol, null); });
           })
      .def("solved_distances",
           [](const Model& solution, const Statistics& s, const NullSpace& null, py::handle x) {
             const HeldRows held = to_rows(x);
             return writable_array(
                 released([&] { return solved_distances(solution, s, null, *held.rows); }));
           })
      .def_property_readonly("is_iterative",
                             [](const Model& model) {
                               return model.covariances.size() == 1 &&
                                      model.covariances[0]->is_iterative();
                             })
      .def("with_coefficients",
           [](const Model& model, py::handle weights, py::handle intercepts) {
             return with_coefficients(model, {to_matrix(weights), to_vector(intercepts)});
           })
      .def("coefficients", [](const Model& model) {
        Coefficients c = coefficients(model);
        return py::make_tuple(to_array(std::move(c.weights)), to_array(c.intercepts));
      });

  m.def("fit",
        [](const Statistics& s, const Spec& spec, std::optional<std::vector<Covariance>> given) {
          return released([&] { return given ? fit(s, spec, std::move(*given)) : fit(s, spec); });
        });
  m.def("estimate_covariances", [](const Statistics& s, const Spec& spec, const HeldSample* held) {
    return released([&] { return estimate_covariances(s, spec, held ? &held->sample : nullptr); });
  });
  m.def("background", [](const Statistics& s, const Spec& spec, const Model& solution) {
    return released([&] { return background(s, spec, solution); });
  });
  m.def("stepwise", &select);
  m.def("canonical_analysis", &canonical);
  m.def("eigenpairs", &spectrum_of, "a"_a, "b"_a = py::none(), "solver"_a = Eigensolver::by_order);
}

}  // namespace fisherlda::bindings
