#include <atomic>
#include <cstdio>
#include <thread>

#include "check.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda::checks {
namespace {

std::atomic<int> failures{0};

std::vector<void (*)()>& enlisted() {
  static std::vector<void (*)()> all;
  return all;
}

void run_all() {
  for (const auto check : enlisted()) check();
}

}  // namespace

bool enlist(void (*check)()) { return enlisted().push_back(check), true; }

void expect(bool condition, const char* file, int line) {
  if (!condition) std::printf("FAILED: %s:%d\n", file, line), ++failures;
}

}  // namespace fisherlda::checks

int main() {
  using namespace fisherlda::checks;
  fisherlda::set_thread_count(3);
  std::thread rival(run_all);  // it competes for the pool
  run_all();
  rival.join();
  std::printf("%zu checks, %d failures\n", enlisted().size(), failures.load());
  return failures > 0;
}
