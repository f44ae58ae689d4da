// Training, with Python's own objects as its callbacks.
#include "common.hpp"
#include "core/machine/errors.hpp"
#include "core/rows/patterns.hpp"
#include "core/train/train.hpp"

namespace fisherlda::bindings {
namespace {

// Each part is a Python object of its own, so that none keeps the others alive.
struct TrainedParts {
  py::object solution, statistics, covariances, reported, search;
  std::optional<double> gamma, smoothing;
};

TrainedParts parts_of(Trained t) {
  TrainedParts parts{py::cast(std::move(t.solution)), py::none(), py::tuple(), py::none(),
                     py::cast(std::move(t.search)),   t.gamma,    t.smoothing};
  if (!t.gaussian) return parts;
  parts.statistics = py::cast(std::move(t.gaussian->statistics));
  parts.covariances = py::tuple(py::cast(std::move(t.gaussian->covariances)));
  parts.reported = py::cast(std::move(t.gaussian->reported));
  return parts;
}

py::object weights_of(const double* weights, Index n) {
  return weights ? py::object(py::array_t<double>(n, weights)) : py::none();
}

// Calls visit(train, X, codes, weights) for each fold.
void visit_folds(const Candidates& candidates, const py::function& visit) {
  released([&] {
    candidates.for_each_fold([&](const Statistics& train, const Sample& test) {
      const Index n = test.rows.count;
      Matrix x = test.rows.copy({0, n});
      with_gil([&] {
        visit(Statistics(train), writable_array(std::move(x)), py::array_t<Label>(n, test.labels),
              weights_of(test.weights, n));
      });
    });
  });
}

// `own` has a method for each callback.
Callbacks callbacks_of(py::handle own) {
  if (own.is_none()) return {};
  const auto covariance = [own](Matrix rows) {
    return with_gil(
        [&] { return to_matrix(own.attr("covariance")(writable_array(std::move(rows)))); });
  };
  const auto draw = [own](Index n, Index count, const double* weights) {
    Indices chosen = with_gil([&] {
      return below(own.attr("draw_landmarks")(n, count, weights_of(weights, n)).cast<Numbers>(), n);
    });
    require(Index(chosen.size()) == count, "The wrong number of landmarks was drawn.");
    return chosen;
  };
  const auto score = [own](const Candidates& c) {
    return with_gil([&] {
      const py::cpp_function for_each_fold(
          [&c](const py::function& visit) { visit_folds(c, visit); });
      return to_matrix(own.attr("score")(to_array(c.shrinkages), to_array(c.temperatures), c.target,
                                         c.pooled, for_each_fold));
    });
  };
  const auto warn = [own](const std::string& message) {
    with_gil([&] { own.attr("warn")(message); });
  };
  return {covariance, draw, score, warn};
}

py::handle class_error;

}  // namespace

void register_training(py::module_& m) {
  class_error = py::exception<ClassError>(m, "ClassError").release();
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const ClassError& e) {
      py::set_error(class_error, py::make_tuple(e.pattern, e.index, e.singular, e.target));
    }
  });

  py::class_<SearchScores>(m, "SearchScores", py::module_local())
      .def_property_readonly("shrinkages", array_property(&SearchScores::shrinkages))
      .def_property_readonly("fold_scores", array_property(&SearchScores::fold_scores))
      .def_property_readonly("mean_scores", array_property(&SearchScores::mean_scores))
      .def_readonly("best", &SearchScores::best);
  py::class_<TrainedParts>(m, "Trained", py::module_local())
      .def_readonly("solution", &TrainedParts::solution)
      .def_readonly("statistics", &TrainedParts::statistics)
      .def_readonly("covariances", &TrainedParts::covariances)
      .def_readonly("reported", &TrainedParts::reported)
      .def_readonly("search", &TrainedParts::search)
      .def_readonly("gamma", &TrainedParts::gamma)
      .def_readonly("smoothing", &TrainedParts::smoothing);

  m.def("train", [](const HeldSample& held, const Spec& spec, py::handle own) {
    const Callbacks callbacks = callbacks_of(own);
    return parts_of(released([&] { return train(held.sample, spec, callbacks); }));
  });
  m.def("train_targets",
        [](py::handle x, const TargetSamples& samples, const std::vector<Spec>& specs) {
          const HeldRows all = to_rows(x);
          const std::vector<TargetSample> targets = to_targets(*all.rows, samples);
          std::vector<TrainedParts> parts;
          for (Trained& t : released([&] { return train(*all.rows, targets, specs); }))
            parts.push_back(parts_of(std::move(t)));
          return parts;
        });
  m.def("train_on_statistics",
        [](const Statistics& s, const Spec& spec, std::vector<Covariance> covariances) {
          return released([&] { return train(s, spec, std::move(covariances)); });
        });
  m.def("model_of_columns", [](const Solution& whole, const Statistics& s, const Spec& spec,
                               const Numbers& columns, bool distances) {
    const Indices chosen = below(columns, s.features());
    require(!chosen.empty() && whole.width() == s.features(),
            "The columns do not match the model.");
    return released([&] { return model_of_columns(whole, s, spec, chosen, distances); });
  });
  m.def("lacks_cells", [](py::handle x) {
    const HeldRows held = to_rows(x);
    return released([&] { return any_row_is_incomplete(*held.rows); });
  });
  m.def("reported_covariances", [](const Statistics& s, const Spec& spec) {
    return released([&] { return reported_covariances(s, spec); });
  });
  m.def("require_classes",
        [](py::handle counts, double rows) { require_classes(to_vector(counts), rows); });
}

}  // namespace fisherlda::bindings
