#include "core/covariance/krylov.hpp"

#include "core/algebra/eigensolver.hpp"
#include "core/algebra/linalg.hpp"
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
constexpr Index kMostSteps = 10000, kMostShiftedSteps = 1500, kUsualSteps = 60, kLanczosSteps = 64;

// Calls visit(row, offset of a vector in the matrices, column) everywhere, and returns the sum of
// its results for each column.
template <class Visit>
Vector sweep(const Matrix& like, const Visit& visit) {
  const Index step = 2048, width = like.cols();
  Matrix parts = Matrix::Zero(ceil_div(like.rows(), step), width);
  parallel_for(parts.rows(), [&](Index p) {
    const Span rows = piece(p, step, like.rows());
    Vector sums = Vector::Zero(width);
    for (Index j = rows.begin; j < rows.end; ++j) {
      for (Index k = 0; k < width; k += kW)
        store(&sums[k], load(&sums[k]) + visit(j, j * width + k, k));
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
struct ConjugateGradients {
  ConjugateGradients(Matrix b, const Vector& ridge, const Vector& preconditioner)
      : r(std::move(b)), p(uninitialized(r.rows(), r.cols())), ridge(ridge), m(preconditioner) {
    lengths =
        sweep(r, [&](Index j, Index o, Index) { return set(p, o, m[j] * at(r, o)) * at(r, o); });
    enough = kTolerance * kTolerance * lengths;
  }

  bool converged() const { return (lengths.array() <= enough.array()).all(); }

  // Given q = S p, finds the steps and moves the residuals. A column that has converged stays.
  void advance(Matrix q) {
    checkpoint();
    const Vector curvatures = sweep(q, [&](Index j, Index o, Index) {
      return set(q, o, at(q, o) + ridge[j] * at(p, o)) * at(p, o);
    });
    alphas = (lengths.array() > enough.array()).select(ratios(lengths, curvatures), 0.0);
    next_lengths = sweep(r, [&](Index j, Index o, Index k) {
      const V residual = set(r, o, at(r, o) - at(alphas, k) * at(q, o));
      return m[j] * residual * residual;
    });
    betas = (alphas.array() > 0).select(ratios(next_lengths, lengths), 0.0);
  }

  // Takes the next directions, having added the step along the last ones to `x` if there is one.
  void turn(Matrix* x) {
    sweep(r, [&](Index j, Index o, Index k) {
      if (x) set(*x, o, at(*x, o) + at(alphas, k) * at(p, o));
      return set(p, o, m[j] * at(r, o) + at(betas, k) * at(p, o));
    });
    lengths = next_lengths;
  }

  Matrix r, p;
  const Vector &ridge, &m;
  Vector lengths, next_lengths, enough, alphas, betas;
};

Matrix solve_columns(const Covariance& c, const Vector& preconditioner, Matrix b) {
  Matrix x = zeros(b.rows(), b.cols());
  ConjugateGradients cg(std::move(b), c.ridge, preconditioner);
  for (Index step = 0; !cg.converged(); ++step) {
    require(step < kMostSteps && cg.lengths.allFinite(),
            "The iterative solve for this sparse matrix did not converge. Raise shrinkage, or "
            "reduce the number of features, for example with TruncatedSVD.");
    cg.advance(c.scatter.times_columns(cg.p));
    cg.turn(&x);
  }
  return x;
}

// The residuals of every shift are multiples, zeta, of those of the least (Jegerlehner, 1996). So
// one recurrence, and one product to a step, serve them all.
template <class Times>
std::vector<Matrix> solve_shifted_columns(const Times& times, Matrix b, const Vector& shifts) {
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
    cg.advance(times(cg.p));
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

}  // namespace

bool plan_iteration(const Scatter& scatter, Index rows) {
  const double order = double(scatter.smaller_order());
  return scatter.is_sparse() &&
         chosen(Path::iteration, order * order * order / 3 >
                                     double(kUsualSteps * padded(rows)) * scatter.product_cost());
}

Matrix solve_iteratively(const Covariance& c, const Vector& inverse_std, const Matrix& x) {
  note_taken(Path::iteration);
  const Vector inverses = inverse_std.cwiseAbs2();
  Matrix solved = uninitialized(x.rows(), x.cols());
  in_batches(x, [&](Matrix columns, Span rows) {
    solved.middleRows(rows.begin, rows.size()) =
        transposed(solve_columns(c, inverses, std::move(columns)).leftCols(rows.size()));
  });
  return solved;
}

// Wide rows are solved in their own space, where small shifts do no harm, by Woodbury's identity.
Matrix solve_shifts_iteratively(const Scatter& scatter, const Matrix& x, const Vector& shifts) {
  const std::optional<Factor> z = scatter.factor();
  const auto times = [&](const Matrix& p) -> Matrix {
    if (!z) return scatter.times_columns(p);
    if (z->span.size() > 0) return transposed(z->reduce(z->expand(transposed(p))));
    return z->sparse->times(z->sparse->transposed_times(p)) * (z->sparse_root * z->sparse_root);
  };
  Matrix solved = uninitialized(shifts.size() * x.rows(), x.cols());
  in_batches(z ? z->reduce(x) : x, [&](Matrix columns, Span rows) {
    const std::vector<Matrix> found = solve_shifted_columns(times, std::move(columns), shifts);
    for (Index a = 0; a < shifts.size(); ++a) {
      Matrix own = transposed(found[a].leftCols(rows.size()));
      if (z) own = (x.middleRows(rows.begin, rows.size()) - z->expand(std::move(own))) / shifts[a];
      solved.middleRows(a * x.rows() + rows.begin, rows.size()) = own;
    }
  });
  return solved;
}

Quadrature quadrature(const Scatter& scatter, const Vector& inverse_std, const Matrix& x) {
  // A vector that has shrunk to this share of the last has found an invariant subspace.
  constexpr double kExhausted = 1e-10;
  Quadrature rule{Matrix(x.rows(), kLanczosSteps), Matrix(x.rows(), kLanczosSteps)};
  in_batches(x, [&](Matrix w, Span rows) {
    Matrix v = zeros(w.rows(), w.cols()), scaled = v, alphas(kLanczosSteps, w.cols()),
           betas = alphas;
    Vector beta = w.colwise().norm();
    for (Index step = 0; step < kLanczosSteps; ++step) {
      checkpoint();
      betas.row(step) = beta;
      const Vector inverse = ratios(Vector::Ones(beta.size()), beta);
      sweep(w, [&](Index j, Index o, Index k) {
        const V next = at(w, o) * at(inverse, k);
        set(w, o, -at(beta, k) * at(v, o));
        return set(scaled, o, inverse_std[j] * set(v, o, next));
      });
      const Matrix q = scatter.times_columns(scaled);
      const Vector alpha = alphas.row(step) = sweep(w, [&](Index j, Index o, Index) {
        return set(w, o, at(w, o) + inverse_std[j] * at(q, o)) * at(v, o);
      });
      beta = sweep(w, [&](Index, Index o, Index k) {
               const V rest = set(w, o, at(w, o) - at(alpha, k) * at(v, o));
               return rest * rest;
             }).cwiseSqrt();
      beta = (beta.array() > kExhausted * std::max(alphas.topRows(step + 1).maxCoeff(), 1.0))
                 .select(beta, 0.0);
    }
    for (Index i = 0; i < rows.size(); ++i) {
      Matrix t = Matrix::Zero(kLanczosSteps, kLanczosSteps);
      t.diagonal() = alphas.col(i);
      t.diagonal(1) = t.diagonal(-1) = betas.col(i).tail(kLanczosSteps - 1);
      const Spectrum spectrum = eigenpairs(t);
      rule.nodes.row(rows.begin + i) = spectrum.values.cwiseMax(0.0);
      rule.weights.row(rows.begin + i) =
          (betas(0, i) * spectrum.vectors.col(0)).cwiseAbs2().transpose();
    }
  });
  return rule;
}

}  // namespace fisherlda
