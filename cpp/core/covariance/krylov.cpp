#include "core/covariance/krylov.hpp"

#include "core/algebra/eigensolver.hpp"
#include "core/algebra/linalg.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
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

Matrix conjugate_gradients(const Covariance& c, const Vector& inverses, Matrix r) {
  Matrix x = zeros(r.rows(), r.cols()), p = uninitialized(r.rows(), r.cols());
  Vector lengths = sweep(
      r, [&](Index j, Index o, Index) { return set(p, o, inverses[j] * at(r, o)) * at(r, o); });
  const Vector enough = kTolerance * kTolerance * lengths;
  for (Index step = 0; !(lengths.array() <= enough.array()).all(); ++step) {
    require(step < kMostSteps && lengths.allFinite(),
            "The iterative solve for this sparse matrix did not converge. Raise shrinkage, or "
            "reduce the number of features, for example with TruncatedSVD.");
    checkpoint();
    Matrix q = c.scatter.times_columns(p);
    const Vector curvatures = sweep(q, [&](Index j, Index o, Index) {
      return set(q, o, at(q, o) + c.ridge[j] * at(p, o)) * at(p, o);
    });
    const Vector alphas =
        (lengths.array() > enough.array()).select(ratios(lengths, curvatures), 0.0);
    const Vector next = sweep(r, [&](Index j, Index o, Index k) {
      const V residual = set(r, o, at(r, o) - at(alphas, k) * at(q, o));
      return inverses[j] * residual * residual;
    });
    const Vector betas = (alphas.array() > 0).select(ratios(next, lengths), 0.0);
    sweep(r, [&](Index j, Index o, Index k) {
      set(x, o, at(x, o) + at(alphas, k) * at(p, o));
      return set(p, o, inverses[j] * at(r, o) + at(betas, k) * at(p, o));
    });
    lengths = next;
  }
  return x;
}

// The residuals of every shift are multiples, zeta, of those of the least (Jegerlehner, 1996).
template <class Times>
std::vector<Matrix> shifted_gradients(const Times& times, Matrix r, const Vector& shifts) {
  const Index count = shifts.size(), width = r.cols();
  const double least = shifts.minCoeff();
  require_memory(2.0 * double(count), r.rows(), width, "The shifted solves",
                 "Use fewer shrinkages.");
  std::vector<Matrix> x(count, Matrix::Zero(r.rows(), width)), directions(count, r);
  Matrix p = r, zeta = Matrix::Ones(count, width), before = zeta;
  Vector lengths = r.colwise().squaredNorm(), last_alphas = Vector::Ones(width),
         betas = Vector::Zero(width);
  const Vector enough = kTolerance * kTolerance * lengths;
  const auto open = [&](Index a) {
    return zeta.row(a).array().square() * lengths.array() > enough.array();
  };
  for (Index step = 0; step < kMostShiftedSteps && (lengths.array() > enough.array()).any();
       ++step) {
    checkpoint();
    Matrix q = times(p);
    const Vector curvatures = sweep(q, [&](Index, Index o, Index) {
      return set(q, o, at(q, o) + least * at(p, o)) * at(p, o);
    });
    const Vector alphas =
        (lengths.array() > enough.array()).select(ratios(lengths, curvatures), 0.0);
    const Vector next = sweep(r, [&](Index, Index o, Index k) {
      const V residual = set(r, o, at(r, o) - at(alphas, k) * at(q, o));
      return residual * residual;
    });
    const Vector next_betas = (alphas.array() > 0).select(ratios(next, lengths), 0.0);
    for (Index a = 0; a < count; ++a) {
      const Eigen::Array<bool, 1, Eigen::Dynamic> going = open(a) && alphas.array() > 0;
      if ((lengths.array() > enough.array() && open(a) && !going).any()) x[a].setConstant(kNaN);
      if (!going.any()) {
        zeta.row(a) = open(a).select(zeta.row(a), 0.0);
        continue;
      }
      const auto lag = alphas.array() * betas.array() / last_alphas.array() *
                       (1 - zeta.row(a).array() / before.row(a).array());
      const Vector fall =
          going.select((1 + (shifts[a] - least) * alphas.array() + lag).inverse(), 0.0);
      before.row(a) = zeta.row(a);
      const Vector z = zeta.row(a).cwiseProduct(fall);
      zeta.row(a) = z;
      const Vector own_alphas = alphas.cwiseProduct(fall),
                   own_betas = next_betas.cwiseProduct(fall.cwiseAbs2());
      sweep(r, [&](Index, Index o, Index k) {
        set(x[a], o, at(x[a], o) + at(own_alphas, k) * at(directions[a], o));
        return set(directions[a], o, at(z, k) * at(r, o) + at(own_betas, k) * at(directions[a], o));
      });
    }
    sweep(r, [&](Index, Index o, Index k) {
      return set(p, o, at(r, o) + at(next_betas, k) * at(p, o));
    });
    lengths = next;
    last_alphas = alphas;
    betas = next_betas;
  }
  for (Index a = 0; a < count; ++a) {
    if (open(a).any()) x[a].setConstant(kNaN);
  }
  return x;
}

}  // namespace

bool prefers_iteration(const Scatter& scatter, Index rows) {
  const double order = double(scatter.smaller_order());
  return scatter.is_sparse() &&
         order * order * order / 3 > double(kUsualSteps * padded(rows)) * scatter.product_cost();
}

Matrix solve_iteratively(const Covariance& c, const Vector& inverse_std, const Matrix& x) {
  const Vector inverses = inverse_std.cwiseAbs2();
  Matrix solved = uninitialized(x.rows(), x.cols());
  in_batches(x, [&](Matrix columns, Span rows) {
    solved.middleRows(rows.begin, rows.size()) =
        transposed(conjugate_gradients(c, inverses, std::move(columns)).leftCols(rows.size()));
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
    const std::vector<Matrix> found = shifted_gradients(times, std::move(columns), shifts);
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
