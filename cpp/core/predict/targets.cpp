#include "core/predict/targets.hpp"

#include "core/machine/errors.hpp"
#include "core/machine/simd.hpp"
#include "core/predict/job.hpp"
#include "core/rows/selected_columns.hpp"

namespace fisherlda {
namespace {

// Calls work(t, its columns of the rows) for each target. Threads take whole targets.
template <class Work>
void for_each_target(const std::vector<TargetPredictor>& targets, const Rows& rows,
                     const Work& work) {
  const Index count = Index(targets.size());
  Index cost = 0;
  for (const TargetPredictor& t : targets)
    cost += 16 * (t.predictor.inputs() + t.predictor.classes());
  const auto job = [&](Index t) {
    for_target(t, [&] {
      work(t, SelectedColumns(rows, targets[t].columns, targets[t].predictor.inputs()));
    });
  };
  if (rows.count * cost >= 8 * kLeastTask || (rows.count * cost >= kLeastTask && is_in_a_burst()))
    return parallel_jobs(count, job);
  for (Index t = 0; t < count; ++t) job(t);
}

// One dense row takes none of a batch's planning.
void answer_target(const Predictor& predictor, const Rows& rows, const Request& request) {
  if (rows.count == 1 && !rows.sparse()) {
    const Index width = simd::padded(rows.width);
    Vector memory(width + predictor.scratch_size(request.output));
    rows.read({0, 1}, {0, rows.width}, memory.data(), width);
    if (predictor.answer_one(static_cast<const double*>(memory.data()), request,
                             memory.data() + width))
      return;
  }
  predictor.answer(rows, request);
}

}  // namespace

void answer_targets(const std::vector<TargetPredictor>& targets, const Rows& rows,
                    const std::vector<Request>& requests) {
  for_each_target(targets, rows, [&](Index t, const Rows& own) {
    answer_target(targets[t].predictor, own, requests[t]);
  });
}

Matrix log_likelihoods(const std::vector<TargetPredictor>& targets, const Rows& rows,
                       const Label* classes) {
  Matrix found = uninitialized(Index(targets.size()), rows.count);
  for_each_target(targets, rows, [&](Index t, const Rows& own) {
    const Predictor& predictor = targets[t].predictor;
    const Index step = round_up(ceil_div(1 << 16, predictor.classes()), kColumnBlock);
    parallel_for(ceil_div(rows.count, step), [&](Index b) {
      const Span span = piece(b, step, rows.count);
      Matrix all(span.size(), predictor.classes());
      answer_target(predictor, RowRange(own, span),
                    Request::for_numbers(Output::log_probabilities, all.cols(), all.data()));
      for (Index i = span.begin; i < span.end; ++i)
        found(t, i) = all(i - span.begin, classes[t * rows.count + i]);
    });
  });
  return found;
}

}  // namespace fisherlda
