// One pass of a scorer over some rows.
//
// Rows go through up to three passes, from the narrowest arithmetic to float64. Each pass answers
// the rows that it is sure of, and leaves the others over for the next. What float64 leaves over is
// not finite. No row's result depends on the rows beside it, so they may be cut up in any way.
#pragma once

#include "core/machine/parallel.hpp"
#include "core/predict/program.hpp"
#include "core/predict/request.hpp"
#include "core/rows/rows.hpp"

namespace fisherlda {

struct ScoringJob {
  const Program& program;
  const Functions<double>& functions;  // those of the program that the request needs
  const Request& request;
  const Rows& rows;
  const Index* places = nullptr;  // where each row's results go; null for its own number
  Index reading_cost = 0;  // multiplications to read a row, if it is worked out as it is read
  // If not null, a row that is not finite is refused at once, and not left over. These are the
  // user's own rows, whose `reject` names the bad cell.
  const Rows* blamed = nullptr;

  Index place(Index i) const { return places ? places[i] : i; }
  Index row_cost() const {
    return reading_cost + 16 * functions.count +
           (rows.sparse() ? 256 * functions.count : functions.multiplications() + 16 * rows.width);
  }
};

// Fewer multiplications than this are not worth another thread.
constexpr Index kLeastTask = 1 << 17;

// Fewer rows than this take as long as reading the weights, which each thread would do again.
constexpr Index kFewestRowsForAThread = 4;

// Among how many threads the rows can be shared, in steps of `least`.
inline Index threads_for_rows(const ScoringJob& job, Index least) {
  const Index n = job.rows.count;
  const Index shares =
      std::min(n / std::max(least, kFewestRowsForAThread), n * job.row_cost() / kLeastTask);
  return shares < 2 ? 1 : std::min<Index>(shares, available_threads());
}

// Calls scorer.score(span, left_over) for blocks of at most `most` rows, on threads that each
// make(block) a scorer. Where rows are few, blocks shrink in steps of `least` to occupy the
// threads. Returns the places of the rows that were left over, ascending.
template <class Make>
Indices score_blocks(const ScoringJob& job, Index threads, Index least, Index most,
                     const Make& make) {
  const Index n = job.rows.count, cost = job.row_cost();
  const Index share = ceil_div(n, threads);
  const Index block = std::min(n, round_up(ceil_div(share, ceil_div(share, most)), least));
  const Index step =
      threads == 1 ? n
                   : block * std::clamp<Index>(ceil_div(1 << 21, block * cost),
                                               1 + share / (128 * block), ceil_div(share, block));
  const auto score = [&](Span rows, Indices& left_over) {
    auto scorer = make(block);
    for (Index i = rows.begin, work = 0; i < rows.end; i += block) {
      if ((work += block * cost) > 1 << 24) {
        work = 0;
        checkpoint();
      }
      scorer.score({i, std::min(i + block, rows.end)}, left_over);
      if (job.blamed && !left_over.empty()) job.blamed->reject();
    }
  };
  Indices left_over;
  if (step >= n) {
    score({0, n}, left_over);
    return left_over;
  }
  std::vector<Indices> parts(ceil_div(n, step));
  parallel_for(Index(parts.size()), [&](Index i) { score(piece(i, step, n), parts[i]); });
  for (const Indices& part : parts) left_over.insert(left_over.end(), part.begin(), part.end());
  return left_over;
}

// Calls task(g) for `count` groups of weights, which each cost so many multiplications. A few rows
// take as long as reading the weights, so the threads share those out. Each reads its share
// forwards and backwards by turns, starting with what is still in its cache.
template <class Task>
void share_weights(Index count, Index cost, const Task& task) {
  // A short job is not worth waking a thread for, unless more are on its heels.
  if (count * cost < 2 * kLeastTask || (count * cost < 32 * kLeastTask && !is_in_a_burst())) {
    for (Index g = 0; g < count; ++g) task(g);
    return;
  }
  const Index threads = std::min({count, count * cost / kLeastTask, Index(available_threads())});
  const Index tasks = std::min(std::max(threads, count * cost >> 26), count);

  // They are dealt out in runs, as the rows of a triangular matrix grow longer.
  const Index run = ceil_div(count, 4 * tasks), turns = ceil_div(count, run * tasks) * run;
  parallel_for(tasks, [&](Index i) {
    thread_local bool last_was_forwards = false;
    const bool forwards = last_was_forwards = !last_was_forwards;
    for (Index turn = 0; turn < turns; ++turn) {
      const Index t = forwards ? turn : turns - 1 - turn, round = t / run;
      const Index g = (round * tasks + (round % 2 ? tasks - 1 - i : i)) * run + t % run;
      if (g < count) task(g);
    }
  });
}

}  // namespace fisherlda
