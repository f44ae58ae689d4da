// The cross-validation shortcuts.
#include "common.hpp"
#include "core/validate/leave_one_out.hpp"
#include "core/validate/shrinkage_path.hpp"

namespace fisherlda::bindings {

void register_validation(py::module_& m) {
  m.def("leave_one_out",
        [](const HeldSample& held, bool quadratic, const Regularisation& how, py::handle priors,
           bool prior_weighted, bool decisions, bool uncentred, double tol) {
          const LeaveOneOutOptions options{
              quadratic, how, to_vector(priors), prior_weighted, decisions, uncentred, tol};
          return to_array(released([&] { return leave_one_out(held.sample, options); }));
        });

  using Given = std::tuple<const Statistics*, const Covariance*, py::object, const HeldSample*>;
  m.def("shrinkage_path", [](const std::vector<Given>& given, py::handle shrinkages, double ridge,
                             double tol) {
    std::vector<Fold> folds;
    for (const auto& [train, covariance, priors, test] : given) {
      folds.push_back({train, covariance, to_vector(priors), test->sample});
    }
    const Vector path = to_vector(shrinkages);
    py::list outcomes;
    for (PathOutcome& outcome : released([&] { return shrinkage_path(folds, path, ridge, tol); })) {
      outcomes.append(py::make_tuple(to_array(std::move(outcome.log_likelihoods)),
                                     to_array(std::move(outcome.hits))));
    }
    return outcomes;
  });
}

}  // namespace fisherlda::bindings
