// Takes rows through the passes that their plan names.
#include "core/predict/predictor.hpp"

#include "core/machine/plans.hpp"
#include "core/predict/contenders.hpp"
#include "core/predict/integer_screen.hpp"
#include "core/predict/marginals.hpp"
#include "core/predict/passes.hpp"
#include "core/predict/reduced_rows.hpp"
#include "core/predict/row_functions.hpp"
#include "core/predict/row_outputs.hpp"
#include "core/predict/row_screen.hpp"
#include "core/predict/scoring_plan.hpp"
#include "core/predict/screen.hpp"
#include "core/predict/sparse_weights.hpp"
#include "core/rows/patterns.hpp"

namespace fisherlda {
namespace {

// Making a screen costs about as much as labelling this many rows without it. A call costs at least
// as much as a few rows, since it reads all the weights.
constexpr Index kRowsForAScreen = 128, kRowsForACall = 4;

// A large batch first tries a screen on a few rows, and goes without if it leaves most of them
// over.
constexpr Index kTrialRows = 48, kFewestForATrial = 4096;

// A batch with no more cells than this, against a few classes, is labelled one row at a time.
constexpr Index kMostCellsInRegisters = 2048;

template <class Layout, class Source>
Lazy<std::shared_ptr<const Layout>> lazy_layout(Source functions) {
  return Lazy<std::shared_ptr<const Layout>>([functions]() -> std::shared_ptr<const Layout> {
    std::optional<Layout> layout = Layout::of(functions());
    return layout ? std::make_shared<const Layout>(std::move(*layout)) : nullptr;
  });
}

// Calls pass(job) for only these rows of a job.
template <class Pass>
Indices on_some(const ScoringJob& job, const Indices& chosen, const Pass& pass) {
  const SelectedRows rows(job.rows, chosen.data(), Index(chosen.size()));
  return pass(
      {job.program, job.functions, job.request, rows, chosen.data(), job.reading_cost, job.blamed});
}

template <class Pass>
bool survives_trial(const ScoringJob& job, const Pass& pass) {
  if (job.rows.count < kFewestForATrial || job.functions.multiplications() < 1 << 15) return true;
  Indices some(kTrialRows);
  for (Index i = 0; i < kTrialRows; ++i) some[i] = i * (job.rows.count / kTrialRows);
  return 2 * Index(on_some(job, some, pass).size()) < kTrialRows;
}

template <class In>
DenseRows one_row(const In* x, Index width) {
  return {x, sizeof(In) == 4 ? Scalar::f32 : Scalar::f64, 1, width, 0, sizeof(In)};
}

Request departures_of(Request request) {
  request.output = Output::departures;
  return request;
}

}  // namespace

Predictor::Predictor(Model model) : Predictor(lower(std::make_shared<Model>(std::move(model)))) {}

Predictor::Predictor(Program program)
    : program_(std::move(program)),
      map_(program_.expansion ? make_map(*program_.expansion) : nullptr),
      marginals_(program_.marginalised ? std::make_unique<Marginals>(program_.marginalised)
                                       : nullptr),
      inputs_(program_.inputs()),
      few_classes_(plan_few_classes<float>(program_), plan_few_classes<double>(program_)) {
  const Program& p = program_;
  require(!map_ || map_->outputs == p.scores.width, "The feature map does not match the model.");
  const auto lay_out = [](const auto& functions) {
    return Layouts{lazy_layout<Screen>(functions),
                   lazy_layout<ScreenPanels>(functions),
                   {},
                   lazy_layout<SparseWeights>(functions)};
  };
  const auto scores = [&p]() -> auto& { return p.scores; };
  scores_ = lay_out(scores);
  scores_.integers = lazy_layout<IntegerScreen>(scores);
  if (p.reduction) reduction_ = lay_out([&p]() -> auto& { return *p.reduction; });
  if (p.projection) projection_ = lay_out([&p]() -> auto& { return *p.projection; });
  if (p.distances) distances_ = lay_out([&p]() -> auto& { return p.distances->halves; });
  if (p.distances) departure_ = lay_out([&p]() -> auto& { return *p.distances->departure; });
  if (plan_row_screen(p.scores) && suits_screens(p.costs, classes()))
    row_screen_ = lazy_layout<RowScreen>(scores);

  // A map's row and features come first, and so do a reduction's coordinates.
  scratch_size_ = one_row_memory(p.scores);
  if (map_) scratch_size_ += simd::padded(inputs_) + p.scores.centre.size();
  if (p.reduction) scratch_size_ += one_row_memory(*p.reduction) + p.scores.centre.size();
}

Predictor::~Predictor() = default;

Predictor::LaidOut Predictor::functions_for(Output output) const {
  if (output == Output::projection) {
    require(gives(output),
            "This model has no axes, so it cannot transform. A quadratic one never has.");
    return {*program_.projection, projection_};
  }
  if (output == Output::departures) return {*program_.distances->departure, departure_};
  if (output != Output::distances && output != Output::novelty) return {program_.scores, scores_};
  require(gives(output),
          "This model has no distances. Make or save it with them: distances=True in Python, or "
          "Options.distances in C and C++.");
  return {program_.distances->halves, distances_};
}

bool Predictor::gives(Output output) const {
  if (output == Output::projection) return bool(program_.projection);
  return (output != Output::distances && output != Output::novelty) || program_.distances;
}

bool Predictor::is_prepared(Output output) const {
  if (output == Output::projection) return program_.projection.ready();
  return (output != Output::distances && output != Output::novelty) || program_.distances.ready();
}

Index Predictor::columns(Output output) const {
  const Index count = functions_for(output).functions.count;
  return output == Output::novelty || (output == Output::decisions && count == 2) ? 1 : count;
}

// Labels are the same with a screen or without, so theirs is made only once it would have paid.
bool Predictor::screens_pay(const ScoringJob& job) const {
  return job.request.output != Output::labels ||
         labelled_.load(std::memory_order_relaxed) >= kRowsForAScreen ||
         is_forced(Path::float32_screen) || is_forced(Path::integer_screen) ||
         (labelled_ += std::max(job.rows.count, kRowsForACall)) >= kRowsForAScreen;
}

// ---- Batches. ----

void Predictor::answer(const Rows& rows, const Request& request) const {
  require(rows.width == inputs(), "The rows do not match the model.");
  if (rows.count == 0 || (request.output == Output::labels && label_in_registers(rows, request)))
    return;
  Indices left_over;
  if (marginals_ && every_row_is_incomplete(rows)) {
    left_over = numbers_in({0, rows.count});
  } else {
    left_over = score(rows, request, !marginals_);
    if (request.wants_distances() && program_.distances->departure) {
      const Indices more = score(rows, departures_of(request), !marginals_);
      if (!std::includes(left_over.begin(), left_over.end(), more.begin(), more.end()))
        rows.reject_observed();
    }
  }
  if (!left_over.empty()) marginals_->answer(*this, rows, left_over, request);
}

// A few rows against a few classes take less time than any pass needs to start.
bool Predictor::label_in_registers(const Rows& rows, const Request& request) const {
  const InPlace place = rows.in_place();
  if (!classifies_without_scratch() || !place.by_row() ||
      rows.count * inputs_ > kMostCellsInRegisters || !plan_row_scoring(program_.scores, rows))
    return false;
  bool are_finite = true;
  place.visit([&](const auto* x) {
    for (Index i = 0; i < rows.count; ++i) {
      const Index k = classify_one(x + i * place.row_step, nullptr);
      are_finite &= k >= 0;
      request.write_label(i, Label(std::max<Index>(k, 0)));
    }
  });
  return are_finite;
}

Indices Predictor::score(const Rows& rows, const Request& request, bool rejects) const {
  const auto [f, layouts] = functions_for(request.output);
  const Rows* const blamed = rejects ? &rows : nullptr;
  if (reduces(f)) {
    const Functions<double>& axes = *program_.reduction;
    const ReducedRows reduced(rows, f.width, [&](const Rows& some, const Request& coordinates) {
      return score_exactly({program_, axes, coordinates, some}, reduction_, rows);
    });
    const Index cost = ScoringJob{program_, axes, request, rows}.row_cost();
    return score_features({program_, f, request, reduced, nullptr, cost, blamed}, layouts);
  }
  if (!map_) return score_features({program_, f, request, rows, nullptr, 0, blamed}, layouts);
  constexpr Index kCostOfAFeature = 40;  // beyond its product with the row
  const Index cost = f.width * (inputs_ + kCostOfAFeature);
  return score_features({program_, f, request, MappedRows(rows, *map_), nullptr, cost, blamed},
                        layouts);
}

Indices Predictor::score_features(ScoringJob job, const Layouts& layouts) const {
  if (reads_cells(job.rows, layouts)) return score_exactly(job, layouts, job.rows);
  std::optional<Indices> left_over;
  const auto run = [&](const auto& pass) {
    if (!left_over) return void(left_over = pass(job));
    if (!left_over->empty()) left_over = on_some(job, *left_over, pass);
  };
  const auto screen = [&](Path path, const auto& pass) {
    note_taken(path);
    if (survives_trial(job, pass)) run(pass);
  };
  const Rows* const blamed = std::exchange(job.blamed, nullptr);
  const bool screens = screens_pay(job);
  if (screens && plan_integer_screen(job) && *layouts.integers) {
    screen(Path::integer_screen,
           [&](const ScoringJob& some) { return score_as_rows(some, **layouts.integers); });
  }

  // A few rows that the integers leave over are close calls for float32 too.
  const bool has_many = !left_over || 8 * Index(left_over->size()) > job.rows.count + 8;
  const Float32Pass single = screens && has_many ? plan_float32_screen(job) : Float32Pass::none;
  if (single == Float32Pass::as_rows ? bool(*layouts.panels)
                                     : single == Float32Pass::in_lanes && *layouts.screen) {
    screen(Path::float32_screen, [&](const ScoringJob& some) {
      return single == Float32Pass::as_rows ? score_as_rows(some, **layouts.panels)
                                            : score_in_lanes(some, **layouts.screen);
    });
  }

  job.blamed = blamed;
  run([&](const ScoringJob& some) { return score_exactly(some, layouts, job.rows); });
  return std::move(*left_over);
}

bool Predictor::reads_cells(const Rows& rows, const Layouts& layouts) {
  return rows.sparse() && chosen(Path::sparse_weights) && *layouts.sparse;
}

// For some of the rows of a batch.
Indices Predictor::score_exactly(const ScoringJob& job, const Layouts& layouts, const Rows& batch) {
  if (reads_cells(job.rows, layouts)) {
    note_taken(Path::sparse_weights);
    return score_in_lanes(job, **layouts.sparse);
  }
  if (!plan_row_scoring(job.functions, batch)) return score_in_lanes(job);
  note_taken(Path::row_scoring);
  return score_as_rows(job);
}

// ---- Single rows. ----

void Predictor::prepare_for_single_rows() const {
  labelled_ = kRowsForAScreen;
  const auto prepare = [&](const Request& request) {
    const auto [f, layouts] = functions_for(request.output);
    const DenseRows row = one_row<float>(nullptr, f.width);
    const ScoringJob job{program_, f, request, row};
    if (request.output == Output::labels && row_screen_ && *row_screen_) return;
    if (plan_integer_screen(job)) *layouts.integers;
    if (plan_float32_screen(job) == Float32Pass::as_rows) *layouts.panels;
  };
  prepare(Request::for_labels(nullptr));
  prepare(Request::for_numbers<float>(Output::probabilities, classes(), nullptr));
  if (program_.distances) prepare(Request::for_numbers<float>(Output::novelty, 1, nullptr));
}

Index Predictor::scratch_size(Output output) const {
  const Functions<double>& f = functions_for(output).functions;
  if (&f == &program_.scores) return scratch_size_;
  const bool departs = output != Output::projection && program_.distances->departure;
  return scratch_size_ + one_row_memory(f) +
         (departs ? one_row_memory(*program_.distances->departure) : 0);
}

bool Predictor::score_alone(const ScoringJob& job, const Layouts& layouts, double* scratch) const {
  const Functions<double>& f = job.functions;
  if (screens_pay(job)) {
    if (job.request.output == Output::labels && row_screen_ && *row_screen_) {
      job.rows.in_place().visit([&](auto* x) { centre_row(x, f.centre.data(), f.width, scratch); });
      double* const scores = scratch + f.centre.size();
      Index k = (*row_screen_)->classify(f, scratch, scores);
      if (k >= 0) k = cheapest_beside(Label(k), program_.costs, f, scratch, scores);
      if (k >= 0) return job.request.write_label(0, Label(k)), true;
    } else if (plan_integer_screen(job) && *layouts.integers) {
      note_taken(Path::integer_screen);
      if (score_one(job, scratch, **layouts.integers)) return true;
    } else if (plan_float32_screen(job) == Float32Pass::as_rows && *layouts.panels) {
      note_taken(Path::float32_screen);
      if (score_one(job, scratch, **layouts.panels)) return true;
    }
  }
  return score_one(job, scratch);
}

template <class In>
bool Predictor::answer_one(const In* x, const Request& request, double* scratch) const {
  const auto [f, layouts] = functions_for(request.output);
  const auto kernel = std::get<FewClassesKernel<In>>(few_classes_);
  if (kernel && request.output == Output::labels) {
    const Index k = kernel(f, x, nullptr);
    if (k >= 0) request.write_label(0, Label(k));
    return k >= 0;
  }
  if (kernel && &f == &program_.scores && request.output != Output::decisions) {
    if (kernel(f, x, scratch) < 0) return false;
    Label order[kMostInRegisters];
    write_scores(request, 0, program_.costs, scratch, f.count, order);
    return true;
  }
  if (reduces(f)) {
    double* const rest = scratch + f.centre.size();
    const Request coordinates = Request::for_numbers(Output::projection, f.width, scratch);
    return score_one({program_, *program_.reduction, coordinates, one_row(x, inputs_)}, rest) &&
           score_alone({program_, f, request, one_row(scratch, f.width)}, layouts, rest);
  }
  if (map_) {
    for (Index j = 0; j < inputs_; j += simd::kW)
      simd::store(scratch + j, simd::load_first<double>(x + j, std::min(simd::kW, inputs_ - j)));
    if (!Eigen::Map<Vector>(scratch, inputs_).allFinite()) return false;  // a map could hide it
    double* const features = scratch + simd::padded(inputs_);
    map_->apply(scratch, 0, 1, {0, f.width}, features, 0);
    return score_alone({program_, f, request, one_row(features, f.width)}, layouts,
                       features + f.centre.size());
  }
  if (!score_alone({program_, f, request, one_row(x, inputs_)}, layouts, scratch)) return false;
  return !request.wants_distances() || !program_.distances->departure ||
         answer_one(x, departures_of(request), scratch);
}

template <class In>
Index Predictor::classify_in_scratch(const In* x, double* scratch) const {
  Label k;
  return answer_one(x, Request::for_labels(&k), scratch) ? k : -1;
}

template bool Predictor::answer_one(const float*, const Request&, double*) const;
template bool Predictor::answer_one(const double*, const Request&, double*) const;
template Index Predictor::classify_in_scratch(const float*, double*) const;
template Index Predictor::classify_in_scratch(const double*, double*) const;

}  // namespace fisherlda
