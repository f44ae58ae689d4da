// Checks the core without Python, for emulators and ThreadSanitizer, against plain Eigen algebra.
#include <Eigen/LU>
#include <atomic>
#include <cstdio>
#include <random>
#include <thread>

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"
#include "core/predict/predictor.hpp"
#include "core/train/train.hpp"

namespace {

using namespace fisherlda;
constexpr Index kClasses = 3;

std::atomic<int> failures{0};

void expect(bool condition, const char* what, Index d = 0) {
  if (!condition) std::printf("FAILED: %s at d = %td\n", what, d), ++failures;
}

struct Problem {
  Problem(Index n, Index d) : x(n, d), labels(n) {
    std::mt19937 random(7);
    std::normal_distribution<float> normal;
    for (Index i = 0; i < n; ++i) {
      labels[i] = Label(i % kClasses);
      for (Index j = 0; j < d; ++j) x(i, j) = normal(random) + float(j % kClasses == labels[i]) / 4;
    }
  }

  // Bayes's rule with equal priors, for covariances shrunk halfway.
  Matrix probabilities(bool quadratic) const {
    const Index n = x.rows(), d = x.cols();
    Matrix means = Matrix::Zero(kClasses, d), scores(n, kClasses);
    for (Index i = 0; i < n; ++i) means.row(labels[i]) += x.row(i) * kClasses / double(n);
    for (Index k = 0; k < kClasses; ++k) {
      Matrix e = x - means(labels, Eigen::placeholders::all);
      for (Index i = 0; i < n && quadratic; ++i)
        e.row(i) *= labels[i] == k ? std::sqrt(kClasses) : 0;
      Matrix c = e.transpose() * e / double(2 * n);
      c.diagonal().array() += c.diagonal().mean();
      const Eigen::PartialPivLU<Matrix> lu(c);
      const Matrix u = x.rowwise() - means.row(k);
      scores.col(k) = (u * lu.inverse()).cwiseProduct(u).rowwise().sum().array() +
                      lu.matrixLU().diagonal().array().abs().log().sum();
    }
    const Matrix odds = ((scores.colwise() - scores.rowwise().minCoeff()) / -2).array().exp();
    return odds.array().colwise() / odds.rowwise().sum().array();
  }

  Matrix x;
  std::vector<Label> labels;
};

Model fitted(const Sample& sample, bool quadratic) {
  const MemoryReuse reuse;
  Spec spec;
  if (quadratic) spec.kind = QuadraticSpec();
  spec.covariance.intensity = 0.5;
  return train(sample, spec).solution;
}

void check_model(Index n, Index d, bool quadratic) {
  const Problem p(n, d);
  const Matrix expected = p.probabilities(quadratic);
  const Eigen::MatrixXf columns = p.x.cast<float>();
  const DenseRows layouts[] = {DenseRows(p.x), {columns.data(), Scalar::f32, n, d, 4, 4 * n}};
  for (const DenseRows& rows : layouts) {
    const Predictor predictor(fitted({rows, p.labels.data(), nullptr, kClasses}, quadratic));
    Matrix found(n, kClasses);
    predictor.evaluate(rows, Output::probabilities, found.data());
    expect(((found - expected).array().abs() < 1e-9).all(), "probabilities", d);
    std::vector<char> labels(n);
    predictor.classify(rows, "\0\1\2", 1, labels.data());
    bool same = true;
    for (Index i = 0; i < n; ++i) same &= expected(i, labels[i]) == expected.row(i).maxCoeff();
    expect(same, "labels", d);
  }
}

void check_memory_reuse() {
  const MemoryReuse reuse;
  const double* const first = Matrix(300, 300).data();
  const std::vector<char> rival(300 * 300 * sizeof(double));
  expect(Matrix(300, 300).data() == first, "the reuse of memory");
}

void check_failing_loops() {
  for (int round = 0; round < 200; ++round) {
    try {
      parallel_for(50, [](Index i) { parallel_for(2, [=](Index) { require(i != 31, "31"); }); });
      expect(false, "a task's exception");
    } catch (const std::invalid_argument&) {
    }
  }
}

void check_all() {
  for (const bool quadratic : {false, true}) {
    check_model(30003, 1, quadratic);
    check_model(15003, 13, quadratic);
    check_model(1503, 53, quadratic);
    check_model(33, 101, quadratic);
    check_model(351, 331, quadratic);
  }
  check_memory_reuse();
  check_failing_loops();
}

}  // namespace

int main() {
  set_thread_count(3);
  std::thread rival(check_all);  // it competes for the pool
  check_all();
  rival.join();
  std::printf("%d failures\n", failures.load());
  return failures > 0;
}
