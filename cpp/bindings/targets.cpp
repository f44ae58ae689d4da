// Several targets of the same rows: their columns, their statistics and their predictions.
#include "core/predict/targets.hpp"

#include "common.hpp"
#include "core/rows/selected_columns.hpp"
#include "core/statistics/targets.hpp"
#include "prediction_arrays.hpp"

namespace fisherlda::bindings {
namespace {

HeldRows selected_columns(py::handle x, const py::array& chosen) {
  const HeldRows all = to_rows(x);
  const Index* const columns = elements_below<Index>(chosen, chosen.size(), all.rows->width);
  require(chosen.size() > 0, "There are no columns.");
  return {released(
              [&] { return std::make_shared<SelectedColumns>(*all.rows, columns, chosen.size()); }),
          py::make_tuple(all, chosen)};
}

std::vector<Statistics> statistics_of_targets(py::handle x, const TargetSamples& samples,
                                              bool per_class) {
  const HeldRows all = to_rows(x);
  const std::vector<TargetSample> targets = to_targets(*all.rows, samples);
  std::vector<Statistics> found(targets.size());
  released([&] {
    accumulate_targets(*all.rows, targets, {per_class, /*allow_single=*/true},
                       [&](Index t, Statistics s) { found[t] = std::move(s); });
  });
  return found;
}

// The tuples keep what these point to.
std::vector<TargetPredictor> to_predictors(const py::tuple& predictors, const py::tuple& columns,
                                           const Rows& rows) {
  require(predictors.size() == columns.size(), "Each target needs its columns.");
  std::vector<TargetPredictor> targets;
  for (std::size_t t = 0; t < predictors.size(); ++t) {
    const Predictor& predictor = predictor_of(predictors[t]);
    require(py::len(columns[t]) == std::size_t(predictor.inputs()),
            "A target's model does not match its columns.");
    const auto own = py::reinterpret_borrow<py::array>(py::object(columns[t]));
    targets.push_back({predictor, elements_below<Index>(own, predictor.inputs(), rows.width)});
  }
  return targets;
}

// Class numbers, targets x rows.
py::array labels_of_targets(const py::tuple& predictors, const py::tuple& columns, py::handle x) {
  const HeldRows held = to_rows(x);
  const std::vector<TargetPredictor> targets = to_predictors(predictors, columns, *held.rows);
  py::array_t<Label> labels({Index(targets.size()), held.rows->count});
  std::vector<Request> requests;
  for (std::size_t t = 0; t < targets.size(); ++t)
    requests.push_back(Request::for_labels(labels.mutable_data(t)));
  released([&] { answer_targets(targets, *held.rows, requests); });
  return labels;
}

// An array of rows x classes for each target. They lie in one block, which gets large pages.
py::list probabilities_of_targets(const py::tuple& predictors, const py::tuple& columns,
                                  py::handle x, bool logarithm, bool single) {
  const HeldRows held = to_rows(x);
  const std::vector<TargetPredictor> targets = to_predictors(predictors, columns, *held.rows);
  const Index n = held.rows->count;
  Index classes = 0;
  for (const TargetPredictor& t : targets) classes += t.predictor.classes();
  require_memory(single ? 0.5 : 1, n, classes, "The result", "Pass the rows in batches.");
  const py::dtype type = float_type(single);
  py::array block(type, py::array::ShapeContainer{n * classes});
  char* next = static_cast<char*>(block.mutable_data());
  py::list results;
  std::vector<Request> requests;
  for (const TargetPredictor& t : targets) {
    const Index count = t.predictor.classes(), size = type.itemsize();
    results.append(py::array(type, {n, count}, {count * size, size}, next, block));
    requests.push_back({logarithm ? Output::log_probabilities : Output::probabilities,
                        count,
                        next,
                        single,
                        nullptr,
                        {}});
    next += n * count * size;
  }
  released([&] { answer_targets(targets, *held.rows, requests); });
  return results;
}

py::array likelihoods_of_targets(const py::tuple& predictors, const py::tuple& columns,
                                 py::handle x, const py::array& classes) {
  const HeldRows held = to_rows(x);
  const std::vector<TargetPredictor> targets = to_predictors(predictors, columns, *held.rows);
  const Index n = held.rows->count;
  const Label* const numbers = elements<Label>(classes, Index(targets.size()) * n);
  for (std::size_t t = 0; t < targets.size(); ++t)
    require_below(numbers + t * n, n, targets[t].predictor.classes());
  return writable_array(released([&] { return log_likelihoods(targets, *held.rows, numbers); }));
}

}  // namespace

std::vector<TargetSample> to_targets(const Rows& all, const TargetSamples& samples) {
  std::vector<TargetSample> targets;
  for (const auto& [held, columns] : samples) {
    require(
        held && held->sample.rows.count == all.count && held->sample.rows.width == columns.size(),
        "A target does not match the rows.");
    targets.push_back({held->sample, below(columns, all.width)});
  }
  require(!targets.empty(), "There are no targets.");
  return targets;
}

void register_targets(py::module_& m) {
  m.def("selected_columns", &selected_columns);
  m.def("accumulate_targets", &statistics_of_targets);
  m.def("labels_of_targets", &labels_of_targets);
  m.def("probabilities_of_targets", &probabilities_of_targets);
  m.def("likelihoods_of_targets", &likelihoods_of_targets);
}

}  // namespace fisherlda::bindings
