// What to train.
#include "core/train/spec.hpp"

#include <pybind11/native_enum.h>

#include "common.hpp"

namespace fisherlda::bindings {
namespace {

// `shrinkages` is a number of them or an array. `folds` is a number of stratified ones, None to
// leave one out, or splits of so many rows.
SearchSpec make_search(const LinearSpec& linear, py::handle shrinkages, py::handle folds,
                       Index rows, std::optional<Scoring> scoring, bool single) {
  SearchSpec search{linear, to_vector(shrinkages), LeaveOneOut{}, scoring, single};
  if (py::isinstance<py::int_>(shrinkages)) search.shrinkages = shrinkages.cast<Index>();
  if (py::isinstance<py::int_>(folds)) search.folds = Stratified{folds.cast<Index>()};
  if (py::isinstance<py::list>(folds)) search.folds = to_splits(folds.cast<Splits>(), rows);
  return search;
}

void register_choices(py::module_& m) {
  py::native_enum<Shrinkage>(m, "Shrinkage", "enum.Enum")
      .value("FIXED", Shrinkage::fixed)
      .value("OAS", Shrinkage::oas)
      .value("LEDOIT_WOLF", Shrinkage::ledoit_wolf)
      .value("TUNED", Shrinkage::tuned)
      .value("AUTOMATIC", Shrinkage::automatic)
      .finalize();
  py::native_enum<Scoring>(m, "Scoring", "enum.Enum")
      .value("accuracy", Scoring::accuracy)
      .value("balanced_accuracy", Scoring::balanced_accuracy)
      .value("roc_auc", Scoring::roc_auc)
      .value("roc_auc_ovr", Scoring::roc_auc_ovr)
      .value("roc_auc_ovr_weighted", Scoring::roc_auc_ovr_weighted)
      .value("roc_auc_ovo", Scoring::roc_auc_ovo)
      .value("roc_auc_ovo_weighted", Scoring::roc_auc_ovo_weighted)
      .value("neg_log_loss", Scoring::neg_log_loss)
      .finalize();
  py::native_enum<KernelSpec::Shape>(m, "KernelShape", "enum.Enum")
      .value("LINEAR", KernelSpec::Shape::linear)
      .value("RBF", KernelSpec::Shape::rbf)
      .value("POLYNOMIAL", KernelSpec::Shape::polynomial)
      .finalize();
  py::native_enum<KernelSpec::Gamma>(m, "Gamma", "enum.Enum")
      .value("TUNED", KernelSpec::Gamma::tuned)
      .value("BY_VARIANCE", KernelSpec::Gamma::by_variance)
      .value("BY_WIDTH", KernelSpec::Gamma::by_width)
      .finalize();
  py::native_enum<FlexibleSpec::Basis>(m, "Basis", "enum.Enum")
      .value("SPLINES", FlexibleSpec::Basis::splines)
      .value("MONOMIALS", FlexibleSpec::Basis::monomials)
      .finalize();
}

void register_kinds(py::module_& m) {
  py::class_<AxisSpec>(m, "AxisSpec", py::module_local())
      .def(py::init([](Index components, double share, bool uncentred) {
             return AxisSpec{0, components, share, uncentred};
           }),
           py::kw_only(), "components"_a, "share"_a, "uncentred"_a);
  py::class_<LinearSpec>(m, "LinearSpec", py::module_local())
      .def(py::init<AxisSpec, bool, bool, bool>(), py::kw_only(), "axes"_a, "reduced_rank"_a,
           "pool_by_priors"_a, "report_by_priors"_a);
  py::class_<QuadraticSpec>(m, "QuadraticSpec", py::module_local())
      .def(py::init<std::optional<double>>(), py::kw_only(), "pooling"_a);
  py::class_<SearchSpec>(m, "SearchSpec", py::module_local())
      .def(py::init(&make_search), py::kw_only(), "linear"_a, "shrinkages"_a, "folds"_a, "rows"_a,
           "scoring"_a, "single"_a);
  py::class_<KernelSpec>(m, "KernelSpec", py::module_local())
      .def(py::init<AxisSpec, KernelSpec::Shape, std::variant<KernelSpec::Gamma, double>, int,
                    double, std::optional<Index>>(),
           py::kw_only(), "axes"_a, "shape"_a, "gamma"_a, "degree"_a, "coef0"_a, "landmarks"_a);
  py::class_<FlexibleSpec>(m, "FlexibleSpec", py::module_local())
      .def(py::init<AxisSpec, FlexibleSpec::Basis, int, Index, std::optional<double>>(),
           py::kw_only(), "axes"_a, "basis"_a, "degree"_a, "knots"_a, "smoothing"_a);
}

}  // namespace

void register_spec(py::module_& m) {
  register_choices(m);
  register_kinds(m);
  py::class_<CovarianceRule>(m, "CovarianceRule", py::module_local())
      .def(py::init<bool, Shrinkage, double, double, double, bool, std::optional<Target>>(),
           py::kw_only(), "unbiased"_a, "shrinkage"_a, "intensity"_a, "ridge"_a, "tol"_a,
           "estimated"_a, "target"_a);
  py::class_<Decision>(m, "Decision", py::module_local())
      .def(py::init([](py::handle priors, const Costs* costs, bool calibrate, bool marginalize) {
             return Decision{to_vector(priors), costs ? *costs : Costs(), calibrate, marginalize};
           }),
           py::kw_only(), "priors"_a, "costs"_a, "calibrate"_a, "marginalize"_a)
      .def("priors_for", [](const Decision& decision, const Statistics& s) {
        return to_array(decision.priors_for(s.counts));
      });
  py::class_<Needs>(m, "Needs", py::module_local())
      .def_readonly("rows", &Needs::rows)
      .def_readonly("class_scatters", &Needs::class_scatters);
  py::class_<Spec>(m, "Spec", py::module_local())
      .def(py::init<decltype(Spec::kind), CovarianceRule, Decision>(), "kind"_a, "covariance"_a,
           "decision"_a)
      .def_readonly("kind", &Spec::kind)
      .def_readonly("covariance", &Spec::covariance)
      .def_readonly("decision", &Spec::decision)
      .def_property_readonly("needs", &needs)
      .def("require_components", &Spec::require_components);
}

}  // namespace fisherlda::bindings
