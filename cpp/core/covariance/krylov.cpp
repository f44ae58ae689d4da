#include "core/covariance/krylov.hpp"

#include "core/algebra/linalg.hpp"
#include "core/algebra/tridiagonal.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/machine/plans.hpp"
#include "core/machine/simd.hpp"

namespace fisherlda {
namespace {

using namespace simd;
using V = Vec<double>;

// Of the residual to the right-hand side. It leaves probabilities well within 1e-6.
constexpr double kTolerance = 1e-10;
constexpr Index kMostSteps = 10000, kMostShiftedSteps = 1500, kUsualSteps = 60;

// One pass over matrices of the shape of `like`, a vector at a time. Calls visit(j, o, k) for the
// vector in row j that starts at column k, and so lies o numbers into each matrix. Returns the sum
// of the results down each column.
template <class Visit>
Vector sweep(const Matrix& like, const Visit& visit) {
  constexpr Index kRun = 8;  // rows whose results are added in a register
  const Index width = like.cols(), step = std::clamp<Index>(like.rows() / 64, 512, 2048);
  Matrix parts = Matrix::Zero(ceil_div(like.rows(), step), width);
  parallel_for(parts.rows(), [&](Index p) {
    const Span rows = piece(p, step, like.rows());
    Vector sums = Vector::Zero(width);
    for (Index first = rows.begin; first < rows.end; first += kRun) {
      for (Index k = 0; k < width; k += kW) {
        V sum = load(&sums[k]);
        for (Index j = first; j < std::min(first + kRun, rows.end); ++j)
          sum += visit(j, j * width + k, k);
        store(&sums[k], sum);
      }
    }
    parts.row(p) = sums;
  });
  return parts.colwise().sum();
}

V at(const Matrix& m, Index offset) { return load(m.data() + offset); }
V at(const Vector& v, Index k) { return load(v.data() + k); }
V set(Matrix& m, Index offset, V value) {
  store(m.data() + offset, value);
  return value;
}

Vector dots_of_columns(const Matrix& a, const Matrix& b) {
  return sweep(a, [&](Index, Index o, Index) { return at(a, o) * at(b, o); });
}

Vector lengths_of(const Matrix& x) { return dots_of_columns(x, x).cwiseSqrt(); }

Vector ratios(const Vector& a, const Vector& b) {
  return (b.array() > 0).select(a.cwiseQuotient(b), 0.0);
}

// Calls solve(columns, rows of x) for a few rows of x at a time.
template <class Solve>
void in_batches(const Matrix& x, const Solve& solve) {
  for (Index b = 0; b * kSolvedAtOnce < x.rows(); ++b) {
    const Span rows = piece(b, kSolvedAtOnce, x.rows());
    solve(transposed(x.middleRows(rows.begin, rows.size()), padded(rows.size())), rows);
  }
}

// Conjugate gradients for (S + diag(ridge)) x = b, with a recurrence for each column of b. It keeps
// the residuals and the directions; the caller adds up the solutions.
// Without a `preconditioner` it uses diag(m). Either way, the squared length of a residual r is
// taken as r' diag(m) r.
struct ConjugateGradients {
  ConjugateGradients(Matrix b, const Vector& ridge, const Vector& m,
                     LinearMap preconditioner = nullptr)
      : r(std::move(b)),
        p(zeros(r.rows(), r.cols())),
        ridge(ridge),
        m(m),
        preconditioner(std::move(preconditioner)) {
    precondition(sweep(r, [&](Index j, Index o, Index) { return m[j] * at(r, o) * at(r, o); }));
    enough = kTolerance * kTolerance * next_lengths;
    betas = Vector::Zero(r.cols());
    turn(nullptr);
  }

  bool converged() const { return (lengths.array() <= enough.array()).all(); }

  // Finds the steps and moves the residuals. A column that has converged stays.
  void advance(const LinearMap& map) {
    checkpoint();
    map(p, q);
    const Vector curvatures = sweep(q, [&](Index j, Index o, Index) {
      return set(q, o, at(q, o) + ridge[j] * at(p, o)) * at(p, o);
    });
    const Vector before = slopes;
    alphas = (lengths.array() > enough.array()).select(ratios(slopes, curvatures), 0.0);
    precondition(sweep(r, [&](Index j, Index o, Index k) {
      const V residual = set(r, o, at(r, o) - at(alphas, k) * at(q, o));
      return m[j] * residual * residual;
    }));
    betas = (alphas.array() > 0).select(ratios(slopes, before), 0.0);
  }

  // Takes the next directions, having added the step along the last ones to `x` if there is one.
  void turn(Matrix* x) {
    const bool is_diagonal = !preconditioner;
    sweep(r, [&](Index j, Index o, Index k) {
      if (x) set(*x, o, at(*x, o) + at(alphas, k) * at(p, o));
      return set(p, o, (is_diagonal ? m[j] * at(r, o) : at(q, o)) + at(betas, k) * at(p, o));
    });
    lengths = next_lengths;
  }

  // Given the new residuals' squared lengths. `preconditioner` leaves its result in q.
  void precondition(const Vector& squares) {
    next_lengths = slopes = squares;
    if (!preconditioner) return;
    preconditioner(r, q);
    slopes = dots_of_columns(r, q);
  }

  Matrix r, p, q;  // the residuals, the directions, and (S + diag(ridge)) p
  const Vector &ridge, &m;
  const LinearMap preconditioner;
  // For each column: the residual's squared length, before and after a step; r'z for the
  // preconditioned residual z; the squared length at which it has converged; and the textbook's two
  // coefficients.
  Vector lengths, next_lengths, slopes, enough, alphas, betas;
};

Matrix solve_columns(const LinearMap& map, ConjugateGradients cg) {
  Matrix x = zeros(cg.r.rows(), cg.r.cols());
  for (Index step = 0; !cg.converged(); ++step) {
    require(step < kMostSteps && cg.lengths.allFinite(),
            "The iterative solve for this sparse matrix did not converge. Raise shrinkage, or "
            "reduce the number of features, for example with TruncatedSVD.");
    cg.advance(map);
    cg.turn(&x);
  }
  return x;
}

// The residuals of every shift are multiples, zeta, of those of the least (Jegerlehner, 1996). So
// one recurrence, and one product to a step, serve them all.
std::vector<Matrix> solve_shifted_columns(const LinearMap& map, Matrix b, const Vector& shifts) {
  const Index count = shifts.size(), width = b.cols();
  const double least = shifts.minCoeff();
  require_memory(2.0 * double(count), b.rows(), width, "The shifted solves",
                 "Use fewer shrinkages.");
  std::vector<Matrix> x(count, Matrix::Zero(b.rows(), width)), directions(count, b);
  const Vector ridge = Vector::Constant(b.rows(), least), ones = Vector::Ones(b.rows());
  ConjugateGradients cg(std::move(b), ridge, ones);
  Matrix zeta = Matrix::Ones(count, width), before = zeta;
  Vector last_alphas = Vector::Ones(width), last_betas = Vector::Zero(width);
  const auto open = [&](Index a) {
    return zeta.row(a).array().square() * cg.lengths.array() > cg.enough.array();
  };
  for (Index step = 0; step < kMostShiftedSteps && !cg.converged() && !cg.lengths.hasNaN();
       ++step) {
    cg.advance(map);
    const Vector& alphas = cg.alphas;
    for (Index a = 0; a < count; ++a) {
      const Eigen::Array<bool, 1, Eigen::Dynamic> going = open(a) && alphas.array() > 0;
      if ((cg.lengths.array() > cg.enough.array() && open(a) && !going).any())
        x[a].setConstant(kNaN);
      if (!going.any()) {
        zeta.row(a) = open(a).select(zeta.row(a), 0.0);
        continue;
      }
      const auto lag = alphas.array() * last_betas.array() / last_alphas.array() *
                       (1 - zeta.row(a).array() / before.row(a).array());
      const Vector fall =
          going.select((1 + (shifts[a] - least) * alphas.array() + lag).inverse(), 0.0);
      before.row(a) = zeta.row(a);
      const Vector z = zeta.row(a).cwiseProduct(fall);
      zeta.row(a) = z;
      const Vector own_alphas = alphas.cwiseProduct(fall),
                   own_betas = cg.betas.cwiseProduct(fall.cwiseAbs2());
      sweep(cg.r, [&](Index, Index o, Index k) {
        set(x[a], o, at(x[a], o) + at(own_alphas, k) * at(directions[a], o));
        return set(directions[a], o,
                   at(z, k) * at(cg.r, o) + at(own_betas, k) * at(directions[a], o));
      });
    }
    cg.turn(nullptr);
    last_alphas = alphas;
    last_betas = cg.betas;
  }
  for (Index a = 0; a < count; ++a) {
    if (open(a).any() || cg.lengths.hasNaN()) x[a].setConstant(kNaN);
  }
  return x;
}

LinearMap column_map(const Scatter& scatter) {
  return [&scatter](const Matrix& x, Matrix& out) { out = scatter.times_columns(x); };
}

// The largest variance in units of the ridge, which is near the condition of a wide factor's solve.
// Nothing if that solve is not the one to take: its last step cancels as many digits as this has.
std::optional<double> wide_condition(const Covariance& c, const Vector& inverse_std) {
  constexpr double kMostCondition = 1e5;
  if (2 * c.scatter.smaller_order() > (c.scatter.diagonal().array() > 0).count())
    return std::nullopt;
  const double largest =
      (inverse_std.array() > 0).select(c.scatter.diagonal().cwiseQuotient(c.ridge), 0.0).maxCoeff();
  return largest < kMostCondition ? std::optional(largest) : std::nullopt;
}

// In units of the ridge, inv(I + Z'Z) = I - Z' inv(I + Z Z') Z. The error of a solution, in the
// norm of C, is then at most the residual among the rows. That is judged against x, since Z x may
// be nothing but rounding, which no step can reduce.
Matrix solve_among_rows(const Covariance& c, const Vector& inverse_std, const Matrix& x) {
  const Factor z = *c.scatter.factor();
  const Vector inverses = (inverse_std.array() > 0).select(c.ridge.cwiseInverse(), 0.0);
  const Vector ones = Vector::Ones(z.rows());
  const LinearMap map = z.row_map(inverses.cwiseSqrt());
  const LinearMap preconditioner =
      z.span.size() > 0 ? nullptr
                        : z.sparse->preconditioner(inverses * (z.sparse_root * z.sparse_root));
  Matrix solved = scale_columns(copied(x), inverses), y = z.reduce(solved);
  in_batches(y, [&](Matrix columns, Span rows) {
    ConjugateGradients cg(std::move(columns), ones, ones, preconditioner);
    parallel_for(rows.size(), [&](Index i) {
      const double length = solved.row(rows.begin + i).dot(x.row(rows.begin + i));
      cg.enough[i] = kTolerance * kTolerance * length;
    });
    y.middleRows(rows.begin, rows.size()) =
        transposed(solve_columns(map, std::move(cg)).leftCols(rows.size()));
  });
  const Matrix spanned = z.expand(std::move(y));
  parallel_rows(x.rows(), x.cols(), [&](Span rows) {
    for (Index i = rows.begin; i < rows.end; ++i)
      solved.row(i) -= spanned.row(i).cwiseProduct(inverses);
  });
  return solved;
}

}  // namespace

// A step among the rows has no work for each feature, and skips the columns of one cell.
bool plan_iteration(const Covariance& c, const Vector& inverse_std, Index rows) {
  const Scatter& scatter = c.scatter;
  if (!scatter.is_sparse()) return false;
  const double order = double(scatter.smaller_order());
  const std::optional<double> condition = wide_condition(c, inverse_std);
  const double cost =
      condition ? (5 + std::sqrt(*condition)) * (scatter.product_cost() + 100 * order)
                : kUsualSteps * (scatter.product_cost() + 100 * double(scatter.features()));
  return chosen(Path::iteration, order * order * order / 3 > double(padded(rows)) * cost);
}

Matrix solve_iteratively(const Covariance& c, const Vector& inverse_std, const Matrix& x) {
  note_taken(Path::iteration);
  if (wide_condition(c, inverse_std)) return solve_among_rows(c, inverse_std, x);
  const Vector inverses = inverse_std.cwiseAbs2();
  Matrix solved = uninitialized(x.rows(), x.cols());
  in_batches(x, [&](Matrix columns, Span rows) {
    const Matrix found =
        solve_columns(column_map(c.scatter), {std::move(columns), c.ridge, inverses});
    solved.middleRows(rows.begin, rows.size()) = transposed(found.leftCols(rows.size()));
  });
  return solved;
}

// Wide rows are solved in their own space, where small shifts do no harm, by Woodbury's identity.
Matrix solve_shifts_iteratively(const Scatter& scatter, const Matrix& x, const Vector& shifts) {
  const std::optional<Factor> z = scatter.factor();
  const LinearMap map = z ? z->row_map(Vector::Ones(x.cols())) : column_map(scatter);
  Matrix solved = uninitialized(shifts.size() * x.rows(), x.cols());
  in_batches(z ? z->reduce(x) : x, [&](Matrix columns, Span rows) {
    const std::vector<Matrix> found = solve_shifted_columns(map, std::move(columns), shifts);
    for (Index a = 0; a < shifts.size(); ++a) {
      Matrix own = transposed(found[a].leftCols(rows.size()));
      if (z) own = (x.middleRows(rows.begin, rows.size()) - z->expand(std::move(own))) / shifts[a];
      solved.middleRows(a * x.rows() + rows.begin, rows.size()) = own;
    }
  });
  return solved;
}

Lanczos::Lanczos(LinearMap map, Matrix x)
    : map_(std::move(map)), v_(zeros(x.rows(), x.cols())), w_(std::move(x)) {
  betas_.push_back(lengths_of(w_));
}

void Lanczos::advance() {
  // A vector that has shrunk to this share of the last has found an invariant subspace.
  constexpr double kExhausted = 1e-10;
  constexpr Index kLongestKept = 8192;
  checkpoint();
  const Vector beta = betas_.back(), inverse = ratios(Vector::Ones(beta.size()), beta);
  sweep(w_, [&](Index, Index o, Index k) {
    const V next = at(w_, o) * at(inverse, k);
    set(w_, o, -at(beta, k) * at(v_, o));
    return set(v_, o, next);
  });
  map_(v_, product_);
  const Vector& alpha = alphas_.emplace_back(sweep(w_, [&](Index, Index o, Index) {
    return set(w_, o, at(w_, o) + at(product_, o)) * at(v_, o);
  }));
  Vector rest = sweep(w_, [&](Index, Index o, Index k) {
                  const V left = set(w_, o, at(w_, o) - at(alpha, k) * at(v_, o));
                  return left * left;
                }).cwiseSqrt();
  if (v_.rows() <= kLongestKept && keep_orthogonal(rest)) rest = lengths_of(w_);
  largest_ = std::max(largest_, alpha.maxCoeff());
  betas_.push_back((rest.array() > kExhausted * largest_).select(rest, 0.0));
}

// Orthogonality is lost along eigenvectors that have converged, and the first vector has a part of
// each. So it shows when the last two must be cleaned.
bool Lanczos::keep_orthogonal(const Vector& lengths) {
  constexpr double kMostOverlap = 1e-10;
  const bool is_lost =
      !earlier_.empty() &&
      (dots_of_columns(earlier_[0], w_).array().abs() > kMostOverlap * lengths.array()).any();
  for (std::size_t e = 0; is_lost && e < earlier_.size(); ++e) {
    const Matrix& q = earlier_[e];
    const Vector in_v = dots_of_columns(q, v_), in_w = dots_of_columns(q, w_);
    sweep(q, [&](Index, Index o, Index k) {
      set(v_, o, at(v_, o) - at(in_v, k) * at(q, o));
      return set(w_, o, at(w_, o) - at(in_w, k) * at(q, o));
    });
  }
  earlier_.push_back(v_);
  return is_lost;
}

Lanczos::Rule Lanczos::rule(Index column) const {
  const Index steps = Index(alphas_.size());
  Vector diagonal(steps), off_diagonal(steps - 1);
  for (Index step = 0; step < steps; ++step) {
    diagonal[step] = alphas_[step][column];
    if (step > 0) off_diagonal[step - 1] = betas_[step][column];
  }
  Tridiagonal t(std::move(diagonal), std::move(off_diagonal), Matrix::Identity(steps, 1));
  t.diagonalise();
  return {t.diagonal.cwiseMax(0.0), (betas_[0][column] * t.basis).cwiseAbs2().transpose()};
}

}  // namespace fisherlda
