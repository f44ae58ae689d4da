// Scoring rows as rows: in float64, and in float32 under a bound.
#include "core/predict/contenders.hpp"
#include "core/predict/passes.hpp"
#include "core/predict/row_functions.hpp"
#include "core/predict/row_outputs.hpp"
#include "core/predict/row_scorer.hpp"
#include "core/predict/screen.hpp"

namespace fisherlda {
namespace {

using namespace simd;

// Writes the values of f's functions, from a row's products with any linear weights and with the
// factors. Returns whether they are finite but for their constants. `form` is left with the last.
template <class T, class Diagonal>
FISHERLDA_INLINE bool values_of(const Functions<T>& f, const T* linear, const T* factors,
                                const Diagonal& diagonal, T* values, T& form) {
  constexpr Index kW = kLanes<T>;
  const Index count = f.count;
  if (f.forms.group > 0) {
    const bool is_shared = f.forms.factors.size() == f.forms.group;
    for (Index k = 0; k < count; ++k) {
      if (k == 0 || !is_shared) form = signed_squares(f.forms, factors, k) + diagonal(k);
      values[k] = (linear ? linear[k] : 0) - form / 2;
    }
    linear = values;
  }
  const T* const constants = f.linear.constants.data();
  Vec<T> zero_if_finite{};
  const auto add_constants = [&](Index k, Vec<T> product, Vec<T> constant) {
    zero_if_finite += product * 0;
    store(values + k, product + constant);
  };
  Index k = 0;
  for (; k + kW <= count; k += kW) add_constants(k, load(linear + k), load(constants + k));
  if (k < count)
    add_constants(k, load_first<T>(linear + k, count - k), load_first<T>(constants + k, count - k));
  return sum(zero_if_finite) == 0;
}

// Turns the values of `halves` into squared distances, and returns the least. refine(k, q) returns
// the distance q to class k, or a more accurate one.
template <class T, class Refine>
T squared_distances(const Distances& d, T* values, const Refine& refine) {
  const Index count = d.scales.size();
  for (Index k = 0; k < count; ++k) {
    const T q = d.scales[k] == 0 ? std::numeric_limits<T>::infinity()
                                 : refine(k, T(-2 * d.scales[k]) * values[k]);
    values[k] = std::max<T>(q, 0);
  }
  return Eigen::Map<const VectorOf<T>>(values, count).minCoeff();
}

// A block's centred rows, and their products with the linear weights and with the factors.
template <class T>
struct RowProducts {
  RowProducts(const Functions<T>& f, Index block, Workspace& space)
      : u_step(f.centre.size()),
        linear_step(round_up(f.linear.size(), kPanelWidth)),
        factors_step(round_up(f.forms.factors.size(), kPanelWidth)),
        u(space.take<T>(block * u_step)),
        linear(space.take<T>(block * linear_step)),
        factors(space.take<T>(block * factors_step)) {}

  const Index u_step, linear_step, factors_step;
  T *const u, *const linear, *const factors;
};

class ExactScorer {
 public:
  static constexpr Index kNumberSize = sizeof(double);

  ExactScorer(const ScoringJob& job, Index block, Workspace& space)
      : job_(job),
        f_(job.functions),
        count_(f_.count + adds_common(job)),
        p_(f_, block, space),
        values_(space.take<double>(f_.count)),
        order_(space.take<Label>(f_.count)),
        spare_(job.request.wants_distances() ? space.take<double>(distance_scratch_size(f_))
                                             : nullptr) {}

  template <class In>
  void load(Index i, const In* x) {
    centre_row(x, f_.centre.data(), f_.width, p_.u + i * p_.u_step);
  }

  void multiply(Index n) {
    const Affine<double>& factors = f_.forms.factors;
    if (f_.has_weights())
      multiply_rows(f_.linear.weights, count_, nullptr, p_.u, n, p_.linear, p_.linear_step);
    if (factors.size() > 0)
      multiply_rows(factors.weights, factors.size(), f_.forms.depths.data(), p_.u, n, p_.factors,
                    p_.factors_step);
  }

  bool finish(Index i, Index row) {
    const auto diagonal = [&](Index k) { return diagonal_form(f_, p_.u + i * p_.u_step, k); };
    const double* const linear = f_.has_weights() ? p_.linear + i * p_.linear_step : nullptr;
    double form = 0;
    if (!values_of(f_, linear, p_.factors + i * p_.factors_step, diagonal, values_, form))
      return false;
    const double common = count_ > f_.count ? linear[f_.count] + f_.linear.constants[f_.count] : 0;
    if (!std::isfinite(common)) return false;
    write(row, form, common);
    return true;
  }

 private:
  void write(Index row, double form, double common) {
    const Request& request = job_.request;
    const Index place = job_.place(row);
    if (request.output == Output::projection) return write_numbers(request, place, values_);
    if (request.output == Output::departures) return add_departure(request, place, values_[0]);
    if (!request.wants_distances())
      return write_scores(request, place, job_.program.costs, values_, f_.count, order_, common);
    const Distances& d = *job_.program.distances;
    const double least = squared_distances(d, values_, [&](Index k, double q) {
      return has_cancelled(f_, k, q, form) ? distance_from_mean(d, job_.rows, row, k, spare_) : q;
    });
    write_numbers(request, place, request.output == Output::novelty ? &least : values_);
  }

  const ScoringJob& job_;
  const Functions<double>& f_;
  const Index count_;  // with any common term
  RowProducts<double> p_;
  double* const values_;
  Label* const order_;
  double* const spare_;
};

class SingleScorer {
 public:
  static constexpr Index kNumberSize = sizeof(float);

  SingleScorer(const ScoringJob& job, Index block, Workspace& space, const ScreenPanels& panels)
      : job_(job),
        panels_(panels),
        screen_(panels.screen),
        f_(screen_.functions),
        p_(f_, block, space),
        values_(space.take<float>(f_.count)),
        order_(space.take<Label>(f_.count)),
        exact_u_(space.take<double>(f_.width)),
        contenders_(job.functions, space) {}

  template <class In>
  void load(Index i, const In* x) {
    centre_row(x, f_.centre.data(), f_.width, p_.u + i * p_.u_step);
  }

  void multiply(Index n) {
    panels_.linear.multiply(p_.u, p_.u_step, n, p_.linear, p_.linear_step);
    panels_.factors.multiply(p_.u, p_.u_step, n, p_.factors, p_.factors_step);
  }

  bool finish(Index i, Index row) {
    const OneRow u{p_.u + i * p_.u_step};
    const Index place = job_.place(row);
    const float* const linear =
        job_.functions.has_weights() ? p_.linear + i * p_.linear_step : nullptr;
    float form = 0;
    if (!values_of(
            f_, linear, p_.factors + i * p_.factors_step, [](Index) { return 0.f; }, values_, form))
      return false;
    if (job_.request.wants_distances()) return write_distances(u, place, broadcast(form));
    if (job_.request.output == Output::projection) return write_projection(u, place);
    return job_.request.output == Output::labels ? write_label(u, row)
                                                 : write_probabilities(u, row);
  }

 private:
  bool write_projection(OneRow u, Index place) {
    const float size = Eigen::Map<const VectorOf<float>>(values_, f_.count).cwiseAbs().maxCoeff();
    if (!(screen_.likely_error(u, broadcast(size))[0] < Screen::kCoordinateError)) return false;
    write_numbers(job_.request, place, values_);
    return true;
  }

  bool write_distances(OneRow u, Index place, Vec<float> form) {
    const Request& request = job_.request;
    const float least =
        squared_distances(*job_.program.distances, values_, [](Index, float q) { return q; });
    if (!(screen_.likely_error(u, form, form)[0] < Screen::kDistanceError * least)) return false;
    write_numbers(request, place, request.output == Output::novelty ? &least : values_);
    return true;
  }

  // A quadratic model's close call is left over.
  bool write_label(OneRow u, Index row) {
    Label best = first_highest(values_, f_.count);
    const float second = highest_but(values_, f_.count, best);
    const float error = screen_.margin_error(u, broadcast(second))[0];
    if (!(values_[best] - second > error)) {
      if (!job_.functions.has_weights() || !settle(row, 1, error)) return false;
      best = contenders_.order()[0];
    }
    job_.request.write_label(job_.place(row), best);
    return true;
  }

  // A linear model's, of all the classes or of the top few. Each of those, or else the likeliest,
  // must be surely ahead of the next.
  bool write_probabilities(OneRow u, Index row) {
    const Request& request = job_.request;
    const Index count = f_.count, ranked = request.output == Output::top ? request.columns : 1;
    const Index found = std::min(ranked + 1, count);
    find_top(values_, count, found, order_);
    const Vec<float> top = broadcast(values_[order_[0]]);
    const float error = screen_.margin_error(u, top)[0];
    const auto are_close = [&](Label a, Label b) { return values_[a] - values_[b] <= error; };
    const bool is_close = std::adjacent_find(order_, order_ + found, are_close) != order_ + found;
    if (is_close && !settle(row, ranked, error)) return false;
    if (is_close) contenders_.write_gaps(values_);
    const float total = softmax_row(values_, count, kLeastGap<float>, false);
    if (!(screen_.probability_error(u, top, broadcast(total))[0] < Screen::kProbabilityError))
      return false;
    request.output == Output::top
        ? write_top(request, job_.place(row), is_close ? contenders_.order() : order_, values_)
        : write_numbers(request, job_.place(row), values_);
    return true;
  }

  bool settle(Index row, Index k, float margin_error) {
    if (!std::isfinite(margin_error)) return false;
    const Functions<double>& exact = job_.functions;
    job_.rows.read({row, row + 1}, {0, exact.width}, exact_u_, exact.centre.size());
    centre_row(exact_u_, exact.centre.data(), exact.width, exact_u_);
    for (Index c = 0; c < exact.count; ++c) {
      contenders_.errors[c] = double(margin_error) / 2;
      contenders_.highest[c] = double(values_[c]) + contenders_.errors[c];
    }
    return contenders_.settle(exact_u_, k);
  }

  const ScoringJob& job_;
  const ScreenPanels& panels_;
  const Screen& screen_;
  const Functions<float>& f_;
  RowProducts<float> p_;
  float* const values_;
  Label* const order_;
  double* const exact_u_;  // for a close call
  Contenders contenders_;
};

}  // namespace

Indices score_as_rows(const ScoringJob& job) { return score_rows<ExactScorer>(job); }

Indices score_as_rows(const ScoringJob& job, const ScreenPanels& panels) {
  return score_rows<SingleScorer>(job, panels);
}

bool score_one(const ScoringJob& job, double* memory) {
  return score_one_row<ExactScorer>(job, memory);
}

bool score_one(const ScoringJob& job, double* memory, const ScreenPanels& panels) {
  return score_one_row<SingleScorer>(job, memory, panels);
}

// Three rows, their products with the factors, five numbers to a function, and the rounding of each
// of a few arrays to panels and cache lines.
Index one_row_memory(const Functions<double>& f) {
  return 3 * f.centre.size() + 2 * f.forms.factors.size() + 5 * f.linear.size() + 16 * kPanelWidth;
}

}  // namespace fisherlda
