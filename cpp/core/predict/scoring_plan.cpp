#include "core/predict/scoring_plan.hpp"

#include "core/machine/plans.hpp"
#include "core/predict/contenders.hpp"
#include "core/predict/labels.hpp"

namespace fisherlda {
namespace {

// With fewer functions than this, panels are mostly padding.
constexpr Index kFewestInPanels = 40;

// Float32 costs numbers their last digits, so for those the model must gain much by it. In lanes
// that takes a large batch too.
constexpr Index kFewestScreenedWeights = 1 << 13, kFewestScreenedRows = 256;

// Rounding a row and bounding its scores must be small beside the products. Beyond the widest the
// integers are too coarse.
constexpr Index kFewestIntegerColumns = 96, kFewestIntegerClasses = 96,
                kMostIntegerColumns = 1 << 14;

// ARM multiplies 16-bit integers no faster than floats.
#ifdef __x86_64__
constexpr bool kIntegersPay = true;
#else
constexpr bool kIntegersPay = false;
#endif

}  // namespace

bool plan_integer_screen(const ScoringJob& job) {
  const Functions<double>& f = job.functions;
  const Request& request = job.request;
  const bool suits = request.output == Output::labels
                         ? suits_screens(job.program.costs, f.count)
                         : request.output == Output::top && request.single;
  return suits && f.forms.group == 0 && f.width <= kMostIntegerColumns &&
         chosen(Path::integer_screen, kIntegersPay && f.width >= kFewestIntegerColumns &&
                                          f.count >= kFewestIntegerClasses &&
                                          16 * request.columns < f.count);
}

Float32Pass plan_float32_screen(const ScoringJob& job) {
  const Functions<double>& f = job.functions;
  const Costs& costs = job.program.costs;
  const Output output = job.request.output;
  const Index n = job.rows.count;
  const bool is_linear = job.program.scores.has_weights(), labels = output == Output::labels;
  const bool only_as_rows = output == Output::top || output == Output::projection;
  const bool only_in_lanes = labels && costs;
  const bool suits =
      labels
          ? !costs || (is_linear && costs.matrix.size() == 0 &&
                       costs.pairs.col(2).cwiseAbs().maxCoeff() <= kLargestScreenedCost)
          : job.request.single && is_linear &&
                (only_as_rows || output == Output::probabilities || job.request.wants_distances());
  if (!suits || job.program.expansion) return Float32Pass::none;

  const bool is_large = labels || f.multiplications() >= kFewestScreenedWeights;
  const bool fills_panels = f.linear.weights.rows() + f.forms.factors.size() >= kFewestInPanels &&
                            f.multiplications() >= kFewestScreenedWeights / 2;
  const bool pays_as_rows = is_large && fills_panels && (n < 2 * kStrip<float> || f.width >= 256);
  if (only_as_rows || (!only_in_lanes && chosen(Path::row_scoring, pays_as_rows)))
    return chosen(Path::float32_screen, is_large && fills_panels) ? Float32Pass::as_rows
                                                                  : Float32Pass::none;
  const bool pays = labels ? !plan_row_scoring(f, job.rows) || n >= 4 * kStrip<float>
                           : is_large && n >= (fills_panels ? 0 : kFewestScreenedRows);
  return chosen(Path::float32_screen, pays) ? Float32Pass::in_lanes : Float32Pass::none;
}

// Lanes need rows to fill them, and functions enough to repay transposing those.
bool plan_row_scoring(const Functions<double>& f, const Rows& rows) {
  const Index functions = f.linear.weights.rows() + f.forms.factors.size();
  const Index few = std::clamp(f.width / 4, simd::kW, 8 * kS);
  return chosen(Path::row_scoring,
                rows.count < few || (f.width >= 256 && functions <= 16 &&
                                     !rows.in_place().by_column() && !rows.sparse()));
}

}  // namespace fisherlda
