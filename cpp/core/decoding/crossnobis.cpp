#include "core/decoding/crossnobis.hpp"

#include <set>

#include "core/algebra/linalg.hpp"
#include "core/covariance/covariance_model.hpp"
#include "core/covariance/shrinkage.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {
namespace {

// The inverse of a variance on fewer degrees of freedom has no finite spread.
constexpr double kLeastFreedom = 5;
// So many degrees of freedom to a feature are enough, however many more could be had.
constexpr double kAmpleFreedom = 10;
// Partitions are left out of the noise estimate in at most this many sets.
constexpr Index kMostSets = 12;

double freedom(const Statistics& s) { return s.size() - double(s.present_classes()); }

// x inv(C), for the covariance C of the residuals behind `s`, shrunk by OAS. With v degrees of
// freedom the divisor is v - 2, which makes the inverse of each variance unbiased.
Matrix divided_by_noise(const Statistics& s, double v, const Matrix& x) {
  Covariance c(s.within_scatter().scaled(1 / (v - 2)));
  const Vector variances = c.variances(), inverse_std = column_inverse_std(variances, s);
  c.blend(oas_intensity(c.scatter.squared_norm(inverse_std), (inverse_std.array() > 0).count(), v),
          variances);
  return CovarianceModel(s, std::move(c), kDefaultTol).solve(x);
}

// x over the mean variance of the columns, for residuals too few to say more.
Matrix divided_by_mean_variance(const Statistics& s, const Matrix& x) {
  const Vector squares = s.within_scatter().diagonal();
  const double varying = double((column_inverse_std(squares / s.size(), s).array() > 0).count());
  require(varying > 0,
          "The trials of each class are all alike, so there is no noise to divide by.");
  return x * (std::max(varying * freedom(s) - 2, 1.0) / squares.sum());
}

// The rows less the offset that their partition gives every class, which no gap between classes
// sees. Offsets and class means are fitted in turn; one turn is exact if the cells are of one size.
Matrix without_offsets(const Sample& rows, const std::vector<Label>& parts, Index partitions) {
  constexpr int kTurns = 8;
  Matrix x = rows.rows.copy({0, rows.rows.count});
  const auto means_by = [&](const Matrix& m, const Label* labels, Index count) {
    Matrix sums = Matrix::Zero(count, m.cols());
    Eigen::VectorXd sizes = Eigen::VectorXd::Zero(count);
    for (Index i = 0; i < m.rows(); ++i) sums.row(labels[i]) += m.row(i), ++sizes[labels[i]];
    Matrix each(m.rows(), m.cols());
    for (Index i = 0; i < m.rows(); ++i) each.row(i) = sums.row(labels[i]) / sizes[labels[i]];
    return each;
  };
  for (int turn = 0; turn < kTurns; ++turn)
    x -= means_by(x - means_by(x, rows.labels, rows.classes), parts.data(), partitions);
  return x;
}

// The means of the cells, times the precision of the noise. `s` are the statistics of the cells.
Matrix precision_times_means(const Sample& cells, const Statistics& s, const Matrix& means,
                             Index partitions) {
  const Index n = cells.rows.count, classes = cells.classes / partitions,
              sets = std::min(partitions, kMostSets);
  const double of_classes = double(n - n / sets - classes);
  if (freedom(s) >=
      std::max(kLeastFreedom, std::min(of_classes / 2, kAmpleFreedom * double(s.features()))))
    return divided_by_noise(s, freedom(s), means);

  // Residuals about the class means hold the differences between the partitions, which the distance
  // holds too. So each partition is divided by the noise of the others, or it would be biased.
  std::vector<Label> labels(n);
  for (Index i = 0; i < n; ++i) labels[i] = Label(cells.label(i) / partitions);
  const Sample by_class{cells.rows, labels.data(), nullptr, classes};
  Matrix divided(means.rows(), means.cols());
  for (Index set = 0; set < sets; ++set) {
    checkpoint();
    Indices others, own;
    std::vector<Label> parts;
    for (Index i = 0; i < n; ++i) {
      if (cells.label(i) % partitions % sets == set) continue;
      others.push_back(i);
      parts.push_back(Label(cells.label(i) % partitions));
    }
    for (Index cell = 0; cell < cells.classes; ++cell) {
      if (cell % partitions % sets == set) own.push_back(cell);
    }
    const Subsample rest(by_class, std::move(others));
    const Statistics noise = accumulate(*rest);
    const double v = freedom(noise),
                 offsets = double(std::set(parts.begin(), parts.end()).size() - 1);
    if (v * double(s.features()) < kLeastFreedom)
      return divided_by_mean_variance(accumulate(by_class), means);
    Matrix x = means(own, Eigen::placeholders::all);
    if (v - offsets >= kLeastFreedom) {
      const Matrix levelled = without_offsets(*rest, parts, partitions);
      x = divided_by_noise(accumulate(rest->with(DenseRows(levelled))), v - offsets, x);
    } else {
      x = v >= kLeastFreedom ? divided_by_noise(noise, v, x) : divided_by_mean_variance(noise, x);
    }
    divided(own, Eigen::placeholders::all) = x;
  }
  return divided;
}

Matrix times_given_precision(const Matrix& means, const Matrix& precision, const Trials& trials,
                             Index task) {
  if (trials.starts.empty()) return product(means, precision);
  const Span own = trials.columns_of(task);
  const Indices columns(trials.neighbours.begin() + own.begin, trials.neighbours.begin() + own.end);
  return scale_columns(means, precision(0, columns));
}

}  // namespace

// The sum over pairs of different partitions is the product of the sums, less each with itself.
Matrix crossnobis(const Trials& trials, const Label* cells, Index classes, Index partitions,
                  const Matrix& precision) {
  require(
      precision.size() == 0 || (precision.cols() == trials.features && trials.window == 1 &&
                                precision.rows() == (trials.starts.empty() ? trials.features : 1)),
      "The precision does not match the features.");
  Matrix distances = zeros(classes * classes, trials.tasks());
  parallel_for(trials.tasks(), [&](Index task) {
    const Matrix x = trials.read(task);
    const DenseRows rows(x);
    const Sample sample{rows, cells, nullptr, classes * partitions};
    const Statistics s = accumulate(sample);
    const Matrix means = s.centred_means(s.median_mean());
    const Index d = x.cols();
    const Matrix solved = precision.size() > 0
                              ? times_given_precision(means, precision, trials, task)
                              : precision_times_means(sample, s, means, partitions);
    Vector gaps(d), solved_gaps(d);
    for (Index i = 0; i < classes; ++i) {
      checkpoint();
      for (Index j = 0; j < i; ++j) {
        double same = 0, shared = 0;
        gaps.setZero();
        solved_gaps.setZero();
        for (Index a = i * partitions, b = j * partitions; b < (j + 1) * partitions; ++a, ++b) {
          if (s.counts[a] == 0 || s.counts[b] == 0) continue;
          gaps += means.row(a) - means.row(b);
          solved_gaps += solved.row(a) - solved.row(b);
          same += (means.row(a) - means.row(b)).dot(solved.row(a) - solved.row(b));
          ++shared;
        }
        distances(i * classes + j, task) = distances(j * classes + i, task) =
            (gaps.dot(solved_gaps) - same) / (shared * (shared - 1) * double(d));
      }
    }
  });
  return distances;
}

}  // namespace fisherlda
