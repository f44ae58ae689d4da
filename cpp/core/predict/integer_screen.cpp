#include "core/predict/integer_screen.hpp"

#include "core/algebra/linalg.hpp"
#include "core/predict/contenders.hpp"
#include "core/predict/row_functions.hpp"
#include "core/predict/row_outputs.hpp"
#include "core/predict/screen.hpp"

namespace fisherlda {
namespace {

using namespace simd;

constexpr double kLongestIntegers = 46340, kLargestInteger = 32767;

// As many 32-bit integers as a Vec<double> has lanes.
using HalfWords = std::int32_t __attribute__((vector_size(sizeof(HalfVec))));

// Writes v, which is `width` numbers and then zeros up to twice `words`, as 16-bit integers: number
// j and number words + j share a word. Returns what one stands for, or zero if v is out of range or
// not finite.
double round_to_words(const double* v, Index words, Index width, std::int32_t* out) {
  const Eigen::Map<const Vector> all(v, 2 * words);
  const double length = all.norm();
  if (!(length > 1e-100 && length < 1e100)) return 0;
  const double step = std::max(length / (kLongestIntegers - std::sqrt(double(width))),
                               all.cwiseAbs().maxCoeff() / kLargestInteger);
  const auto rounded = [per_step = 1 / step](const double* from) {
    return nearest_integers(load(from) * per_step);
  };
  for (Index j = 0; j < words; j += kW) {
    const Vec<double> low = rounded(v + j), high = rounded(v + words + j);
    const HalfWords word =
        __builtin_convertvector(high * 65536 + (low < 0 ? low + 65536 : low), HalfWords);
    std::memcpy(out + j, &word, sizeof word);
  }
  return step;
}

Index words_of(const Functions<double>& f) { return padded(ceil_div(f.width, 2)); }

class IntegerScorer {
 public:
  static constexpr Index kNumberSize = sizeof(double);

  IntegerScorer(const ScoringJob& job, Index block, Workspace& space, const IntegerScreen& screen)
      : job_(job),
        f_(job.functions),
        screen_(screen),
        words_(words_of(f_)),
        size_(screen.steps.size()),
        u_(space.take<double>(block * f_.centre.size())),
        scaled_(space.take<double>(2 * words_)),
        row_steps_(space.take<double>(block)),
        x_(space.take<std::int32_t>(block * words_)),
        products_(space.take<std::int32_t>(block * size_)),
        odds_(space.take<float>(2 * size_)),
        contenders_(f_, space) {}

  template <class In>
  void load(Index i, const In* x) {
    const Index size = f_.centre.size();
    double* const u = u_ + i * size;
    centre_row(x, f_.centre.data(), f_.width, u);
    Eigen::Map<Vector>(scaled_, size) =
        Eigen::Map<Vector>(u, size).cwiseProduct(screen_.column_scales);
    std::fill(scaled_ + size, scaled_ + 2 * words_, 0.0);
    row_steps_[i] = round_to_words(scaled_, words_, f_.width, x_ + i * words_);
    if (row_steps_[i] == 0) std::fill_n(x_ + i * words_, words_, 0);
  }

  void multiply(Index n) { screen_.panels.multiply(x_, words_, n, products_, size_); }

  bool finish(Index i, Index row) {
    if (row_steps_[i] == 0) return false;
    bound_scores(products_ + i * size_, row_steps_[i]);
    const double* const u = u_ + i * f_.centre.size();
    return job_.request.output == Output::labels ? write_label(u, job_.place(row))
                                                 : write_likeliest(u, job_.place(row));
  }

 private:
  void bound_scores(const std::int32_t* products, double row_step) {
    const double slack = kLongestIntegers * std::sqrt(double(f_.width));
    const double *const steps = screen_.steps.data(), *const constants = screen_.constants.data();
    double *const highest = contenders_.highest, *const errors = contenders_.errors;
    for (Index k = 0, size = size_; k < size; k += kW) {
      HalfWords product;
      std::memcpy(&product, products + k, sizeof product);
      const Vec<double> scale = row_step * simd::load(steps + k), error = scale * slack;
      store(errors + k, error);
      store(highest + k,
            simd::fma(scale, Vec<double>(__builtin_convertvector(product, Vec<double>)), error) +
                simd::load(constants + k));
    }
  }

  bool write_label(const double* u, Index place) {
    double* const highest = contenders_.highest;
    Label best = first_highest(highest, f_.count);
    if (!(highest[best] - 2 * contenders_.errors[best] > highest_but(highest, f_.count, best))) {
      if (!contenders_.settle(u, 1)) return false;
      best = contenders_.order()[0];
    }
    const Index answer = cheapest_beside(best, job_.program.costs, f_, u, highest);
    if (answer >= 0) job_.request.write_label(place, Label(answer));
    return answer >= 0;
  }

  // Roundings have random signs, so a product is likely off by L / sqrt(6). Three times that is
  // allowed for, although the errors of different classes mostly cancel.
  bool write_likeliest(const double* u, Index place) {
    const double likely_share = 3 / std::sqrt(6 * double(f_.width));
    if (!contenders_.settle(u, job_.request.columns) ||
        !contenders_.settle_odds(u, likely_share, Screen::kProbabilityError, odds_, odds_ + size_))
      return false;
    Eigen::Map<VectorOf<float>> odds(odds_, f_.count);
    odds *= 1 / odds.sum();
    write_top(job_.request, place, contenders_.order(), odds_);
    return true;
  }

  const ScoringJob& job_;
  const Functions<double>& f_;
  const IntegerScreen& screen_;
  const Index words_, size_;  // of a row, and of its products
  double *const u_, *const scaled_, *const row_steps_;
  std::int32_t *const x_, *const products_;
  float* const odds_;
  Contenders contenders_;
};

}  // namespace

std::optional<IntegerScreen> IntegerScreen::of(const Functions<double>& f) {
  // The scales differ a little, so that columns that are alike do not all round the same way.
  Vector scales = largest_weights(f);
  for (Index j = 0; j < f.width; ++j) scales[j] *= 1 + double(j * 40503 % 65536) / (8 * 65536);
  const Vector inverses = inverses_or_zero(scales);
  if (!inverses.allFinite()) return std::nullopt;

  const Index words = words_of(f), size = round_up(f.count, kPanelWidth);
  Vector steps = Vector::Zero(size), constants = Vector::Constant(size, -kInfinity);
  constants.head(f.count) = f.linear.constants.head(f.count);
  Panels<std::int32_t> panels(f.count, words, [&](Index k, std::int32_t* out) {
    Vector w = Vector::Zero(2 * words);
    w.head(inverses.size()) = f.linear.weights.row(k).cwiseProduct(inverses);
    // Weights that are too short to round stay zeros, in steps that are larger than any of them.
    steps[k] = round_to_words(w.data(), words, f.width, out);
    if (steps[k] == 0) steps[k] = 1e-99;
  });
  return IntegerScreen{std::move(scales), std::move(steps), std::move(constants),
                       std::move(panels)};
}

Indices score_as_rows(const ScoringJob& job, const IntegerScreen& screen) {
  return score_rows<IntegerScorer>(job, screen);
}

bool score_one(const ScoringJob& job, double* memory, const IntegerScreen& screen) {
  return score_one_row<IntegerScorer>(job, memory, screen);
}

}  // namespace fisherlda
