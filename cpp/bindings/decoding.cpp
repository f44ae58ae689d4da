// Decoding, and the scores of many models at once.
#include "core/decoding/decoding.hpp"

#include "common.hpp"
#include "core/decoding/clusters.hpp"
#include "core/decoding/crossnobis.hpp"
#include "core/decoding/pairwise.hpp"
#include "core/decoding/pseudo_trials.hpp"

namespace fisherlda::bindings {
namespace {

// Where each place's neighbours start, with one more for the end; and the neighbours.
using Neighbours = std::optional<std::pair<Numbers, Numbers>>;

std::pair<Indices, Indices> to_lists(const Neighbours& given, Index limit) {
  if (!given) return {};
  Indices starts = below(given->first, given->second.size() + 1);
  require(starts.size() > 1 && std::is_sorted(starts.begin(), starts.end()),
          "The neighbours are not valid.");
  return {std::move(starts), below(given->second, limit)};
}

Trials to_trials(const py::array& x, const Neighbours& neighbours, Index window) {
  const char type = x.dtype().char_();
  require(x.ndim() >= 2 && x.size() > 0 && (type == 'f' || type == 'd') && is_native(x.dtype()) &&
              window > 0,
          "The trials must be an array of floats.");
  Trials trials{static_cast<const char*>(x.data()), type == 'f', x.shape(1), x.strides(1), {}, {0}};
  for (Index i = 0; i < x.shape(0); ++i) trials.places.push_back(i * x.strides(0));
  for (Index axis = 2; axis < x.ndim(); ++axis) {
    Indices finer;
    for (const Index offset : trials.offsets) {
      for (Index i = 0; i < x.shape(axis); ++i) finer.push_back(offset + i * x.strides(axis));
    }
    trials.offsets = std::move(finer);
    trials.times = x.shape(axis);
  }
  trials.window = window;
  std::tie(trials.starts, trials.neighbours) = to_lists(neighbours, trials.features);
  require(std::adjacent_find(trials.starts.begin(), trials.starts.end()) == trials.starts.end(),
          "Each centre needs a feature.");
  return trials;
}

Labellings to_labellings(const py::array& labels, Index n, Index classes) {
  require(n > 0 && labels.size() >= n, "There are no labels.");
  const Index count = labels.size() / n;
  return Eigen::Map<const Labellings>(elements_below<Label>(labels, count * n, classes), count, n)
      .transpose();
}

Decoding make_decoding(const py::array& x, const std::optional<py::array>& new_x,
                       const Neighbours& neighbours, Index window,
                       const std::vector<std::pair<Numbers, Numbers>>& folds, Index average,
                       const Spec& spec, bool centres, bool scales, Scoring scoring, Index classes,
                       bool generalizes, bool pooled) {
  Decoding d{to_trials(x, neighbours, window),
             {},
             {},
             average,
             spec,
             centres,
             scales,
             {scoring, classes, spec.decision.costs, x.itemsize() == 4},
             generalizes,
             pooled};
  if (new_x) {
    d.new_trials = to_trials(*new_x, neighbours, window);
    require(d.new_trials->features == d.trials.features &&
                (generalizes || (d.new_trials->tasks() == d.trials.tasks() &&
                                 d.new_trials->times == d.trials.times)),
            "The new trials do not match the others.");
  }
  for (const auto& [train, test] : folds) {
    require(train.size() > 0 && test.size() > 0, "A fold has no training or no test trials.");
    const Indices& tested =
        d.folds.emplace_back(below(train, d.trials.count()), below(test, d.all_trials())).second;
    require(!new_x || *std::min_element(tested.begin(), tested.end()) >= d.trials.count(),
            "Only the new trials can be tested.");
  }
  require(!folds.empty() && classes > 1, "There are no folds or no classes.");
  require(average > 0 && !(generalizes && neighbours), "These options do not go together.");
  return d;
}

py::array run(const Decoding& d, const py::array& labels, Index first, Index end, bool averaged) {
  require(first >= 0 && first < end && end <= d.trials.tasks(), "There is no such task.");
  const Labellings all = to_labellings(labels, d.all_trials(), d.scorer.classes);
  return writable_array(released([&] { return d.run(all, {first, end}, averaged); }));
}

py::array run_pairs(const Decoding& d, const std::vector<Label>& labels,
                    const std::vector<std::pair<Label, Label>>& pairs, Index stratified) {
  require(Index(labels.size()) == d.all_trials() && d.scorer.classes == 2 &&
              (stratified == 0 || !d.new_trials),
          "The pairs do not match the decoding.");
  return writable_array(released([&] { return pairwise(d, labels, pairs, stratified); }));
}

py::array together(const Numbers& chosen, const py::array& codes, Index classes, Index size) {
  require(size > 0, "A pseudo-trial needs a trial.");
  const Label* const labels = elements_below<Label>(codes, chosen.size(), classes);
  const Indices all = pseudo_trials({chosen.data(), chosen.data() + chosen.size()},
                                    {labels, labels + chosen.size()}, size);
  return py::array_t<Index>({Index(all.size()) / size, size}, all.data());
}

Eigen::Map<const Matrix> rows_of(const py::array& scores, Index width) {
  const Index count = width > 0 ? scores.size() / width : 0;
  require(count > 0, "There are no scores.");
  return {elements<double>(scores, count * width), count, width};
}

py::tuple clusters(const py::array& observed, const py::array& null, double level, double tie,
                   const Neighbours& neighbours) {
  const Index width = observed.size();
  Adjacency adjacency{{observed.shape(), observed.shape() + observed.ndim()}, {}, {}};
  const Index places = observed.ndim() > 0 ? observed.shape(0) : -1;
  std::tie(adjacency.starts, adjacency.neighbours) = to_lists(neighbours, places);
  require((!neighbours || Index(adjacency.starts.size()) == places + 1) && level >= 0 && level <= 1,
          "The adjacency does not match the scores.");
  const Vector scores = rows_of(observed, width);
  const auto shuffled = rows_of(null, width);
  const Clusters found =
      released([&] { return find_clusters(scores, shuffled, level, tie, adjacency); });
  return py::make_tuple(py::array_t<Index>(width, found.of_task.data()), to_array(found.masses),
                        to_array(found.largest));
}

py::array group_means(const std::vector<py::array>& given, Index width, const Numbers& picks) {
  const Index subjects = Index(given.size());
  require(subjects > 0 && picks.ndim() == 2 && picks.shape(1) == subjects && picks.size() > 0,
          "The picks do not match the subjects.");
  const Eigen::Map<const MatrixOf<Index>> chosen(picks.data(), picks.shape(0), subjects);
  std::vector<Eigen::Map<const Matrix>> pools;
  for (Index s = 0; s < subjects; ++s) {
    pools.push_back(rows_of(given[s], width));
    require(chosen.col(s).minCoeff() >= 0 && chosen.col(s).maxCoeff() < pools.back().rows(),
            "An index is out of range.");
  }
  return writable_array(released([&] { return means_of_picks(pools, chosen); }));
}

py::array score_columns(Scoring scoring, py::handle decisions, const py::array& codes,
                        Index classes, bool single) {
  const Matrix given = to_matrix(decisions);
  const Vector labels = to_labellings(codes, codes.size(), classes).transpose().cast<double>();
  const ColumnScorer scorer{scoring, classes, {}, single};
  return to_array(released([&] { return scorer.against(given, labels); }));
}

py::array distances(const py::array& x, const Neighbours& neighbours, const py::array& cells,
                    Index classes, Index partitions, py::handle precision) {
  const Trials trials = to_trials(x, neighbours, 1);
  const Labellings labels = to_labellings(cells, trials.count(), classes * partitions);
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
      .def(py::init(&make_decoding), py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("run", &run)
      .def("run_pairs", &run_pairs);
  m.def("pseudo_trials", &together);
  m.def("clusters", &clusters);
  m.def("means_of_picks", &group_means);
  m.def("score_columns", &score_columns);
  m.def("crossnobis", &distances);
}

}  // namespace fisherlda::bindings
