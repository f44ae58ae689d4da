#include "core/train/train.hpp"

#include <Eigen/LU>

#include "check.hpp"
#include "core/machine/memory.hpp"
#include "core/model/fields.hpp"
#include "core/predict/predictor.hpp"
#include "core/selection/leave_one_out.hpp"

namespace fisherlda::checks {

// Bayes's rule with equal priors, for covariances shrunk halfway.
Matrix bayes_probabilities(const Problem& p, bool quadratic) {
  const Index n = p.x.rows();
  Matrix scores(n, p.kClasses);
  for (Index k = 0; k < p.kClasses; ++k) {
    Matrix c = (quadratic ? p.scatter(k) * p.kClasses : p.scatter()) / double(2 * n);
    c.diagonal().array() += c.diagonal().mean();
    const Eigen::PartialPivLU<Matrix> lu(c);
    const Matrix u = p.x.rowwise() - p.means().row(k);
    scores.col(k) = (u * lu.inverse()).cwiseProduct(u).rowwise().sum().array() +
                    lu.matrixLU().diagonal().array().abs().log().sum();
  }
  const Matrix odds = ((scores.colwise() - scores.rowwise().minCoeff()) / -2).array().exp();
  return odds.array().colwise() / odds.rowwise().sum().array();
}

Spec shrunk_halfway(bool quadratic) {
  Spec spec;
  if (quadratic) spec.kind = QuadraticSpec();
  spec.covariance.intensity = 0.5;
  return spec;
}

Matrix output_of(const Model& m, const Rows& rows, Output output = Output::probabilities) {
  Matrix found(rows.count, m.classes());
  Predictor(m).evaluate(rows, output, found.data());
  return found;
}

CHECK(gaussian_models_follow_bayes_s_rule) {
  const MemoryReuse reuse;
  for (const bool quadratic : {false, true}) {
    for (const auto& [n, d] :
         {std::pair(30003, 1), {15003, 13}, {1503, 53}, {33, 101}, {351, 331}}) {
      const Problem p(n, d);
      const Matrix expected = bayes_probabilities(p, quadratic);
      const Eigen::MatrixXf columns = p.x.cast<float>();
      for (const DenseRows& rows :
           {p.rows, DenseRows(columns.data(), Scalar::f32, n, d, 4, 4 * n)}) {
        const Model m = train(p.sample().with(rows), shrunk_halfway(quadratic)).solution;
        EXPECT(near(output_of(m, rows), expected));
        const Predictor predictor(m);
        std::vector<char> labels(n);
        std::vector<double> scratch(predictor.scratch_size(Output::labels));
        predictor.answer(rows, Request::for_labels(labels.data(), {"\0\1\2", 1}));
        for (Index i = 0; i < n; ++i) {
          EXPECT(expected(i, labels[i]) == expected.row(i).maxCoeff() &&
                 predictor.classify_one(&p.x(i, 0), scratch.data()) == labels[i]);
        }
      }
    }
  }
}

// A ring about a disc, which no line divides.
CHECK(mapped_models_bend_and_survive_their_fields) {
  const Matrix x = random_matrix(200, 2);
  const DenseRows rows(x);
  std::vector<Label> labels;
  for (const auto row : x.rowwise()) labels.push_back(row.squaredNorm() > 1.4);
  for (const Spec& spec :
       {Spec{FlexibleSpec(), {}, {}}, Spec{KernelSpec(), shrunk_halfway(false).covariance, {}}}) {
    const Model m = train({rows, labels.data(), nullptr, 2}, spec).solution;
    const Matrix found = output_of(m, rows);
    Index right = 0;
    for (Index i = 0; i < 200; ++i) right += found(i, labels[i]) > 0.5;
    EXPECT(right > 170 && output_of(model_from(Kind::mapped, fields_of(m, false)), rows) == found);
  }
}

CHECK(leaving_one_out_equals_a_refit) {
  const Problem p(45, 4);
  for (const bool quadratic : {false, true}) {
    const Matrix scores = leave_one_out(p.sample(), shrunk_halfway(quadratic), false);
    for (Index i = 0; i < 45; ++i) {
      const Subsample rest(p.sample(), Split{std::nullopt, {i}}.training_rows(45));
      const Matrix logs = output_of(train(*rest, shrunk_halfway(quadratic)).solution,
                                    SelectedRows(p.rows, &i, 1), Output::log_probabilities);
      EXPECT(near(scores.row(i).array() - scores(i, 0), logs.array() - logs(0, 0)));
    }
  }
}

CHECK(an_option_is_refused_by_the_shortcuts_that_do_not_list_it) {
  Spec spec = shrunk_halfway(false);
  EXPECT(spec.uses_only(option::kPlainLinear) && !needs(spec).rows && !needs(spec).class_scatters);
  spec.decision.calibrate = true;
  EXPECT(!spec.uses_only(option::kPlainLinear) && needs(spec).rows);
  EXPECT(needs(shrunk_halfway(true)).class_scatters);
}

}  // namespace fisherlda::checks
