#include "core/decoding/permutations.hpp"

#include "core/algebra/eigensolver.hpp"
#include "core/covariance/covariance_model.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/plans.hpp"
#include "core/machine/simd.hpp"
#include "core/statistics/accumulate.hpp"

namespace fisherlda {
namespace {

// The formula subtracts, and a refit has a rank rule. Both are safe while a labelling leaves this
// share of the determinant, the rule has this much room, and the ridge is this share of the trace.
constexpr double kLeastDeterminant = 1e-3, kLeastHeadroom = 1e3, kLeastRidgeOfTrace = 1e-9;

// In standard deviations: a test row that is no farther from the training rows' span lies in it.
constexpr double kWithinSpan = 1e-2;

bool plan_shared_decomposition(const Spec& spec, Index n, Index d, Index classes) {
  const CovarianceRule& rule = spec.covariance;
  return spec.uses_only(option::kPlainLinear) && n > classes &&
         !rule.tunes_pooled(double(n - classes), d) && (rule.ridged() || n - classes >= d) &&
         chosen(Path::shared_decomposition);
}

// These two give the size and the sum of x's rows for each class but the first, and each labelling.
// A class's columns follow those of the one before. Among few classes a product is the quicker.
constexpr Index kMostForProduct = 4;

void sums_by_product(const Matrix& x, const Matrix& labels, Vector& sizes, Matrix& sums) {
  using namespace simd;
  Matrix members(labels.rows(), sizes.size());
  for (Index c = 0; c < members.cols(); c += kW) {
    const Index column = c % labels.cols();
    const double k = double(1 + c / labels.cols());
    Vec<double> size{};
    for (Index i = 0; i < labels.rows(); ++i) {
      const auto is_member =
          load(&labels.coeffRef(i, column)) == k ? broadcast(1.0) : Vec<double>{};
      store(&members(i, c), is_member);
      size += is_member;
    }
    store(&sizes[c], size);
  }
  add_product_tn(sums, x, members);
}

void sums_by_adding(const Matrix& x, const Matrix& labels, Vector& sizes, Matrix& sums) {
  using namespace simd;
  const Index classes = 1 + sizes.size() / labels.cols(), d = x.cols(), width = padded(d + 1);
  Matrix rows = Matrix::Ones(x.rows(), width), own(kW * classes, width);  // the ones count
  rows.leftCols(d) = x;
  for (Index column = 0; column < labels.cols(); column += kW) {
    own.setZero();
    for (Index i = 0; i < rows.rows(); ++i) {
      double* totals[kW];
      for (Index p = 0; p < kW; ++p)
        totals[p] = &own(p * classes + Index(labels(i, column + p)), 0);
      const double* const row = &rows(i, 0);
      for (Index j = 0; j < width; j += kW) {
        const Vec<double> part = load(row + j);
        FISHERLDA_UNROLL
        for (double* const total : totals) store(total + j, load(total + j) + part);
      }
    }
    for (Index c = 0; c < kW * classes; ++c) {
      if (c % classes == 0) continue;
      const Index place = (c % classes - 1) * labels.cols() + column + c / classes;
      sizes[place] = own(c, d);
      sums.col(place) = own.row(c).head(d).transpose();
    }
  }
}

}  // namespace

std::optional<PermutationSolver> PermutationSolver::of(const Rows& train, const Matrix& test,
                                                       const Spec& spec, Index classes) {
  const CovarianceRule& rule = spec.covariance;
  const Index n = train.count, d = train.width;
  if (!plan_shared_decomposition(spec, n, d, classes)) return std::nullopt;
  Gathering options;
  options.finds_copies = rule.may_tune();
  const Statistics all = accumulate({train}, options);
  if (rule.may_tune() && all.distinct.has_copies()) return std::nullopt;  // copies make it tune
  const Scatter& total = all.scatters[0];
  const Vector inverse_std = column_inverse_std(total.diagonal() / double(n), all),
               varies = inverse_std.cwiseSign();
  if (!inverse_std.any()) return std::nullopt;
  PermutationSolver r;
  r.spec_ = &spec;
  r.classes_ = classes;
  r.features_ = d;
  r.train_ = (train.copy({0, n}).rowwise() - all.means.row(0)) * varies.asDiagonal();
  r.test_ = (test.rowwise() - all.means.row(0)) * varies.asDiagonal();
  if (!rule.ridged()) {
    const CovarianceModel c(all, Covariance(total.scaled(1 / double(n))), rule.tol);
    if (c.headroom() < kLeastHeadroom) return std::nullopt;
    if (c.rank() < d &&
        ((r.test_ - c.covariance().scatter.times(c.solve(r.test_))) * inverse_std.asDiagonal())
                .cwiseAbs()
                .maxCoeff() > kWithinSpan)
      return std::nullopt;
    r.train_ = c.whiten(r.train_);
    r.test_ = c.whiten(r.test_);
    r.values_ = Vector::Constant(c.rank(), double(n));
    return r;
  }
  // Wide rows take the basis of their own span, where the class means lie.
  const Spectrum axes = principal_axes(r.train_, rounding_variance(n));
  r.values_ = axes.values;
  r.train_ = product_nt(r.train_, axes.vectors);
  r.test_ = product_nt(r.test_, axes.vectors);
  return r;
}

using simd::cell;
using simd::set_cell;

// The models of one vector of labellings, a lane each.
struct PermutationSolver::Solutions {
  using V = simd::Vec<double>;

  explicit Solutions(const PermutationSolver& of)
      : solver(of),
        classes(of.classes_),
        rank(of.values_.size()),
        means(classes, rank * simd::kW),
        weights(means.rows(), means.cols()),
        system(classes, classes * simd::kW),
        counts(classes, simd::kW) {}

  V dot(Index i, const Matrix& left, Index k) const {
    V sum{};
    for (Index j = 0; j < rank; ++j) sum += cell(left, i, j) * cell(means, k, j);
    return sum;
  }

  // From the counts and sums of all but the first class, whose columns are `step` apart. The rows
  // are centred, so the first has what the others leave.
  void take_means(const Vector& sizes, const Matrix& sums, Index column, Index step) {
    V left = simd::broadcast(double(solver.train_.rows()));
    means.row(0).setZero();
    for (Index k = 1; k < classes; ++k) {
      const V size = simd::load(&sizes.coeffRef((k - 1) * step + column)), inverse = 1 / size;
      set_cell(counts, k, 0, size);
      left -= size;
      for (Index j = 0; j < rank; ++j) {
        const V sum = simd::load(&sums.coeffRef(j, (k - 1) * step + column));
        set_cell(means, k, j, sum * inverse);
        set_cell(means, 0, j, cell(means, 0, j) - sum);
      }
    }
    set_cell(counts, 0, 0, left);
    for (Index j = 0; j < rank; ++j) set_cell(means, 0, j, cell(means, 0, j) * (1 / left));
  }

  // Returns ones in the lanes that it has solved. An empty class gives NaN, and so a zero.
  V solve() {
    const CovarianceRule& rule = solver.spec_->covariance;
    const double n = double(solver.train_.rows()), total = solver.values_.sum();
    const double scale = (1 - rule.ridge) / rule.divisor(n, n, classes);
    V trace = simd::broadcast(total), solved = simd::broadcast(1.0);
    for (Index k = 0; k < classes; ++k) trace -= cell(counts, k) * dot(k, means, k);
    const double keep = scale * (1 - rule.intensity);
    const V shift = scale * rule.intensity / double(solver.features_) * trace + rule.ridge;
    if (rule.ridged()) solved = shift > kLeastRidgeOfTrace * scale * total ? solved : V{};
    for (Index j = 0; j < rank; ++j) {
      const V inverse = 1 / (keep * solver.values_[j] + shift);
      for (Index k = 0; k < classes; ++k) set_cell(weights, k, j, cell(means, k, j) * inverse);
    }
    for (Index i = 0; i < classes; ++i) {
      for (Index k = 0; k <= i; ++k) {
        const V form = keep * dot(i, weights, k);
        set_cell(system, k, i, -form * cell(counts, i));
        set_cell(system, i, k, double(i == k) - form * cell(counts, k));
      }
    }
    // Gauss and Jordan's elimination needs no pivoting: the system is similar to a definite one.
    V determinant = simd::broadcast(1.0);
    for (Index k = 0; k < classes; ++k) {
      determinant *= cell(system, k, k);
      solved = determinant > kLeastDeterminant ? solved : V{};
      const V inverse = 1 / cell(system, k, k);
      for (Index j = 0; j < rank; ++j) set_cell(weights, k, j, cell(weights, k, j) * inverse);
      for (Index j = k; j < classes; ++j) set_cell(system, k, j, cell(system, k, j) * inverse);
      for (Index i = 0; i < classes; ++i) {
        if (i == k) continue;
        const V factor = cell(system, i, k);
        for (Index j = 0; j < rank; ++j)
          set_cell(weights, i, j, cell(weights, i, j) - factor * cell(weights, k, j));
        for (Index j = k; j < classes; ++j)
          set_cell(system, i, j, cell(system, i, j) - factor * cell(system, k, j));
      }
    }
    return solved;
  }

  V bias(Index k) const {
    const Vector& priors = solver.spec_->decision.priors;
    const V prior = priors.size() > 0 ? simd::broadcast(priors[k])
                                      : cell(counts, k) / double(solver.train_.rows());
    return simd::log(prior) - 0.5 * dot(k, weights, k);
  }

  const PermutationSolver& solver;
  const Index classes, rank;
  Matrix means, weights, system, counts;  // each cell is a vector
};

Matrix PermutationSolver::scores(const Matrix& labels, Index count, Indices& unsolved) const {
  using namespace simd;
  using V = Vec<double>;
  const Index lanes = labels.cols(), planes = classes_ == 2 ? 1 : classes_, rank = values_.size();
  Vector sizes((classes_ - 1) * lanes);
  Matrix sums = Matrix::Zero(rank, sizes.size());
  (classes_ <= kMostForProduct ? sums_by_product : sums_by_adding)(train_, labels, sizes, sums);

  Matrix weights(rank, planes * lanes);
  Vector constants(planes * lanes);
  Solutions s(*this);
  for (Index column = 0; column < lanes; column += kW) {
    s.take_means(sizes, sums, column, lanes);
    const V solved = s.solve();
    for (Index p = column; p < std::min(column + kW, count); ++p)
      solved[p - column] > 0 ? note_taken(Path::shared_decomposition) : unsolved.push_back(p);
    for (Index k = 0; k < planes; ++k) {
      const auto decision = [&](const auto& of_class) {
        const V own = classes_ == 2 ? of_class(1) - of_class(0) : of_class(k);
        return solved > 0 ? own : V{};
      };
      store(&constants[k * lanes + column], decision([&](Index c) { return s.bias(c); }));
      for (Index j = 0; j < rank; ++j) {
        store(&weights(j, k * lanes + column),
              decision([&](Index c) { return cell(s.weights, c, j); }));
      }
    }
  }
  Matrix scores(planes * test_.rows(), lanes);
  for (Index k = 0; k < planes; ++k) {
    scores.middleRows(k * test_.rows(), test_.rows()) =
        product(test_, weights.middleCols(k * lanes, lanes)).rowwise() +
        constants.segment(k * lanes, lanes);
  }
  return scores;
}

}  // namespace fisherlda
