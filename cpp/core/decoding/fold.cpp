#include "core/decoding/fold.hpp"

#include <deque>

#include "core/decoding/permutations.hpp"
#include "core/decoding/pseudo_trials.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/simd.hpp"
#include "core/train/gaussian.hpp"

namespace fisherlda {
namespace {

// Which columns of a whole window a task has. Near either end of time it lacks some lags.
Span columns_in_window(const Trials& trials, Index task) {
  const Index first = (trials.lags_of(task).begin - trials.all_lags().begin) * trials.features;
  return {first, first + trials.width_of(task)};
}

}  // namespace

TypedRows::TypedRows(Matrix x, bool single) : x_(std::move(x)) {
  if (single) narrow_ = x_.cast<float>();
}

DenseRows TypedRows::rows() const {
  if (narrow_.size() == 0) return DenseRows(x_);
  return {narrow_.data(), Scalar::f32, x_.rows(), x_.cols(), 4 * x_.cols(), 4};
}

Fold::Fold(const Decoding& d, const Labellings& labels, Index fold, Index labelling)
    : number(fold),
      d_(d),
      labels_(labels),
      train_(d.folds[fold].first),
      test_(d.folds[fold].second) {
  if (d.average == 1) return;
  for (Indices* const side : {&train_, &test_})
    *side = pseudo_trials(*side, labels_of(*side, 1, labelling), d.average);
}

void Fold::permute(const Matrix& x, Span labellings, Scoreboard& board) {
  Training training = training_of(x);
  const Matrix test = training.scaler(test_of(x));
  const auto shortcut = training.centred ? std::nullopt
                                         : PermutationSolver::of(rows_of(x, training), test,
                                                                 d_.spec, d_.scorer.classes);
  if (training.centred && d_.scorer.classes == 2 && labels_.cols() >= kFewestForAxes)
    training.centred->find_axes();
  for (Index b = 0; b * kLabellingsAtOnce < labellings.size(); ++b) {
    checkpoint();
    const Span some = piece(b, kLabellingsAtOnce, labellings.size());
    const Span own{labellings.begin + some.begin, labellings.begin + some.end};
    Indices unsolved;
    Matrix scores;
    if (shortcut) {
      scores = shortcut->scores(label_columns(train_, own, own.size()), some.size(), unsolved);
    } else {
      scores.setZero(d_.scorer.planes() * test.rows(), simd::padded(some.size()));
      unsolved = numbers_in({0, some.size()});
    }
    // A predictor is large, so those are made one at a time.
    const Index count = Index(unsolved.size()), step = training.centred ? kLabellingsTogether : 1;
    for (Index begin = 0; begin < count; begin += step) {
      std::vector<Wanted> wanted;
      for (Index u = begin; u < std::min(begin + step, count); ++u)
        wanted.push_back({x, training, own.begin + unsolved[u]});
      Index u = begin;
      for (const Decider& decider : fit_all(wanted))
        write_scores(decider, test, scores, unsolved[u++]);
    }
    board.add(number, some.begin, scores, label_columns(test_, own, own.size()));
  }
}

void Fold::slide(const std::vector<Matrix>& tasks, Index labelling, Scoreboard& board) {
  const Index count = Index(tasks.size());
  const std::vector<Decider> deciders = fit_tasks(tasks, labelling);
  Matrix scores = Matrix::Zero(d_.scorer.planes() * test_rows(), simd::padded(count));
  for (Index t = 0; t < count; ++t)
    write_scores(deciders[t], deciders[t].scaler(test_of(tasks[t])), scores, t);
  board.add(number, 0, scores, label_columns(test_, {labelling, labelling + 1}, count));
}

double Fold::slide_from_moments(const TypedRows& x, const SharedShifts& shifts, Moments training,
                                Index labelling) {
  const DenseRows rows = x.rows();
  const SelectedRows chosen(rows, train_.data(), training_rows());
  const std::vector<Label> labels = labels_of(train_, 1, labelling);
  const Sample sample{chosen, labels.data(), nullptr, d_.scorer.classes, true};
  Matrix scores = Matrix::Zero(d_.scorer.planes() * test_rows(), simd::padded(1));
  write_scores(
      real_fit(x.values(), labelling, sample, shifts.statistics_of(std::move(training), sample)),
      test_of(x.values()), scores, 0);
  return d_.scorer(scores, label_columns(test_, {labelling, labelling + 1}, 1))[0];
}

void Fold::generalize(Span tasks, Index labelling, Scoreboard& board) {
  const Trials& trials = d_.trials;
  const Index lanes = simd::padded(tasks.size()), planes = d_.scorer.planes(), n = test_rows();
  const TaskModels models = task_models(tasks, labelling);

  Indices tested = test_;
  for (Index& i : tested) i -= d_.new_trials ? trials.count() : 0;
  const Indices in_turn = numbers_in({0, Index(tested.size())});
  const Matrix labels = label_columns(test_, {labelling, labelling + 1}, tasks.size());
  Matrix scores = Matrix::Zero(planes * n, lanes);
  const auto score = [&](const Matrix& test) {
    for (Index k = 0; models.quadratic.empty() && k < planes; ++k) {
      scores.middleRows(k * n, n) =
          product(test, models.weights.middleCols(k * lanes, lanes)).rowwise() +
          models.constants.segment(k * lanes, lanes);
    }
    for (Index t = 0; t < Index(models.quadratic.size()); ++t) {
      const Decider& own = models.quadratic[t];
      const Span known = columns_in_window(trials, tasks.begin + t);
      write_scores(own, own.scaler(test.middleCols(known.begin, known.size())), scores, t);
    }
  };

  const Index step = tasks_read_together(), all = d_.tested().tasks();
  for (Index b = 0; b * step < all; ++b) {
    checkpoint();
    const Indices some = numbers_in(piece(b, step, all));
    std::vector<Matrix> tests = d_.tested().read(some, &tested, trials.all_lags());
    for (std::size_t u = 0; u < some.size(); ++u) {
      if (d_.average > 1) tests[u] = means_of_rows(tests[u], in_turn, d_.average, trials.single);
      score(tests[u]);
      board.add(number, some[u] * lanes, scores, labels);
    }
  }
}

Fold::TaskModels Fold::task_models(Span tasks, Index labelling) const {
  const Trials& trials = d_.trials;
  const Index lanes = simd::padded(tasks.size()), columns = d_.scorer.planes() * lanes;
  TaskModels models{zeros(trials.window * trials.features, columns), Vector::Zero(columns), {}};
  const auto add = [&](Index t, Decider decider) {
    if (decider.predictor) return models.quadratic.push_back(std::move(decider));
    auto& [scaler, centre, linear, predictor] = decider;
    if (scaler.centre.size() > 0) {
      linear.weights.array().rowwise() /= scaler.spread.array();
      centre = scaler.centre + centre.cwiseProduct(scaler.spread);
    }
    const Span known = columns_in_window(trials, tasks.begin + t);
    for (Index k = 0; k < linear.weights.rows(); ++k) {
      const auto weights = linear.weights.row(k);
      models.weights.col(k * lanes + t).segment(known.begin, known.size()) = weights.transpose();
      models.constants[k * lanes + t] = linear.intercepts[k] - weights.dot(centre);
    }
  };
  const Index step = tasks_read_together();
  for (Index first = tasks.begin; first < tasks.end; first += step) {
    const Indices some = numbers_in({first, std::min(first + step, tasks.end)});
    std::vector<Decider> deciders = fit_tasks(trials.read(some), labelling);
    for (std::size_t i = 0; i < some.size(); ++i)
      add(some[i] - tasks.begin, std::move(deciders[i]));
  }
  return models;
}

Index Fold::tasks_read_together() const {
  const Index cells = labels_.rows() * d_.trials.window * d_.trials.features;
  return std::clamp<Index>(kMostCellsTogether / cells, 1, kTasksTogether);
}

Fold::Training Fold::training_of(const Matrix& x) const {
  Matrix rows = means_of_rows(x, train_, d_.average, d_.trials.single);
  Scaler scaler(rows, d_.centres, d_.scales, d_.trials.single);
  rows = scaler(std::move(rows));
  if (d_.batches_fits(rows.cols(), labels_.cols()))
    return {std::move(scaler), CentredRows::of(std::move(rows)), {}};
  return {std::move(scaler), {}, TypedRows(std::move(rows), d_.trials.single)};
}

DenseRows Fold::rows_of(const Matrix& x, Training& training) const {
  const bool single = d_.trials.single;
  if (!training.rows)
    training.rows.emplace(training.scaler(means_of_rows(x, train_, d_.average, single)), single);
  return training.rows->rows();
}

Matrix Fold::test_of(const Matrix& x) const {
  return means_of_rows(x, test_, d_.average, d_.trials.single);
}

std::vector<Label> Fold::labels_of(const Indices& trials, Index step, Index labelling) const {
  std::vector<Label> labels(trials.size() / step);
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = labels_(trials[i * step], labelling);
  return labels;
}

std::vector<Fold::Decider> Fold::fit_all(const std::vector<Wanted>& wanted) const {
  std::vector<TunedProblem> problems;
  for (const auto& [x, training, labelling] : wanted) {
    problems.push_back({training.centred ? &*training.centred : nullptr,
                        labels_of(train_, d_.average, labelling)});
  }
  auto tuned = tuned_fits(problems, d_.spec, d_.scorer.classes);
  std::vector<Decider> deciders;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const auto& [x, training, labelling] = wanted[i];
    if (tuned[i]) {
      deciders.push_back({{}, training.centred->mean, std::move(*tuned[i]), nullptr});
    } else {
      const DenseRows rows = rows_of(x, training);
      deciders.push_back(real_fit(
          x, labelling, {rows, problems[i].labels.data(), nullptr, d_.scorer.classes, true}));
    }
    deciders.back().scaler = training.scaler;
  }
  return deciders;
}

std::vector<Fold::Decider> Fold::fit_tasks(const std::vector<Matrix>& tasks,
                                           Index labelling) const {
  std::deque<Training> trainings;
  std::vector<Wanted> wanted;
  for (const Matrix& x : tasks)
    wanted.push_back({x, trainings.emplace_back(training_of(x)), labelling});
  return fit_all(wanted);
}

// A linear model is too small to be worth laying out as a Predictor.
Fold::Decider Fold::real_fit(const Matrix& x, Index labelling, const Sample& sample,
                             std::optional<Statistics> s) const {
  checkpoint();
  GaussianFit f = s ? fit_rows(sample, std::move(*s), d_.spec) : fit_rows(sample, d_.spec);
  require(f.statistics.present_classes() > 1, "A training fold has only one class.");
  // A fold is more lenient about fill values, so a fit to all the trials has to refuse those.
  if (f.statistics.ordinary.size() > 0) {
    const TypedRows all(x, d_.trials.single);
    const VectorOf<Label> labels = labels_.col(labelling).transpose();
    fit_rows({all.rows(), labels.data(), nullptr, d_.scorer.classes}, d_.spec);
  }
  if (d_.spec.quadratic()) return {{}, {}, {}, std::make_unique<Predictor>(std::move(f.solution))};
  return {{}, f.solution.centre, centred_coefficients(f.solution), nullptr};
}

void Fold::write_scores(const Decider& decider, const Matrix& test, Matrix& scores,
                        Index column) const {
  Matrix decisions(d_.scorer.planes(), test.rows());
  if (decider.predictor) {
    Matrix by_row(test.rows(), d_.scorer.planes());
    decider.predictor->evaluate(DenseRows(test), Output::decisions, by_row.data());
    decisions = by_row.transpose();
  } else {
    for (Index k = 0; k < decisions.rows(); ++k) {
      for (Index i = 0; i < test.rows(); ++i) {
        decisions(k, i) = (test.row(i) - decider.centre).dot(decider.linear.weights.row(k)) +
                          decider.linear.intercepts[k];
      }
    }
  }
  scores.col(column) = decisions.reshaped<Eigen::RowMajor>();
}

Matrix Fold::label_columns(const Indices& trials, Span labellings, Index columns) const {
  Matrix labels = Matrix::Zero(Index(trials.size()) / d_.average, simd::padded(columns));
  for (Index i = 0; i < labels.rows(); ++i) {
    const auto own =
        labels_.row(trials[i * d_.average]).segment(labellings.begin, labellings.size());
    if (own.size() == 1) {
      labels.row(i).setConstant(own[0]);
    } else {
      labels.row(i).head(columns) = own.cast<double>();
    }
  }
  return labels;
}

}  // namespace fisherlda
