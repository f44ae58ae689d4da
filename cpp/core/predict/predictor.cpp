// Building a predictor, and scoring one row.
#include "core/predict/predictor.hpp"

#include "core/predict/row_screen.hpp"
#include "core/predict/screen.hpp"
#include "core/predict/softmax.hpp"
#include "core/predict/sparse_block.hpp"

namespace fisherlda {
namespace {

using namespace simd;

template <class Layout, class Source>
Lazy<std::shared_ptr<const Layout>> lazy_layout(Source functions) {
  return Lazy<std::shared_ptr<const Layout>>([functions]() -> std::shared_ptr<const Layout> {
    std::optional<Layout> layout = Layout::of(functions());
    return layout ? std::make_shared<const Layout>(std::move(*layout)) : nullptr;
  });
}

// u = x - centre, padded with zeros. `u` may be `x`.
template <class In>
FISHERLDA_INLINE void centre_row(const In* x, const double* centre, Index width, double* u) {
  Index j = 0;
  for (; j + kW <= width; j += kW) store(u + j, load_as<double>(x + j) - load(centre + j));
  if (j < width) store(u + j, load_first<double>(x + j, width - j) - load(centre + j));
}

// Writes f's functions of the centred row u, and returns whether they are finite but for their
// constants. `form` is left with the last form.
FISHERLDA_INLINE bool evaluate_one(const Functions<double>& f, const double* u, double* out,
                                   double& form) {
  const Index size = f.centre.size(), count = f.count;
  if (f.has_weights()) {
    const double* const weights = f.linear.weights.data();
    Index k = 0;
    for (; k + 4 <= count; k += 4) dots<4>(u, weights + k * size, size, size, out + k);
    for (; k + 2 <= count; k += 2) dots<2>(u, weights + k * size, size, size, out + k);
    if (k < count) dots<1>(u, weights + k * size, size, size, out + k);
  }
  for (Index k = 0, groups = f.forms.groups(); groups > 0 && k < count; ++k) {
    if (k < groups) form = quadratic_form(f, u, k);
    out[k] = (f.has_weights() ? out[k] : 0) - form / 2;
  }
  bool finite = true;
  for (Index k = 0; k < count; ++k) {
    finite &= std::isfinite(out[k]);
    out[k] += f.linear.constants[k];
  }
  return finite;
}

}  // namespace

Predictor::Predictor(Model model) : Predictor(lower(std::make_shared<Model>(std::move(model)))) {}

Predictor::Predictor(Program program)
    : program_(std::move(program)),
      map_(program_.expansion ? make_map(*program_.expansion) : nullptr),
      inputs_(program_.inputs()),
      few_classes_(plan_few_classes<float>(program_), plan_few_classes<double>(program_)) {
  const Program& p = program_;
  require(!map_ || map_->outputs == p.scores.width, "The feature map does not match the model.");
  const auto lay_out = [](const auto& functions) {
    return Layouts{lazy_layout<Screen>(functions), lazy_layout<SparseWeights>(functions)};
  };
  scores_ = lay_out([&p]() -> auto& { return p.scores; });
  if (p.projection) projection_ = lay_out([&p]() -> auto& { return *p.projection; });
  if (p.distances) distances_ = lay_out([&p]() -> auto& { return p.distances->halves; });
  if (p.distances) departure_ = lay_out([&p]() -> auto& { return *p.distances->departure; });
  if (plan_row_screen(p.scores) && p.costs.matrix.size() == 0)
    row_screen_ = lazy_layout<RowScreen>([&p]() -> auto& { return p.scores; });

  // The row if there is a map, the features, the scores, and a row for the RowScreen.
  scratch_size_ = (map_ ? padded(inputs_) : 0) + 2 * padded(p.scores.width) + padded(classes()) +
                  RowScreen::kSlack;
}

Predictor::~Predictor() = default;

Predictor::Target Predictor::target(Output output) const {
  if (output == Output::projection) {
    require(gives(output),
            "This model has no axes, so it cannot transform. A quadratic one never has.");
    return {*program_.projection, projection_};
  }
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
  const Index count = target(output).functions.count;
  return output == Output::novelty || (output == Output::decisions && count == 2) ? 1 : count;
}

void Predictor::prepare_for_single_rows() const {
  if (row_screen_) *row_screen_;
  if (program_.distances) *program_.distances;
}

// The centred features, in the scratch; null if a map would hide that the row is not finite.
template <class In>
FISHERLDA_INLINE double* Predictor::features_one(const In* x, double* scratch) const {
  const Functions<double>& f = program_.scores;
  if (!map_) {
    centre_row(x, f.centre.data(), f.width, scratch);
    return scratch;
  }
  for (Index j = 0; j < inputs_; j += kW)
    store(scratch + j, load_first<double>(x + j, std::min(kW, inputs_ - j)));
  if (!Eigen::Map<Vector>(scratch, inputs_).allFinite()) return nullptr;
  double* const u = scratch + padded(inputs_);
  map_->apply(scratch, 0, 1, {0, f.width}, u, 0);
  centre_row(u, f.centre.data(), f.width, u);
  return u;
}

// If the likeliest class is a plain answer, only the classes that the costs name need scores too.
Index Predictor::cheapest_one(double* u) const {
  constexpr Index kScreenGain = 8;
  const Costs& costs = program_.costs;
  const Functions<double>& f = program_.scores;
  const Index size = f.centre.size();
  double *const scores = u + size, form = 0;
  if (row_screen_.ready() && *row_screen_ && Index(costs.involved.size()) * kScreenGain < f.count) {
    const Index likeliest = (*row_screen_)->classify(f, u, scores);
    if (likeliest < 0) return -1;
    if (costs.is_plain[likeliest]) {
      const auto score = [&](Index k) {
        dots<1>(u, f.linear.weights.row(k).data(), size, size, scores + k);
        scores[k] += f.linear.constants[k];
      };
      score(likeliest);
      std::for_each(costs.involved.begin(), costs.involved.end(), score);
      return costs.decide_among(scores, likeliest);
    }
  }
  return evaluate_one(f, u, scores, form) ? costs.decide(scores, f.count) : -1;
}

Index Predictor::classify_features(double* u) const {
  if (program_.costs) return cheapest_one(u);
  const Functions<double>& f = program_.scores;
  double *const scores = u + f.centre.size(), form = 0;
  if (row_screen_.ready() && *row_screen_) return (*row_screen_)->classify(f, u, scores);
  if (!evaluate_one(f, u, scores, form)) return -1;
  Index best = 0;
  double top = scores[0];
  for (Index k = 1; k < f.count; ++k) {
    best = scores[k] > top ? k : best;
    top = std::max(top, scores[k]);
  }
  return best;
}

template <class In>
Index Predictor::classify_in_scratch(const In* x, double* scratch) const {
  double* const u = features_one(x, scratch);
  return u ? classify_features(u) : -1;
}

template <class In, class Out>
bool Predictor::probabilities_one(const In* x, double* scratch, Out* out) const {
  const Functions<double>& f = program_.scores;
  double *scores = scratch, form = 0;
  if (const auto kernel = std::get<FewClassesKernel<In>>(few_classes_)) {
    if (kernel(f, x, scores) < 0) return false;
  } else {
    double* const u = features_one(x, scratch);
    if (!u || !evaluate_one(f, u, scores = u + f.centre.size(), form)) return false;
  }
  softmax_row(scores, f.count, kLeastGap<Out>, false);
  for (Index k = 0; k < f.count; ++k) out[k] = static_cast<Out>(scores[k]);
  return true;
}

template <class In>
double Predictor::novelty_one(const In* x, double* scratch) const {
  const Functions<double>& f = target(Output::novelty).functions;
  const Distances& d = *program_.distances;
  double *const u = scratch, *const halves = u + f.centre.size();
  centre_row(x, f.centre.data(), f.width, u);
  double form = 0, least = kInfinity;
  if (!evaluate_one(f, u, halves, form)) return kNaN;
  const double departure = d.departure ? quadratic_form(*d.departure, u, 0) : 0;
  for (Index k = 0; k < f.count; ++k) {
    if (d.scales[k] == 0) continue;
    double q = -2 * halves[k];
    if (f.has_weights() && q < kCancelledDistance * (form - 2 * f.linear.constants[k])) {
      for (Index j = 0; j < f.width; ++j) u[j] = x[j] - d.means(k, j);
      q = quadratic_form(f, u, 0);
    }
    least = std::min(least, std::max(q, 0.0) * d.scales[k]);
  }
  return std::isfinite(departure) ? least + departure : kNaN;
}

template Index Predictor::classify_in_scratch(const float*, double*) const;
template Index Predictor::classify_in_scratch(const double*, double*) const;
template bool Predictor::probabilities_one(const float*, double*, float*) const;
template bool Predictor::probabilities_one(const float*, double*, double*) const;
template bool Predictor::probabilities_one(const double*, double*, float*) const;
template bool Predictor::probabilities_one(const double*, double*, double*) const;
template double Predictor::novelty_one(const float*, double*) const;
template double Predictor::novelty_one(const double*, double*) const;

}  // namespace fisherlda
