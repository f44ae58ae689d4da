// Building a predictor, and scoring one row.
#include "core/predict/predictor.hpp"

#include "core/machine/memory.hpp"

namespace fisherlda {
namespace {

using namespace simd;

const Model& checked(const Model& m) {
  m.check();
  return m;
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
  for (Index k = 0, groups = f.groups(); groups > 0 && k < count; ++k) {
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

Predictor::Prepared::Prepared(Functions<double> f)
    : exact(std::move(f)),
      screen([this] { return Screen::of(exact); }),
      sparse([this] { return SparseWeights::of(exact); }) {}

Predictor::Predictor(std::shared_ptr<const Model> model)
    : model_(std::move(model)), scores_(score_functions(checked(*model_))) {
  const Model& m = *model_;
  if (m.map) map_ = make_map(m.map);
  require(!map_ || map_->outputs == m.width(), "The feature map does not match the model.");
  using Made = Lazy<std::unique_ptr<Prepared>>;
  if (m.axes)
    projection_ = Made([&m] { return std::make_unique<Prepared>(projection_functions(m)); });
  if (m.scales.size() > 0)
    distances_ = Made([&m] { return std::make_unique<Prepared>(distance_functions(m)); });
  if (m.null) null_ = Made([&m] { return std::make_unique<Prepared>(null_functions(m)); });
  if (RowScreen::pays(scores_.exact) && m.costs.matrix.size() == 0) {
    row_screen_ = Lazy<std::optional<RowScreen>>([this] { return RowScreen::of(scores_.exact); });
  }
}

const Predictor::Prepared& Predictor::prepared(Output output) const {
  if (output == Output::projection) {
    require(bool(projection_),
            "This model has no axes, so it cannot transform. A quadratic one never has.");
    return **projection_;
  }
  if (output != Output::distances && output != Output::novelty) return scores_;
  require(bool(distances_),
          "This Predictor has no distances. Make or save it with distances=True.");
  return **distances_;
}

bool Predictor::is_prepared(Output output) const {
  if (output == Output::projection) return projection_.ready();
  return (output != Output::distances && output != Output::novelty) || distances_.ready();
}

Index Predictor::columns(Output output) const {
  const Index count = prepared(output).exact.count;
  return output == Output::novelty || (output == Output::decisions && count == 2) ? 1 : count;
}

void Predictor::prepare_for_single_rows() const {
  if (row_screen_) *row_screen_;
  if (distances_) *distances_;
  if (null_) *null_;
}

// The row, its features if there is a map, the scores, and room for one more row.
Index Predictor::scratch_size() const {
  return padded(inputs()) + (map_ ? 2 : 1) * padded(model_->width()) + padded(classes()) +
         RowScreen::kSlack;
}

// The centred features, or null if the row is not finite.
FISHERLDA_INLINE double* Predictor::features_one(double* scratch) const {
  const Index width = scores_.exact.width, size = padded(width);
  double* u = scratch;
  if (map_) {
    if (!Eigen::Map<Vector>(scratch, inputs()).allFinite()) return nullptr;
    u += padded(inputs());
    map_->apply(scratch, 0, 1, {0, width}, u, 0);
    std::fill(u + width, u + size, 0.0);
  }
  const double* const centre = scores_.exact.centre.data();
  for (Index j = 0; j < size; j += kW) store(u + j, load(u + j) - load(centre + j));
  return u;
}

double* Predictor::scores_one(double* scratch) const {
  double* const u = features_one(scratch);
  if (!u) return nullptr;
  double *const scores = u + scores_.exact.centre.size(), form = 0;
  return evaluate_one(scores_.exact, u, scores, form) ? scores : nullptr;
}

// If the likeliest class is a plain answer, only the classes that the costs name need scores too.
Index Predictor::cheapest_one(double* scratch) const {
  constexpr Index kScreenGain = 8;
  const Costs& costs = model_->costs;
  const Functions<double>& f = scores_.exact;
  double* const u = features_one(scratch);
  if (!u) return -1;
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

Index Predictor::classify_one(double* scratch) const {
  if (model_->costs) return cheapest_one(scratch);
  if (row_screen_.ready() && *row_screen_) {
    double* const u = features_one(scratch);
    return u ? (*row_screen_)->classify(scores_.exact, u, u + scores_.exact.centre.size()) : -1;
  }
  const double* const scores = scores_one(scratch);
  if (!scores) return -1;
  Index best = 0;
  double top = scores[0];
  for (Index k = 1, count = scores_.exact.count; k < count; ++k) {
    best = scores[k] > top ? k : best;
    top = std::max(top, scores[k]);
  }
  return best;
}

const double* Predictor::probabilities_one(double* scratch, double apart) const {
  double* const scores = scores_one(scratch);
  if (!scores) return nullptr;
  const Index size = padded(classes());
  const double top = *std::max_element(scores, scores + classes());
  std::fill(scores + classes(), scores + size, -kInfinity);
  Vec<double> total{};
  for (Index k = 0; k < size; k += kW) {
    const Vec<double> odds = simd::exp(kept_apart(load(scores + k) - top, apart));
    store(scores + k, odds);
    total += odds;
  }
  const double scale = 1 / sum(total);
  for (Index k = 0; k < size; k += kW) store(scores + k, load(scores + k) * scale);
  return scores;
}

double Predictor::novelty_one(double* scratch) const {
  const Functions<double>& f = prepared(Output::novelty).exact;
  const Model& m = *model_;
  const Index size = f.centre.size();
  double *const halves = scratch + size, *const u = halves + padded(classes());
  Eigen::Map<Vector> x(scratch, size), centred(u, size);
  centred = x - f.centre;
  double form = 0, least = kInfinity;
  if (!evaluate_one(f, u, halves, form)) return kNaN;
  const double departure = null_ ? quadratic_form((*null_)->exact, u, 0) : 0;
  for (Index k = 0; k < classes(); ++k) {
    if (m.scales[k] == 0) continue;
    double q = -2 * halves[k];
    if (f.has_weights() && q < kCancelledDistance * (form - 2 * f.linear.constants[k])) {
      centred.head(f.width) = x.head(f.width) - m.means.row(k);
      q = quadratic_form(f, u, 0);
    }
    least = std::min(least, std::max(q, 0.0) * m.scales[k]);
  }
  return std::isfinite(departure) ? least + departure : kNaN;
}

}  // namespace fisherlda
