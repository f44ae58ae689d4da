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
  const Index n = d.trials.count(), count = Index(d.folds.size());
  if (d.centres || d.scales || d.pooled || d.average > 1 || count < 3 || count > kMostParts ||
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
    const Index all = d.trials.tasks(), threads = available_threads();
    const bool enough = all >= kEnoughTasks, may_part_folds = !averaged && !d.pooled;
    if (may_part_folds && (d.generalizes || !enough)) folds = 1;
    if (d.generalizes) {
      tasks = d.spec.quadratic() || d.pooled ? kNeighbouringTasks : kModelsInAProduct;
    } else if (d.shares_labellings(count)) {
      labellings = enough ? count : kLabellingsAtOnce;
      if (d.pooled) labellings = std::min(labellings, most_pooled(d));
    } else if (d.batches_fits(d.trials.width_of(all / 2), count)) {
      // In even rounds for the threads, but with enough tasks to fill most of the lanes.
      const Index jobs = round_up(ceil_div(all, kTasksTogether), threads);
      tasks = std::max(ceil_div(all, jobs), kTasksTogether / 2);
    } else if (count == 1) {
      tasks =
          std::clamp<Index>(all / std::max(2 * kEnoughTasks, 6 * threads), 1, kNeighbouringTasks);
    }
  }

  static Index most_pooled(const Decoding& d) {
    Index decisions = 0;
    for (const auto& fold : d.folds) decisions += d.scorer.planes() * Index(fold.second.size());
    return round_up(ceil_div(kMostPooled, decisions), kLabellingsAtOnce);
  }

  Index tasks = 1, folds, labellings = 1;
};

// `scatters` is how many scatters the parts of the trials have in all; 0 if there are no parts.
bool plan_shared_shifts(Index rows, Index width, Index scatters) {
  return scatters > 0 &&
         chosen(Path::shared_shifts,
                3 * width <= 2 * rows && scatters * width * width <= kMostPartNumbers);
}

// All the trials of each task, with the new ones last.
std::vector<Matrix> trials_of(const Decoding& d, const Indices& tasks) {
  std::vector<Matrix> all = d.trials.read(tasks);
  for (std::size_t t = 0; d.new_trials && t < tasks.size(); ++t) {
    Matrix both(all[t].rows() + d.new_trials->count(), all[t].cols());
    both.topRows(all[t].rows()) = all[t];
    both.bottomRows(d.new_trials->count()) = d.new_trials->read(tasks[t]);
    all[t] = std::move(both);
  }
  return all;
}

// Some folds, tasks and labellings. Calls add(labelling, fold, task, tested task, score).
template <class Add>
class DecodingJob {
 public:
  DecodingJob(const Decoding& d, const Labellings& labels, Span folds, Span labellings,
              const Add& add)
      : d_(d), labels_(labels), labellings_(labellings), add_(add) {
    for (Index f = folds.begin; f < folds.end; ++f) {
      folds_.emplace_back(d, labels, f, labellings.begin);
      tested_.push_back(folds_.back().test_rows());
    }
  }

  // Scores one task under all the labellings of this job.
  void permute(Index task) {
    const Matrix x = std::move(trials_of(d_, {task})[0]);
    const Index count = labellings_.size();
    Scoreboard board(d_, tested_, count, [&](Index fold, Index first, const Vector& scores) {
      for (Index p = first; p < std::min(first + scores.size(), count); ++p)
        add_(labellings_.begin + p, fold, task, 0, scores[p - first]);
    });
    for (Fold& fold : folds_) fold.permute(x, labellings_, board);
    board.finish();
  }

  // Scores each task by its own model, under one labelling. `parts` are those of shared_parts.
  void slide(Span tasks, const std::vector<const Indices*>& parts) {
    const Index scatters =
        Index(parts.size()) * (needs(d_.spec).prefers_class_scatters ? d_.scorer.classes : 1);
    Indices batched;
    for (Index t = tasks.begin; t < tasks.end; ++t) {
      if (d_.batches_fits(d_.trials.width_of(t), labels_.cols())) {
        batched.push_back(t);
      } else if (plan_shared_shifts(d_.trials.count(), d_.trials.width_of(t), scatters)) {
        slide_from_moments(t, parts);
      } else {
        slide_from_rows({t});
      }
    }
    if (!batched.empty()) slide_from_rows(batched);
  }

  // Scores each of these tasks' models on every task, under one labelling.
  void generalize(Span tasks) {
    const Index lanes = simd::padded(tasks.size());
    Scoreboard board(d_, tested_, d_.scores_to_a_task() * lanes,
                     [&](Index fold, Index first, const Vector& scores) {
                       for (Index c = 0; c < scores.size(); c += lanes) {
                         for (Index t = 0; t < tasks.size(); ++t)
                           add_(labellings_.begin, fold, tasks.begin + t, (first + c) / lanes,
                                scores[c + t]);
                       }
                     });
    for (Fold& fold : folds_) fold.generalize(tasks, labellings_.begin, board);
    board.finish();
  }

 private:
  // Each fold reads its own training rows. Tuned fits to several tasks then share a batch.
  void slide_from_rows(const Indices& tasks) {
    const std::vector<Matrix> all = trials_of(d_, tasks);
    const Index count = Index(tasks.size());
    Scoreboard board(d_, tested_, count, [&](Index fold, Index, const Vector& scores) {
      for (Index t = 0; t < count; ++t) add_(labellings_.begin, fold, tasks[t], 0, scores[t]);
    });
    for (Fold& fold : folds_) fold.slide(all, labellings_.begin, board);
    board.finish();
  }

  // The moments of each fold's test trials are taken once, and a fold trains on the others' sum.
  void slide_from_moments(Index task, const std::vector<const Indices*>& parts) {
    const Index p = labellings_.begin;
    const TypedRows typed(d_.trials.read(task), d_.trials.single);
    const DenseRows rows = typed.rows();
    const VectorOf<Label> labels = labels_.col(p).transpose();
    const Sample all{rows, labels.data(), nullptr, d_.scorer.classes};
    const SharedShifts shifts(all, needs(d_.spec).prefers_class_scatters,
                              d_.spec.covariance.may_tune());
    std::vector<Moments> of_parts;
    for (const Indices* const part : parts)
      of_parts.push_back(shifts.moments_of(*Subsample(all, *part)));
    const auto plus = [&](Moments sum, Span some) {
      for (Index f = some.begin; f < some.end; ++f) sum += of_parts[f];
      return sum;
    };
    for_each_complement(Moments(), {0, Index(parts.size())}, plus, [&](Index f, Moments sum) {
      add_(p, f, task, 0, folds_[f].slide_from_moments(typed, shifts, std::move(sum), p));
    });
  }

  const Decoding& d_;
  const Labellings& labels_;
  const Span labellings_;
  const Add& add_;
  std::vector<Fold> folds_;
  Indices tested_;
};

}  // namespace

// Tasks share the lanes only if there are enough to fill them, and they stay in the cache together.
bool Decoding::batches_fits(Index width, Index labellings) const {
  const Index rows = std::max(Index(folds[0].first.size()) / average, scorer.classes + 1);
  const bool has_company = shares_labellings(labellings) ||
                           (2 * trials.tasks() >= kTasksTogether &&
                            kTasksTogether * all_trials() * width <= kMostCellsTogether);
  return has_company && plan_tuned_batches(spec, rows, width, scorer.classes);
}

Matrix Decoding::run(const Labellings& labels, Span tasks, bool averaged) const {
  require((spec.linear() || spec.quadratic()) && !spec.covariance.estimated,
          "Only LDA and QDA are decoded natively.");
  const Index count = labels.cols(), n_folds = Index(folds.size()), across = scores_to_a_task();
  const Index rows = averaged ? 1 : scored_folds();
  Matrix results = zeros(count * rows, tasks.size() * across);
  const auto add = [&](Index p, Index fold, Index task, Index tested, double score) {
    results(averaged ? p : p * rows + fold, (task - tasks.begin) * across + tested) += score;
  };

  const Steps steps(*this, count, averaged);
  const Index task_jobs = ceil_div(tasks.size(), steps.tasks), fold_jobs = n_folds / steps.folds;
  const bool permutes = shares_labellings(count);
  std::vector<const Indices*> parts;
  if (!generalizes && !permutes && fold_jobs == 1) parts = shared_parts(*this);

  parallel_for(task_jobs * fold_jobs * ceil_div(count, steps.labellings), [&](Index j) {
    const MemoryReuse reuse;
    const Span some = piece(j % task_jobs, steps.tasks, tasks.size());
    const Span own{tasks.begin + some.begin, tasks.begin + some.end};
    DecodingJob job(*this, labels, piece(j / task_jobs % fold_jobs, steps.folds, n_folds),
                    piece(j / task_jobs / fold_jobs, steps.labellings, count), add);
    if (generalizes) return job.generalize(own);
    permutes ? job.permute(own.begin) : job.slide(own, parts);
  });
  if (averaged) results /= double(scored_folds());
  return results;
}

}  // namespace fisherlda
