// The library's threads, and the points at which long work can be interrupted.
//
// Work is always cut into tasks by its shape and never by the number of threads, so results are
// the same bits for any number of them.
#pragma once

#include <functional>

#include "core/machine/types.hpp"

namespace fisherlda {

constexpr int kMostThreads = 1024;

int thread_count();
int chosen_thread_count();
int available_threads();             // for a loop that starts now on this thread
void set_thread_count(int threads);  // 0 follows the processor affinity, up to the quota
void set_thread_quota(int threads);

// While one lives, checkpoints on this thread call `poll` about ten times a second. It throws to
// abandon the work.
class InterruptScope {
 public:
  explicit InterruptScope(void (*poll)());
  ~InterruptScope();
  InterruptScope(const InterruptScope&) = delete;

 private:
  void (*outer_)();
};

// While one lives, this thread's loops use only the threads that are already there.
class NoNewThreads {
 public:
  NoNewThreads();
  ~NoNewThreads();
  NoNewThreads(const NoNewThreads&) = delete;

 private:
  bool outer_;
};

// Whether this thread last asked so lately that a helper from then would still be spinning.
bool is_in_a_burst();

// Throws if the work has been interrupted, or if another task of the same loop has failed.
void checkpoint();

void run_tasks(Index count, const std::function<void(Index)>& task);

// Calls task(0), ..., task(count - 1). Nested loops, and loops that find the threads busy, run
// inline. A task's exception reaches the caller.
template <class Task>
void parallel_for(Index count, const Task& task) {
  if (count == 1) {
    task(0);
  } else if (count > 1) {
    run_tasks(count, std::cref(task));
  }
}

// Calls task(span) over [0, rows) in pieces large enough to be worth a thread, where one row
// costs about as much as touching `cost` numbers.
template <class Task>
void parallel_rows(Index rows, Index cost, const Task& task) {
  const Index step = ceil_div(1 << 16, std::max<Index>(cost, 1));
  parallel_for(ceil_div(rows, step), [&](Index i) { task(piece(i, step, rows)); });
}

}  // namespace fisherlda
