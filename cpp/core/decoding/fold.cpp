#include "core/decoding/fold.hpp"

#include "core/decoding/permutations.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/simd.hpp"
#include "core/train/gaussian.hpp"

namespace fisherlda {
namespace {

// (x - centre) / spread, as scikit-learn's StandardScaler has it.
struct Scaler {
  Scaler(const Matrix& x, const Decoding& d) : single(d.trials.single) {
    if (!d.centres && !d.scales) return;
    const double n = double(x.rows());
    Vector mean = Vector::Zero(x.cols()), drift = mean, variance = mean;
    for (Index i = 0; i < x.rows(); ++i) mean += x.row(i);
    mean /= n;
    for (Index i = 0; i < x.rows(); ++i) {
      drift += x.row(i) - mean;
      variance += (x.row(i) - mean).cwiseAbs2();
    }
    variance = (variance - drift.cwiseAbs2() / n) / n;
    const auto varies =
        variance.array() > n * kEpsilon * variance.array() + (n * kEpsilon * mean.array()).square();
    centre = d.centres ? mean : Vector::Zero(x.cols());
    spread = d.scales ? Vector(varies.select(variance.cwiseSqrt(), 1.0)) : Vector::Ones(x.cols());
  }

  Matrix operator()(Matrix x) const {
    if (centre.size() == 0) return x;
    for (Index i = 0; i < x.rows(); ++i) {
      if (single) {
        x.row(i) = (x.row(i).cast<float>() - centre.cast<float>())
                       .cwiseQuotient(spread.cast<float>())
                       .cast<double>();
      } else {
        x.row(i) = (x.row(i) - centre).cwiseQuotient(spread);
      }
    }
    return x;
  }

  Vector centre, spread;
  bool single = false;
};

Matrix chosen_rows(const Matrix& x, const Indices& chosen) {
  Matrix rows(Index(chosen.size()), x.cols());
  for (Index i = 0, run; i < rows.rows(); i += run) {
    for (run = 1; i + run < rows.rows() && chosen[i + run] == chosen[i] + run;) ++run;
    std::copy_n(x.row(chosen[i]).data(), run * x.cols(), rows.row(i).data());
  }
  return rows;
}

}  // namespace

TypedRows::TypedRows(Matrix x, bool single) : x_(std::move(x)) {
  if (single) narrow_ = x_.cast<float>();
}

DenseRows TypedRows::rows() const {
  if (narrow_.size() == 0) return DenseRows(x_);
  return {narrow_.data(), Scalar::f32, x_.rows(), x_.cols(), 4 * x_.cols(), 4};
}

void Fold::slide(const Matrix& x, Span labellings, Scoreboard& board) {
  Matrix chosen = chosen_rows(x, train_);
  const Scaler scaler(chosen, d_);
  const TypedRows train(scaler(std::move(chosen)), d_.trials.single);
  const DenseRows rows = train.rows();
  const Matrix test = scaler(chosen_rows(x, test_));
  const auto shortcut = labellings.size() >= kFewestForShortcut
                            ? PermutationSolver::of(rows, test, d_.spec, d_.scorer.classes)
                            : std::nullopt;
  for (Index b = 0; b * kLabellingsAtOnce < labellings.size(); ++b) {
    const Span some = piece(b, kLabellingsAtOnce, labellings.size());
    const Index first = labellings.begin + some.begin;
    Indices unsolved;
    Matrix scores;
    if (shortcut) {
      scores = shortcut->scores(
          labels_.middleRows(first, some.size())(Eigen::placeholders::all, train_), unsolved);
    } else {
      scores.setZero(d_.scorer.planes() * test.rows(), simd::padded(some.size()));
      for (Index p = 0; p < some.size(); ++p) unsolved.push_back(p);
    }
    for (const Index p : unsolved)
      write_scores(fit(training_sample(rows, first + p)), test, scores, p);
    if (met_fill_values_) check_fill_values(x, first);
    board.add(number, some.begin, scores, test_labels(first, 1, some.size()));
  }
}

double Fold::slide(const TypedRows& x, const SharedShifts& shifts, Moments training,
                   Index labelling) {
  const DenseRows rows = x.rows();
  const SelectedRows chosen(rows, train_.data(), Index(train_.size()));
  Matrix scores = Matrix::Zero(d_.scorer.planes() * Index(test_.size()), simd::padded(1));
  const Sample sample = training_sample(chosen, labelling);
  write_scores(fit(sample, shifts.statistics_of(std::move(training), sample)),
               chosen_rows(x.values(), test_), scores, 0);
  if (met_fill_values_) check_fill_values(x.values(), labelling);
  return d_.scorer(scores, test_labels(labelling, 1, 1))[0];
}

void Fold::generalize(Span tasks, Index labelling, Scoreboard& board) {
  const Index count = tasks.size(), lanes = simd::padded(count), planes = d_.scorer.planes(),
              n = Index(test_.size());
  std::vector<std::pair<Scaler, std::unique_ptr<Predictor>>> quadratic;
  Matrix weights = Matrix::Zero(d_.trials.features, planes * lanes);
  Vector constants = Vector::Zero(planes * lanes);
  for (Index t = 0; t < count; ++t) {
    Matrix chosen = d_.trials.read(tasks.begin + t, &train_);
    const Scaler scaler(chosen, d_);
    const TypedRows train(scaler(std::move(chosen)), d_.trials.single);
    Model m = fit(training_sample(train.rows(), labelling));
    if (met_fill_values_) check_fill_values(d_.trials.read(tasks.begin + t), labelling);
    if (d_.spec.quadratic()) {
      quadratic.emplace_back(scaler, std::make_unique<Predictor>(std::move(m)));
      continue;
    }
    m = with_full_weights(std::move(m));
    LinearScores& linear = std::get<LinearScores>(m.scores);
    if (scaler.centre.size() > 0) {
      linear.weights.array().rowwise() /= scaler.spread.array();
      m.centre = scaler.centre + m.centre.cwiseProduct(scaler.spread);
    }
    linear.common.reset();
    const Coefficients c = coefficients(m);
    for (Index k = 0; k < planes; ++k) {
      weights.col(k * lanes + t) = c.weights.row(k).transpose();
      constants[k * lanes + t] = c.intercepts[k];
    }
  }

  const Matrix labels = test_labels(labelling, 0, count);
  Matrix scores = Matrix::Zero(planes * n, lanes);
  for (Index u = 0; u < d_.trials.tasks(); ++u) {
    checkpoint();
    const Matrix test = d_.trials.read(u, &test_);
    if (quadratic.empty()) {
      for (Index k = 0; k < planes; ++k) {
        scores.middleRows(k * n, n) =
            product(test, weights.middleCols(k * lanes, lanes)).rowwise() +
            constants.segment(k * lanes, lanes);
      }
    }
    for (std::size_t t = 0; t < quadratic.size(); ++t) {
      const auto& [scaler, predictor] = quadratic[t];
      write_decisions(*predictor, scaler(test), scores, Index(t));
    }
    board.add(number, u * lanes, scores, labels);
  }
}

Sample Fold::training_sample(const Rows& rows, Index labelling) {
  for (std::size_t i = 0; i < own_.size(); ++i) own_[i] = labels_(labelling, train_[i]);
  return {rows, own_.data(), nullptr, d_.scorer.classes, true};
}

Model Fold::fit(const Sample& sample, std::optional<Statistics> s) {
  checkpoint();
  GaussianFit f = s ? fit_rows(sample, std::move(*s), d_.spec) : fit_rows(sample, d_.spec);
  require(f.statistics.present_classes() > 1, "A training fold has only one class.");
  met_fill_values_ = f.statistics.ordinary.size() > 0;
  return std::move(f.solution);
}

void Fold::check_fill_values(const Matrix& x, Index labelling) {
  met_fill_values_ = false;
  const TypedRows all(x, d_.trials.single);
  fit_rows({all.rows(), labels_.row(labelling).data(), nullptr, d_.scorer.classes}, d_.spec);
}

void Fold::write_decisions(const Predictor& predictor, const Matrix& test, Matrix& scores,
                           Index column) const {
  Matrix decisions(test.rows(), d_.scorer.planes());
  predictor.evaluate(DenseRows(test), Output::decisions, decisions.data());
  scores.col(column) = decisions.reshaped();
}

// A linear model is too small to be worth laying out as a Predictor.
void Fold::write_scores(Model m, const Matrix& test, Matrix& scores, Index column) const {
  if (d_.spec.quadratic()) return write_decisions(Predictor(std::move(m)), test, scores, column);
  const Coefficients c = centred_coefficients(m);
  for (Index k = 0, r = 0; k < d_.scorer.planes(); ++k) {
    for (Index i = 0; i < test.rows(); ++i)
      scores(r++, column) = (test.row(i) - m.centre).dot(c.weights.row(k)) + c.intercepts[k];
  }
}

Matrix Fold::test_labels(Index first, Index step, Index count) const {
  Matrix labels = Matrix::Zero(Index(test_.size()), simd::padded(count));
  for (Index p = 0; p < count; ++p) {
    for (Index i = 0; i < labels.rows(); ++i) labels(i, p) = labels_(first + p * step, test_[i]);
  }
  return labels;
}

}  // namespace fisherlda
