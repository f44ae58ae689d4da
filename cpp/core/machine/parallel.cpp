#include "core/machine/parallel.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "core/machine/processors.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace fisherlda {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Waking a sleeping thread costs more than a short loop, so idle threads spin this long first.
constexpr auto kSpin = 200us;
constexpr auto kPollInterval = 80ms;

struct Cancelled {};

struct Job {
  Job(const std::function<void(Index)>& task, Index count) : task(task), count(count) {}

  template <class Step>
  void attempt(const Step& step) {
    try {
      step();
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }

  const std::function<void(Index)>& task;
  const Index count;
  std::atomic<Index> next{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;
};

thread_local Job* current_job = nullptr;
thread_local bool may_hire = true;
thread_local void (*current_poll)() = nullptr;
thread_local Clock::time_point last_poll;
thread_local TaskTimes* recording = nullptr;

std::atomic<int> chosen_threads{0};
std::atomic<int> thread_quota{std::numeric_limits<int>::max()};

void work_on(Job& job) {
  current_job = &job;
  job.attempt([&] {
    for (Index i; (i = job.next++) < job.count;) {
      checkpoint();
      job.task(i);
    }
  });
  current_job = nullptr;
}

void record(Index count, const std::function<void(Index)>& task) {
  std::vector<double> times(count);
  const std::function<void(Index)> timed = [&](Index i) {
    const Clock::time_point start = Clock::now();
    task(i);
    times[i] = std::chrono::duration<double>(Clock::now() - start).count();
  };
  Job job(timed, count);
  work_on(job);
  if (job.error) std::rethrow_exception(job.error);
  recording->push_back(std::move(times));
}

class Pool {
 public:
  // False, with nothing done, if another thread is using the pool.
  bool try_run(Job& job, int helpers) {
    if (taken_.exchange(true)) return false;
    hire(helpers);
    offer(&job, helpers);
    ++generation_;
    if (sleepers_ > 0) {
      const std::lock_guard lock(mutex_);
      wake_.notify_all();
    }
    work_on(job);
    offer(nullptr, 0);
    await_helpers(job);
    taken_ = false;
    return true;
  }

  int hired() const { return hired_; }

 private:
  void hire(int helpers) {
    try {
      for (; hired_ < helpers; ++hired_) {
        std::thread helper([this] { serve(); });
        unpin(helper);
        helper.detach();
      }
    } catch (const std::system_error&) {
      // The process may have no more threads; the ones there are do the work.
    }
  }

  void offer(Job* job, int seats) {
    const std::lock_guard lock(mutex_);
    job_ = job;
    seats_ = seats;
  }

  Job* take_seat() {
    const std::lock_guard lock(mutex_);
    if (seats_ == 0) return nullptr;
    --seats_;
    ++active_;
    return job_;
  }

  // The last helper wakes this thread, as a timed sleep lasts a whole tick of 16 ms on Windows.
  void await_helpers(Job& job) {
    for (const auto start = Clock::now(); active_ > 0 && Clock::now() - start < 10 * kSpin;)
      std::this_thread::yield();
    while (active_ > 0) {
      std::unique_lock lock(mutex_);
      is_awaited_ = true;
      done_.wait_for(lock, kPollInterval, [&] { return active_ == 0; });
      is_awaited_ = false;
      lock.unlock();
      job.attempt(checkpoint);
    }
  }

  void leave_seat() {
    if (--active_ > 0 || !is_awaited_) return;
    const std::lock_guard lock(mutex_);
    done_.notify_one();
  }

  void await_change(std::uint64_t seen) {
    for (const auto start = Clock::now(); Clock::now() - start < kSpin;) {
      if (generation_ != seen) return;
      std::this_thread::yield();
    }
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, [&] { return generation_ != seen; });
    --sleepers_;
  }

  [[noreturn]] void serve() {
    for (;;) {
      const std::uint64_t seen = generation_;
      if (Job* job = take_seat()) {
        work_on(*job);
        leave_seat();
      }
      await_change(seen);
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_, done_;
  Job* job_ = nullptr;
  int seats_ = 0;
  std::atomic<bool> taken_{false}, is_awaited_{false};
  std::atomic<std::uint64_t> generation_{0};
  std::atomic<int> hired_{0}, active_{0}, sleepers_{0};
};

// Never destroyed: its threads outlive main. A forked child has none of them, and starts afresh.
// It is made on first use, as no code may run while a library for another processor is loading.
Pool& shared_pool() {
  static std::atomic<Pool*> pool{nullptr};
  if (Pool* const made = pool) return *made;
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, [] { pool = nullptr; });
#endif
  auto made = std::make_unique<Pool>();
  Pool* first = nullptr;
  return pool.compare_exchange_strong(first, made.get()) ? *made.release() : *first;
}

}  // namespace

int thread_count() {
  const int chosen = chosen_threads;
  return chosen > 0 ? chosen : std::min(usable_processors(), thread_quota.load());
}

int available_threads() {
  if (current_job) return 1;
  return may_hire ? thread_count() : std::min(thread_count(), shared_pool().hired() + 1);
}

int chosen_thread_count() { return chosen_threads; }
void set_thread_count(int threads) { chosen_threads = std::clamp(threads, 0, kMostThreads); }
void set_thread_quota(int threads) { thread_quota = std::max(threads, 1); }

InterruptScope::InterruptScope(void (*poll)()) : outer_(current_poll) {
  current_poll = poll;
  last_poll = Clock::now();
}

InterruptScope::~InterruptScope() { current_poll = outer_; }

NoNewThreads::NoNewThreads() : outer_(std::exchange(may_hire, false)) {}
NoNewThreads::~NoNewThreads() { may_hire = outer_; }

bool is_in_a_burst() {
  thread_local Clock::time_point last;
  const Clock::time_point now = Clock::now();
  return now - std::exchange(last, now) < kSpin;
}

void checkpoint() {
  if (current_job && current_job->failed) throw Cancelled{};
  if (current_poll && Clock::now() - last_poll > kPollInterval) {
    current_poll();
    last_poll = Clock::now();
  }
}

void start_recording() { delete std::exchange(recording, new TaskTimes); }

TaskTimes stop_recording() {
  const std::unique_ptr<TaskTimes> times(std::exchange(recording, nullptr));
  return times ? std::move(*times) : TaskTimes();
}

void run_tasks(Index count, const std::function<void(Index)>& task) {
  const int threads = static_cast<int>(std::min<Index>(available_threads(), count));
  if (threads > 1 && recording) return record(count, task);
  Job job(task, count);
  if (threads > 1 && shared_pool().try_run(job, threads - 1)) {
    if (job.error) std::rethrow_exception(job.error);
    return;
  }
  for (Index i = 0; i < count; ++i) {
    checkpoint();
    task(i);
  }
}

}  // namespace fisherlda
