// Decoding, and the scores of many models at once.
#include "core/decoding/decoding.hpp"

#include "common.hpp"
#include "core/decoding/crossnobis.hpp"

namespace fisherlda::bindings {
namespace {

Trials to_trials(const py::array& x) {
  const char type = x.dtype().char_();
  require(x.ndim() >= 2 && x.size() > 0 && (type == 'f' || type == 'd') && is_native(x.dtype()),
          "The trials must be an array of floats.");
  Trials trials{static_cast<const char*>(x.data()),
                type == 'f',
                x.shape(0),
                x.shape(1),
                x.strides(0),
                x.strides(1),
                {0},
                {},
                {}};
  for (Index axis = 2; axis < x.ndim(); ++axis) {
    Indices finer;
    for (const Index offset : trials.offsets) {
      for (Index i = 0; i < x.shape(axis); ++i) finer.push_back(offset + i * x.strides(axis));
    }
    trials.offsets = std::move(finer);
  }
  return trials;
}

Labellings to_labellings(const py::array& labels, Index n, Index classes) {
  require(n > 0, "There are no labels.");
  const Index count = labels.size() / n;
  Labellings all = Eigen::Map<const Labellings>(elements<Label>(labels, count * n), count, n);
  require(count > 0 && all.minCoeff() >= 0 && all.maxCoeff() < classes,
          "A class number is out of range.");
  return all;
}

Decoding make_decoding(const py::array& x,
                       const std::optional<std::pair<Numbers, Numbers>>& neighbours,
                       const std::vector<std::pair<Numbers, Numbers>>& folds, const Spec& spec,
                       bool centres, bool scales, Scoring scoring, Index classes, bool generalizes,
                       bool pooled) {
  Decoding d{to_trials(x), {},     spec,
             centres,      scales, {scoring, classes, spec.decision.costs, x.itemsize() == 4},
             generalizes,  pooled};
  if (neighbours) {
    d.trials.neighbours = below(neighbours->second, d.trials.features);
    const Indices& starts = d.trials.starts =
        below(neighbours->first, neighbours->second.size() + 1);
    require(
        starts.size() > 1 && !generalizes &&
            std::adjacent_find(starts.begin(), starts.end(), std::greater_equal()) == starts.end(),
        "Each centre needs a feature.");
  }
  for (const auto& [train, test] : folds) {
    require(train.size() > 0 && test.size() > 0, "A fold has no training or no test trials.");
    d.folds.emplace_back(below(train, d.trials.count), below(test, d.trials.count));
  }
  require(!folds.empty() && classes > 1, "There are no folds or no classes.");
  return d;
}

py::array run(const Decoding& d, const py::array& labels, Index first, Index end, bool averaged) {
  require(first >= 0 && first < end && end <= d.trials.tasks(), "There is no such task.");
  const Labellings all = to_labellings(labels, d.trials.count, d.scorer.classes);
  return writable_array(released([&] { return d.run(all, {first, end}, averaged); }));
}

py::array score_columns(Scoring scoring, py::handle decisions, const py::array& codes,
                        Index classes, bool single) {
  const Matrix given = to_matrix(decisions);
  const Vector labels = to_labellings(codes, codes.size(), classes).cast<double>();
  const ColumnScorer scorer{scoring, classes, {}, single};
  return to_array(released([&] { return scorer.against(given, labels); }));
}

py::array distances(const py::array& x, const py::array& cells, Index classes, Index partitions,
                    py::handle precision) {
  const Trials trials = to_trials(x);
  const Labellings labels = to_labellings(cells, trials.count, classes * partitions);
  const Matrix given = to_matrix(precision);
  return writable_array(
      released([&] { return crossnobis(trials, labels.data(), classes, partitions, given); }));
}

py::handle not_finite;

}  // namespace

void register_decoding(py::module_& m) {
  not_finite = py::exception<NotFinite>(m, "NotFinite").release();
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const NotFinite&) {
      py::set_error(not_finite, "");
    }
  });
  py::class_<Decoding>(m, "Decoding", py::module_local())
      .def(py::init(&make_decoding), py::keep_alive<1, 2>())
      .def("run", &run);
  m.def("score_columns", &score_columns);
  m.def("crossnobis", &distances);
}

}  // namespace fisherlda::bindings
