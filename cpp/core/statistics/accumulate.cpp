#include "core/statistics/accumulate.hpp"

#include <utility>

#include "core/algebra/linalg.hpp"
#include "core/algebra/moments.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/plans.hpp"
#include "core/machine/simd.hpp"
#include "core/statistics/fill_values.hpp"
#include "core/statistics/single_precision.hpp"
#include "core/statistics/sparse_statistics.hpp"

namespace fisherlda {
namespace {

// Each class is summed about one of its own rows. That row is near the mean, and makes the
// residuals of a constant column exactly zero.
struct FirstRows {
  explicit FirstRows(const Sample& sample) : rows(sample.classes, -1) {
    for (Index i = 0; i < sample.rows.count && present < sample.classes; ++i) {
      if (rows[sample.label(i)] >= 0) continue;
      rows[sample.label(i)] = i;
      ++present;
    }
  }

  Matrix read(const Rows& x) const {
    Matrix shifts = zeros(Index(rows.size()), simd::padded(x.width));
    for (Index k = 0; k < shifts.rows(); ++k) {
      if (rows[k] >= 0)
        x.read({rows[k], rows[k] + 1}, {0, x.width}, shifts.row(k).data(), shifts.cols());
    }
    return shifts;
  }

  Indices rows;
  Index present = 0;  // classes with a row
};

// Beyond this ratio of the squares about the first rows to those about the means, a first row was
// an outlier and cost four digits.
constexpr double kMostCancellation = 1e4;

// The products of smaller numbers than the root of this lose digits in float32.
constexpr double kLeastSingleSquare = 1e-24;

bool plan_factored_statistics(const Rows& rows, Index classes) {
  return rows.count - classes < rows.width && chosen(Path::factored_statistics);
}

// A Householder reflection turns the n_k residuals of a class into n_k - 1 rows with the same
// scatter. With m the class's mean, n its weight, and x_1 its first row, of weight w_1, each other
// row x of weight w becomes
//
//     sqrt(w) (x - x_1 - (m - x_1) / (1 + sqrt(w_1 / n)))
Statistics factored_statistics(const Sample& sample, const FirstRows& first_rows, bool per_class) {
  note_taken(Path::factored_statistics);
  const Index n = sample.rows.count, d = sample.rows.width, classes = sample.classes;
  require_memory(2, n, d, "Keeping the centred rows of wide data",
                 "Reduce the number of features first, for example with a truncated SVD.");
  Statistics s;
  s.counts = Vector::Zero(classes);
  s.means = zeros(classes, d);
  Indices kept, ends;  // the rows but for the first of each class, class by class
  for (const Indices& members : sample.members()) {
    for (const Index i : members) s.counts[sample.label(i)] += sample.weight(i);
    if (!members.empty()) kept.insert(kept.end(), members.begin() + 1, members.end());
    ends.push_back(Index(kept.size()));
  }
  Matrix factor = uninitialized(Index(kept.size()), d);
  const Index step = round_up(ceil_div(1 << 16, std::max<Index>(n, 1)), kColumnBlock);
  parallel_for(ceil_div(d, step), [&](Index b) {
    const Span columns = piece(b, step, d);
    const Index width = columns.size();
    Matrix storage(n, simd::padded(width));
    sample.rows.read({0, n}, columns, storage.data(), storage.cols());
    const auto x = storage.leftCols(width);
    Matrix origins = Matrix::Zero(classes, width);
    for (Index i = 0; i < n; ++i) {
      const Label k = sample.label(i);
      origins.row(k) += sample.weight(i) * (x.row(i) - x.row(first_rows.rows[k]));
    }
    if (!origins.allFinite()) sample.rows.reject();

    for (Index k = 0; k < classes; ++k) {
      const Index first = first_rows.rows[k];
      if (first < 0) continue;
      origins.row(k) /= s.counts[k];
      s.means.row(k).segment(columns.begin, width) = x.row(first) + origins.row(k);
      origins.row(k) /= 1 + std::sqrt(sample.weight(first) / s.counts[k]);
    }
    for (Index r = 0; r < factor.rows(); ++r) {
      const Label k = sample.label(kept[r]);
      auto row = factor.row(r).segment(columns.begin, width);
      row = std::sqrt(sample.weight(kept[r])) *
            (x.row(kept[r]) - x.row(first_rows.rows[k]) - origins.row(k));
    }
  });
  const SharedMatrix storage = share(std::move(factor));
  if (!per_class) ends = {ends.back()};
  for (std::size_t k = 0; k < ends.size(); ++k) {
    s.scatters.push_back(Scatter::of_rows(storage, {k ? ends[k - 1] : 0, ends[k]}));
    if (!std::isfinite(s.scatters.back().diagonal().sum())) sample.rows.reject();
  }
  return s;
}

// The statistics from one pass over the rows, and what shows whether they can be trusted.
struct Pass {
  Statistics statistics;
  Vector shifted_squares;   // of each column, about the shifts
  double cancellation = 1;  // the largest ratio of such a sum to the one about the means
  bool finite = true;
  bool underflows_single = false;
};

Pass dense_pass(Moments m, const Sample& sample, const Matrix& shifts, bool per_class) {
  const Index d = sample.rows.width;
  Pass pass;
  Statistics& s = pass.statistics;
  s.counts = m.counts;
  auto offsets = m.sums.leftCols(d);
  s.means.resize(sample.classes, d);
  parallel_rows(sample.classes, d, [&](Span classes) {
    for (Index k = classes.begin; k < classes.end; ++k) {
      if (s.counts[k] > 0) offsets.row(k) /= s.counts[k];
      s.means.row(k) = shifts.row(k).head(d) + offsets.row(k);
    }
  });
  pass.finite = all_finite(s.means);
  pass.shifted_squares = Vector::Zero(d);

  const Index count = Index(m.products.size());
  Matrix shifted(count, d);
  s.scatters.resize(count);
  parallel_jobs(count, [&](Index k) {
    shifted.row(k) = m.products[k].diagonal().head(d).transpose();
    const Span own = per_class ? Span{k, k + 1} : Span{0, sample.classes};
    subtract_cross_product(m.products[k], offsets.middleRows(own.begin, own.size()),
                           &s.counts[own.begin]);
    s.scatters[k] = Scatter::of_matrix(mirrored(std::move(m.products[k]), d));
    m.products[k] = Matrix();
  });
  for (Index k = 0; k < count; ++k) {
    const Vector& squares = s.scatters[k].diagonal();
    for (Index j = 0; j < d; ++j) {
      if (shifted(k, j) <= pass.cancellation * squares[j]) continue;
      pass.cancellation = squares[j] > 0 ? shifted(k, j) / squares[j] : kInfinity;
    }
    pass.shifted_squares += shifted.row(k);
  }
  pass.finite = pass.finite && std::isfinite(pass.shifted_squares.sum());
  const double tiny = kLeastSingleSquare * std::max(s.counts.sum(), double(sample.rows.count));
  for (Index j = 0; j < d; ++j) {
    pass.underflows_single |= pass.shifted_squares[j] < tiny && !offsets.col(j).isZero(0);
  }
  return pass;
}

Statistics dense_statistics(const Sample& sample, const FirstRows& first_rows, bool per_class,
                            bool allow_single) {
  const Index d = sample.rows.width;
  require_square_memory(per_class ? 2 * double(sample.classes) + 4 : 5, d);
  Matrix shifts;
  if (!per_class && plan_integer_products(sample)) {
    Moments exact = integer_moments(sample, shifts);
    Pass pass = dense_pass(std::move(exact), sample, shifts, false);
    pass.statistics.arithmetic = Arithmetic::integer;
    if (pass.cancellation <= kMostCancellation) return std::move(pass.statistics);
    allow_single = false;
  }
  shifts = first_rows.read(sample.rows);
  if (allow_single && !per_class && plan_float32_products(sample)) {
    Pass pass = dense_pass(moments<float>(sample, shifts, false), sample, shifts, false);
    if (pass.finite && !pass.underflows_single &&
        accept_single(pass.statistics, pass.shifted_squares, sample)) {
      note_taken(Path::float32_products);
      return std::move(pass.statistics);
    }
  }
  Pass pass = dense_pass(moments<double>(sample, shifts, per_class), sample, shifts, per_class);
  if (!pass.finite) sample.rows.reject();
  if (pass.cancellation > kMostCancellation) {  // go again about the means
    shifts.leftCols(d) = pass.statistics.means;
    pass = dense_pass(moments<double>(sample, shifts, per_class), sample, shifts, per_class);
  }
  return std::move(pass.statistics);
}

// Every addition to a sum that holds a far row's square loses digits, so that square comes last.
Statistics with_far_rows_last(const Sample& sample, const Indices& far, bool per_class) {
  Indices others = other_numbers(far, sample.rows.count);
  Gathering options{per_class};
  options.derived = true;  // the far rows are known, so there is no second search
  return merged(accumulate(*Subsample(sample, std::move(others)), options),
                accumulate(*Subsample(sample, far), options), sample.rows.number(far[0]));
}

}  // namespace

Statistics accumulate(const Sample& sample, const Gathering& options) {
  const Index n = sample.rows.count;
  require(sample.rows.width > 0 && sample.classes > 0, "There are no features or no classes.");
  if (sample.weights && std::count(sample.weights, sample.weights + n, 0.0) > 0) {
    return accumulate(*Subsample::nonzero_weight(sample), options);
  }
  const FirstRows first_rows(sample);
  Statistics s =
      plan_sparse_statistics(sample.rows) ? sparse_statistics(sample, options.per_class)
      : plan_factored_statistics(sample.rows, first_rows.present)
          ? factored_statistics(sample, first_rows, options.per_class)
          : dense_statistics(sample, first_rows, options.per_class, options.allow_single);
  s.per_class = options.per_class;
  describe_rows(sample, s);
  const Indices far = options.derived ? Indices() : far_rows(s, sample);
  if (!far.empty()) return with_far_rows_last(sample, far, options.per_class);
  if (options.finds_copies) s.distinct = distinct_rows_of(sample, s);
  return s;
}

SharedShifts::SharedShifts(const Sample& all, bool per_class, bool finds_copies)
    : shifts_(FirstRows(all).read(all.rows)), per_class_(per_class), finds_copies_(finds_copies) {}

Moments SharedShifts::moments_of(const Sample& part) const {
  return moments<double>(part, shifts_, per_class_);
}

std::optional<Statistics> SharedShifts::statistics_of(Moments total, const Sample& rows) const {
  Gathering options{per_class_};
  options.finds_copies = finds_copies_;
  std::optional<Statistics> s =
      statistics_from_moments(std::move(total), shifts_, rows, options, kMostCancellation);
  if (s) note_taken(Path::shared_shifts);
  return s;
}

std::optional<Statistics> statistics_from_moments(Moments total, const Matrix& shifts,
                                                  const Sample& rows, const Gathering& options,
                                                  double most_cancellation) {
  if (!total.counts.all() || rows.rows.count - rows.classes < rows.rows.width) return std::nullopt;
  Pass pass = dense_pass(std::move(total), rows, shifts, options.per_class);
  if (!pass.finite || pass.cancellation > most_cancellation) return std::nullopt;
  Statistics& s = pass.statistics;
  s.per_class = options.per_class;
  describe_rows(rows, s);
  if (!far_rows(s, rows).empty()) return std::nullopt;
  if (options.finds_copies) s.distinct = distinct_rows_of(rows, s);
  return std::move(s);
}

// Weights are divided by their class's total, so that no square overflows.
void describe_rows(const Sample& sample, Statistics& s) {
  s.rows = double(sample.rows.count);
  s.from_float32 = sample.rows.float32_columns();
  s.is_fold = sample.is_fold;
  s.sizes = {s.counts, s.counts};
  if (!sample.weights) return;
  SampleSizeSums sums(s.classes());
  for (Index i = 0; i < sample.rows.count; ++i) {
    const double weight = sample.weights[i];
    sums.add(sample.label(i), weight / s.counts[sample.label(i)]);
    s.relative |= weight != std::floor(weight);
  }
  s.sizes = sums.sizes();
}

Statistics accumulate_present(const Sample& sample, const Gathering& options) {
  std::vector<Label> number(sample.classes, -1), present;
  Index found = 0;
  for (Index i = 0; i < sample.rows.count && found < sample.classes; ++i)
    found += std::exchange(number[sample.label(i)], 0) < 0;
  if (found == sample.classes) return accumulate(sample, options);
  for (Label k = 0; k < sample.classes; ++k) {
    if (number[k] < 0) continue;
    number[k] = Label(present.size());
    present.push_back(k);
  }
  std::vector<Label> labels(sample.rows.count);
  for (Index i = 0; i < sample.rows.count; ++i) labels[i] = number[sample.label(i)];
  return relabelled(accumulate({sample.rows, labels.data(), sample.weights, found}, options),
                    present, sample.classes);
}

}  // namespace fisherlda
