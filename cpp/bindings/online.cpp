// Statistics whose model follows their rows.
#include "core/train/online.hpp"

#include "prediction_arrays.hpp"

namespace fisherlda::bindings {
namespace {

// The rows' classes are numbered among themselves, and `positions` has those of the stream.
std::optional<OnlineStatistics> extended(const OnlineStatistics& s, const HeldSample& held,
                                         const Numbers& positions, Index classes, double decay) {
  const Sample& given = held.sample;
  const Indices places = below(positions, classes);
  require(Index(places.size()) == given.classes, "Each class needs a position.");
  std::vector<Label> labels(given.rows.count);
  for (Index i = 0; i < given.rows.count; ++i) labels[i] = Label(places[given.label(i)]);
  return released(
      [&] { return s.decayed(decay).with({given.rows, labels.data(), given.weights, classes}); });
}

struct HeldModel {
  std::shared_ptr<const UpdatedModel> model;
};

// None where the solved model should answer.
py::object updated_answer(const HeldModel& m, const py::array& classes, py::handle x, Output output,
                          Index k, bool single) {
  const Index columns = m.model->columns(output, k);
  if (columns == 0) return py::none();
  require(classes.ndim() == 1 && classes.size() == m.model->columns(Output::probabilities) &&
              (classes.flags() & py::array::c_style),
          "The labels do not match the model.");
  const HeldRows held = to_rows(x);
  const ClassLabels labels(classes);
  const Results results(labels, output, held.rows->count, columns, single);
  const bool answered = released([&] { return m.model->answer(*held.rows, results.request()); });
  return answered ? results.finished() : py::none();
}

}  // namespace

void register_online(py::module_& m) {
  py::class_<HeldModel>(m, "UpdatedModel", py::module_local()).def("answer", &updated_answer);
  py::class_<OnlineStatistics>(m, "OnlineStatistics", py::module_local())
      .def(py::init([](const Statistics& s) {
        return OnlineStatistics(std::make_shared<const Statistics>(s));
      }))
      .def_static("suits", [](const Statistics& s) { return Stream::suits(s); })
      .def_readonly_static("most_rows", &Stream::kMostInAChunk)
      .def("extended", &extended)
      .def("statistics",
           [](const OnlineStatistics& s) { return released([&] { return *s.statistics(); }); })
      .def("model", [](const OnlineStatistics& s, const Spec& spec) -> std::optional<HeldModel> {
        auto model = released([&] { return s.model(spec); });
        if (!model) return std::nullopt;
        return HeldModel{std::move(model)};
      });
}

}  // namespace fisherlda::bindings
