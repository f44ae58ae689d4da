// Folds, leave-one-out and stepwise selection.
#include "common.hpp"
#include "core/selection/leave_one_out.hpp"
#include "core/selection/stepwise.hpp"

namespace fisherlda::bindings {
namespace {

// The test rows of each fold.
py::list stratified_tests(const py::array& codes, Index count, const py::function& warn) {
  const Index n = codes.size();
  const Label* const labels = elements<Label>(codes, n);
  require(count > 0 && std::all_of(labels, labels + n, [](Label k) { return k >= 0; }),
          "The folds or the class numbers are not valid.");
  py::list tests;
  for (const Split& split : make_splits(Stratified{count}, labels, n, warn))
    tests.append(py::array_t<Index>(Index(split.test.size()), split.test.data()));
  return tests;
}

void visit_training_sets(const HeldSample& held, const Splits& given, bool per_class,
                         const py::function& visit) {
  const std::vector<Split> splits = to_splits(given, held.sample.rows.count);
  released([&] {
    for_each_training_set(held.sample, splits, per_class, [&](Index s, Statistics statistics) {
      with_gil([&] { visit(s, std::move(statistics)); });
    });
  });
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

py::tuple select(const Statistics& s, bool enters, bool removes, double p_enter, double p_stay,
                 Index most) {
  const Selection found =
      released([&] { return stepwise(s, {enters, removes, p_enter, p_stay, most}); });
  py::list steps;
  for (const Step& step : found.steps)
    steps.append(py::make_tuple(step.feature, step.entered, step.f, step.pvalue, step.wilks));
  return py::make_tuple(found.features, steps, found.p_enter, found.p_stay);
}

}  // namespace

void register_selection(py::module_& m) {
  m.def("stratified_tests", &stratified_tests);
  m.def("for_each_training_set", &visit_training_sets);
  m.def("leave_one_out", &left_out);
  m.def("stepwise", &select);
  m.def("log_softmax", [](py::handle given) {
    Matrix scores = to_matrix(given);
    released([&] { softmax(scores, true); });
    return writable_array(std::move(scores));
  });
}

}  // namespace fisherlda::bindings
