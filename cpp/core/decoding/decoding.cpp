// Cuts a decoding into jobs for the threads.
#include "core/decoding/decoding.hpp"

#include "core/decoding/fold.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/plans.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {
namespace {

// Folds share the sums of their parts while those are large beside the work of adding them, and
// small in memory.
constexpr Index kMostParts = 20, kLeastPart = 8, kMostPartNumbers = 1 << 19;

// With fewer tasks than this, their folds and labellings are jobs of their own.
constexpr Index kEnoughTasks = 16;
// Neighbouring tasks share cache lines, and generalizing scores its linear models as one product.
constexpr Index kNeighbouringTasks = 8, kModelsInAProduct = 48;
// A job that pools its folds keeps about this many decisions at most.
constexpr Index kMostPooled = 1 << 21;

// The test sets, if they are a few large parts of the trials and each fold trains on the rest.
std::vector<const Indices*> shared_parts(const Decoding& d) {
  const Index n = d.trials.count, count = Index(d.folds.size());
  if (d.centres || d.scales || d.pooled || count < 3 || count > kMostParts ||
      n < kLeastPart * count)
    return {};
  std::vector<const Indices*> parts;
  Indices tested;
  const auto are_all = [n](Indices trials) {
    std::sort(trials.begin(), trials.end());
    return Index(trials.size()) == n &&
           std::adjacent_find(trials.begin(), trials.end()) == trials.end();
  };
  for (const auto& [train, test] : d.folds) {
    Indices both = train;
    both.insert(both.end(), test.begin(), test.end());
    if (test.empty() || !are_all(std::move(both))) return {};
    tested.insert(tested.end(), test.begin(), test.end());
    parts.push_back(&test);
  }
  return are_all(std::move(tested)) ? parts : decltype(parts)();
}

// How many tasks, folds and labellings a job takes.
struct Steps {
  Steps(const Decoding& d, Index count, bool averaged) : folds(Index(d.folds.size())) {
    const bool enough = d.trials.tasks() >= kEnoughTasks;
    if (!averaged && !d.pooled && (d.generalizes || !enough)) folds = 1;
    if (d.generalizes) {
      tasks = d.spec.quadratic() || d.pooled ? kNeighbouringTasks : kModelsInAProduct;
      return;
    }
    if (count == 1)
      tasks = std::clamp<Index>(
          d.trials.tasks() / std::max<Index>(2 * kEnoughTasks, 6 * available_threads()), 1,
          kNeighbouringTasks);
    labellings = enough ? count : kLabellingsAtOnce;
    if (!d.pooled) return;
    Index decisions = 0;
    for (const auto& fold : d.folds) decisions += d.scorer.planes() * Index(fold.second.size());
    labellings =
        std::min(labellings, round_up(ceil_div(kMostPooled, decisions), kLabellingsAtOnce));
  }

  Index tasks = 1, folds, labellings = 1;
};

// `squares` is how many scatters the parts of the trials have in all; 0 if there are no parts.
bool plan_shared_shifts(const Matrix& x, Index squares) {
  const Index width = x.cols();
  return squares > 0 &&
         chosen(Path::shared_shifts,
                3 * width <= 2 * x.rows() && squares * width * width <= kMostPartNumbers);
}

// Calls add(labelling, fold, score) for the task whose trials are x.
template <class Add>
void slide(const Decoding& d, const Labellings& labels, Span labellings,
           const std::vector<const Indices*>& parts, std::vector<Fold>& folds, Matrix x,
           const Add& add) {
  const bool per_class = needs(d.spec).prefers_class_scatters;
  if (!plan_shared_shifts(x, Index(parts.size()) * (per_class ? d.scorer.classes : 1))) {
    Scoreboard board(d, labellings.size(), [&](Index fold, Index first, const Vector& scores) {
      for (Index p = first; p < std::min(first + scores.size(), labellings.size()); ++p)
        add(labellings.begin + p, fold, scores[p - first]);
    });
    for (Fold& fold : folds) fold.slide(x, labellings, board);
    return board.finish();
  }
  const TypedRows typed(std::move(x), d.trials.single);
  const DenseRows rows = typed.rows();
  for (Index p = labellings.begin; p < labellings.end; ++p) {
    const Sample all{rows, labels.row(p).data(), nullptr, d.scorer.classes};
    const SharedShifts shifts(all, per_class, d.spec.covariance.may_tune());
    std::vector<Moments> of_parts;
    for (const Indices* const part : parts)
      of_parts.push_back(shifts.moments_of(*Subsample(all, *part)));
    const auto plus = [&](Moments sum, Span some) {
      for (Index f = some.begin; f < some.end; ++f) sum += of_parts[f];
      return sum;
    };
    for_each_complement(Moments(), {0, Index(parts.size())}, plus, [&](Index f, Moments sum) {
      add(p, f, folds[f].slide(typed, shifts, std::move(sum), p));
    });
  }
}

// Calls add(fold, model, tested task, score) for the models of these tasks, counted from the first.
template <class Add>
void generalize(const Decoding& d, Span tasks, Index labelling, std::vector<Fold>& folds,
                const Add& add) {
  const Index lanes = simd::padded(tasks.size());
  Scoreboard board(d, d.trials.tasks() * lanes, [&](Index fold, Index first, const Vector& scores) {
    for (Index c = 0; c < scores.size(); c += lanes) {
      for (Index t = 0; t < tasks.size(); ++t) add(fold, t, (first + c) / lanes, scores[c + t]);
    }
  });
  for (Fold& fold : folds) fold.generalize(tasks, labelling, board);
  board.finish();
}

}  // namespace

Matrix Decoding::run(const Labellings& labels, Span tasks, bool averaged) const {
  require((spec.linear() || spec.quadratic()) && !spec.covariance.estimated,
          "Only LDA and QDA are decoded natively.");
  const Index count = labels.rows(), n_folds = Index(folds.size()), across = scores_to_a_task();
  const Index rows = averaged ? 1 : scored_folds();
  Matrix results = zeros(count * rows, tasks.size() * across);
  const auto row = [&](Index p, Index f) { return results.row(averaged ? p : p * rows + f); };

  const Steps steps(*this, count, averaged);
  const Index task_jobs = ceil_div(tasks.size(), steps.tasks), fold_jobs = n_folds / steps.folds;
  std::vector<const Indices*> parts;
  if (!generalizes && fold_jobs == 1 && count < kFewestForShortcut) parts = shared_parts(*this);

  parallel_for(task_jobs * fold_jobs * ceil_div(count, steps.labellings), [&](Index job) {
    const MemoryReuse reuse;
    const Span own = piece(job % task_jobs, steps.tasks, tasks.size());
    const Span numbers = piece(job / task_jobs % fold_jobs, steps.folds, n_folds);
    const Span labellings = piece(job / task_jobs / fold_jobs, steps.labellings, count);
    std::vector<Fold> own_folds;
    for (Index f = numbers.begin; f < numbers.end; ++f) own_folds.emplace_back(*this, labels, f);
    if (generalizes) {
      return generalize(*this, {tasks.begin + own.begin, tasks.begin + own.end}, labellings.begin,
                        own_folds, [&](Index f, Index t, Index tested, double score) {
                          row(labellings.begin, f)[(own.begin + t) * across + tested] += score;
                        });
    }
    for (Index t = own.begin; t < own.end; ++t) {
      slide(*this, labels, labellings, parts, own_folds, trials.read(tasks.begin + t),
            [&](Index p, Index f, double score) { row(p, f)[t] += score; });
    }
  });
  if (averaged) results /= double(scored_folds());
  return results;
}

}  // namespace fisherlda
