// The library's threads, and the points at which long work can be interrupted.
//
// Sums are always cut into parts by their shape. Only a cut that changes no arithmetic may follow
// the number of threads, so results are the same bits for any number of them.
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

// Whether this thread's last call of this was so recent that a pool thread which was woken then is
// still spinning, and so costs nothing to wake.
bool is_in_a_burst();

// Throws if the work has been interrupted, or if another task of the same loop has failed.
void checkpoint();

// For benchmarks. Once it records, this thread cuts its loops for thread_count() threads, but runs
// their tasks itself. Stopping returns the seconds that each task of each loop took.
using TaskTimes = std::vector<std::vector<double>>;
void start_recording();
TaskTimes stop_recording();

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

// How many of `count` equal jobs to run side by side, a thread to each: all, if that keeps the
// threads four fifths busy, and otherwise only whole rounds of them.
inline Index jobs_for_threads(Index count) {
  const Index threads = available_threads();
  return 5 * count >= 4 * round_up(count, threads) ? count : count / threads * threads;
}

// As parallel_for, for jobs that have parallel loops of their own. The last few, which would leave
// threads idle, take turns with all of them.
template <class Job>
void parallel_jobs(Index count, const Job& job) {
  const Index apart = jobs_for_threads(count);
  parallel_for(apart, job);
  for (Index i = apart; i < count; ++i) {
    checkpoint();
    job(i);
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
