// Training on rows, and the cross-validation shortcuts.
#include <pybind11/native_enum.h>

#include "common.hpp"
#include "core/heldout/temperature.hpp"
#include "core/selection/leave_one_out.hpp"
#include "core/train/flexible.hpp"
#include "core/train/kernel.hpp"
#include "core/train/shrinkage_path.hpp"

namespace fisherlda::bindings {
namespace {

py::tuple from_rows(const HeldSample& held, const Spec& spec, bool wants_classes) {
  Trained t = released([&] { return train(held.sample, spec, wants_classes); });
  return py::make_tuple(std::move(t.statistics), std::move(t.model), t.needs_refits);
}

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

enum class MapKind { rbf = 1, polynomial, splines, monomials };

struct HeldMap {
  MapDefinition definition;
};

HeldMap define_map(MapKind kind, py::handle points, int degree, double gamma, double coef0,
                   py::handle standard) {
  const Matrix table = to_matrix(points), rows = to_matrix(standard);
  if (kind == MapKind::splines) return {Splines{table, degree}};
  if (kind == MapKind::monomials) return {MonomialDefinition{{table.row(0), table.row(1)}, degree}};
  const auto shape = kind == MapKind::rbf ? Kernel::Shape::rbf : Kernel::Shape::polynomial;
  KernelDefinition k{{shape, gamma, degree, coef0}, table, {}};
  if (rows.size() > 0) k.standard = {rows.row(0), rows.row(1)};
  return {k};
}

py::handle singular_class;

py::tuple kernel_model(const HeldSample& held, const HeldMap& map,
                       const std::optional<py::array>& landmark_of, const Spec& spec,
                       double ridge) {
  const Index* const own =
      landmark_of ? elements<Index>(*landmark_of, held.sample.rows.count) : nullptr;
  Trained t = released([&] {
    return train_kernel(held.sample, std::get<KernelDefinition>(map.definition), own, spec, ridge);
  });
  return py::make_tuple(std::move(t.model), t.needs_refits);
}

py::tuple kernel_choice(const HeldSample& held, const HeldMap& map, double shrinkage,
                        Index landmarks) {
  const KernelChoice c = released([&] {
    return tune_kernel(held.sample, std::get<KernelDefinition>(map.definition), shrinkage,
                       landmarks);
  });
  return py::make_tuple(c.gamma, c.ridge, c.freedom);
}

py::tuple flexible_model(const HeldSample& held, const HeldMap& basis, const Spec& spec,
                         double smoothing) {
  Trained t =
      released([&] { return train_flexible(held.sample, basis.definition, spec, smoothing); });
  return py::make_tuple(std::move(t.model), t.needs_refits, smoothing);
}

double temperature_of(py::handle likelihoods, const HeldSample& held, py::handle shares) {
  const Matrix scores = to_matrix(likelihoods);
  const Vector priors = to_vector(shares);
  require(scores.rows() == held.sample.rows.count && scores.cols() == held.sample.classes &&
              priors.size() == scores.cols(),
          "The scores do not match the rows.");
  return released([&] { return best_temperature(scores, held.sample, priors).temperature; });
}

// The rows that need a refit, and the others' class numbers, scores or probabilities; or None.
py::object left_out(const HeldSample& held, const Spec& spec, std::string_view method) {
  Indices refits;
  const auto with_refits = [&](const py::array& results) {
    return py::make_tuple(py::array_t<Index>(Index(refits.size()), refits.data()), results);
  };
  if (method == "predict") {
    const std::vector<Label> labels =
        released([&] { return leave_one_out_labels(held.sample, spec); });
    if (labels.empty()) return py::none();
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (labels[i] < 0) refits.push_back(Index(i));
    }
    return with_refits(py::array_t<Label>(Index(labels.size()), labels.data()));
  }
  Matrix scores = released([&] {
    const bool decisions = method == "decision_function";
    Matrix found = leave_one_out(held.sample, spec, decisions && held.sample.classes > 2);
    for (Index i = 0; i < found.rows(); ++i) {
      if (std::isnan(found(i, 0))) refits.push_back(i);
    }
    if (!decisions) softmax(found, method == "predict_log_proba");
    return found;
  });
  if (scores.size() == 0) return py::none();
  return with_refits(writable_array(std::move(scores)));
}

void add_folds(ShrinkagePath& path,
               const std::vector<std::pair<const Statistics*, const HeldSample*>>& given) {
  std::vector<ShrinkagePath::Fold> folds;
  for (const auto& [train, test] : given) folds.push_back({train, test->sample});
  released([&] { path.add(folds); });
}

}  // namespace

void register_validation(py::module_& m) {
  py::native_enum<Scoring>(m, "Scoring", "enum.Enum")
      .value("accuracy", Scoring::accuracy)
      .value("balanced_accuracy", Scoring::balanced_accuracy)
      .value("roc_auc", Scoring::roc_auc)
      .value("neg_log_loss", Scoring::neg_log_loss)
      .finalize();

  py::native_enum<MapKind>(m, "MapKind", "enum.IntEnum")
      .value("RBF_KERNEL", MapKind::rbf)
      .value("POLYNOMIAL_KERNEL", MapKind::polynomial)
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
  singular_class = py::exception<SingularClass>(m, "SingularClass").release();
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const SingularClass& singular) {
      py::set_error(singular_class, py::make_tuple(singular.index, singular.count));
    }
  });
  py::class_<Spec>(m, "Spec", py::module_local())
      .def(py::init(&make_spec), py::kw_only(), "quadratic"_a, "unbiased"_a, "pooling"_a,
           "shrinkage"_a, "intensity"_a, "ridge"_a, "tol"_a, "priors"_a, "costs"_a, "calibrate"_a,
           "pool_by_priors"_a, "reduced_rank"_a, "axes"_a, "components"_a, "share"_a, "uncentred"_a)
      .def("priors_for", [](const Spec& spec, const Statistics& s) {
        return to_array(spec.priors_for(s.counts));
      });
  m.def("fit",
        [](const Statistics& s, const Spec& spec, std::optional<std::vector<Covariance>> given) {
          return released([&] { return given ? fit(s, spec, std::move(*given)) : fit(s, spec); });
        });
  m.def("estimate_covariances", [](const Statistics& s, const Spec& spec, const HeldSample* held) {
    return released([&] { return estimate_covariances(s, spec, held ? &held->sample : nullptr); });
  });
  py::class_<HeldMap>(m, "Map", py::module_local())
      .def(py::init(&define_map), "kind"_a, "points"_a, "degree"_a, "gamma"_a = 0.0,
           "coef0"_a = 0.0, "standard"_a = py::none());
  m.attr("LARGEST_BASIS") = kLargestBasis;
  m.def("require_basis_size", &require_basis_size);

  m.def("train", &from_rows);
  m.def("train_kernel", &kernel_model);
  m.def("tune_kernel", &kernel_choice);
  m.def("train_flexible", &flexible_model);
  m.def("best_temperature", &temperature_of);
  m.def("log_softmax", [](py::handle given) {
    Matrix scores = to_matrix(given);
    released([&] { softmax(scores, true); });
    return writable_array(std::move(scores));
  });
  m.def("leave_one_out", &left_out);

  py::class_<ShrinkagePath>(m, "ShrinkagePath", py::module_local())
      .def(py::init([](const Spec& spec, py::handle shrinkages, Scoring scoring, Index test_rows,
                       bool single, py::handle class_shares) {
        return ShrinkagePath(spec, to_vector(shrinkages), scoring, test_rows, single,
                             to_vector(class_shares));
      }))
      .def("add", &add_folds)
      .def("result", [](const ShrinkagePath& path, py::handle shares) {
        const Vector priors = to_vector(shares);
        ShrinkagePath::Result r = released([&] { return path.result(priors); });
        return py::make_tuple(to_array(std::move(r.scores)), to_array(r.temperatures));
      });
}

}  // namespace fisherlda::bindings
