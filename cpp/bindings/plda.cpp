// Probabilistic LDA: its training and its ratios.
#include "core/train/plda.hpp"

#include "core/predict/verifier.hpp"
#include "prediction_arrays.hpp"

namespace fisherlda::bindings {
namespace {

// A new array of float32 or float64, which score(float*) or score(double*) fills without the GIL.
template <class Score>
py::array ratios(bool single, py::array::ShapeContainer shape, const Score& score) {
  py::array result(float_type(single), std::move(shape));
  void* const out = result.mutable_data();
  released([&] { single ? score(static_cast<float*>(out)) : score(static_cast<double*>(out)); });
  return result;
}

py::array pair_ratios(const Verifier& verifier, py::handle a, py::handle b, bool single) {
  const HeldRows left = to_rows(a), right = to_rows(b);
  return ratios(single, {left.rows->count},
                [&](auto* out) { verifier.score_pairs(*left.rows, *right.rows, out); });
}

py::array matrix_ratios(const Verifier& verifier, py::handle x, py::handle enrolled,
                        py::handle counts, bool single) {
  const HeldRows left = to_rows(x), right = to_rows(enrolled);
  const Vector sizes = to_vector(counts);
  require_memory(single ? 0.5 : 1, left.rows->count, right.rows->count, "The result",
                 "Pass the rows in batches.");
  return ratios(single, {left.rows->count, right.rows->count},
                [&](auto* out) { verifier.score_matrix(*left.rows, *right.rows, sizes, out); });
}

}  // namespace

void register_plda(py::module_& m) {
  m.def("plda_obstacle", &plda_obstacle);
  m.def("train_plda", [](const Statistics& s, Index components, Index max_iterations, double tol) {
    Plda p = released([&] { return train_plda(s, {components, {max_iterations, tol}}); });
    return py::make_tuple(std::move(p.model), p.iterations, p.converged);
  });
  m.def("plda_covariances", [](const Statistics& s, const Model& model) {
    auto [within, between] = released([&] { return plda_covariances(s, model); });
    return py::make_tuple(to_array(std::move(within)), to_array(std::move(between)));
  });
  py::class_<Verifier>(m, "Verifier", py::module_local())
      .def(py::init<const Model&>())
      .def("score_pairs", &pair_ratios)
      .def("score_matrix", &matrix_ratios);
}

}  // namespace fisherlda::bindings
