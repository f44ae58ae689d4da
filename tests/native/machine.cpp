#include "check.hpp"
#include "core/machine/checksum.hpp"
#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

namespace fisherlda::checks {

CHECK(freed_matrices_are_reused) {
  const MemoryReuse reuse;
  const double* const first = Matrix(300, 300).data();
  const std::vector<char> rival(300 * 300 * sizeof(double));
  EXPECT(Matrix(300, 300).data() == first);
}

CHECK(a_nested_task_s_exception_reaches_the_caller) {
  for (int round = 0; round < 200; ++round) {
    EXPECT(throws<std::invalid_argument>([] {
      parallel_for(50, [](Index i) { parallel_for(2, [=](Index) { require(i != 31, "31"); }); });
    }));
  }
}

CHECK(each_task_runs_once) {
  std::vector<int> runs(1000);
  parallel_for(1000, [&](Index i) { ++runs[i]; });
  EXPECT(runs == std::vector<int>(1000, 1));
}

CHECK(a_scope_without_new_threads_uses_those_that_there_are) {
  const int chosen = chosen_thread_count();
  set_thread_count(kMostThreads);
  int before, after;
  {
    const NoNewThreads scope;
    before = available_threads();
    parallel_for(10000, [](Index) {});
    after = available_threads();
  }
  set_thread_count(chosen);
  EXPECT(after == before && before < kMostThreads);
}

CHECK(the_checksum_is_the_standard_one_however_it_is_cut) {
  const std::string text = "The quick brown fox jumps over the lazy dog";
  for (std::size_t cut = 0; cut <= text.size(); ++cut)
    EXPECT(checksum(&text[cut], text.size() - cut, checksum(text.data(), cut)) == 0x414FA339u);
}

}  // namespace fisherlda::checks
