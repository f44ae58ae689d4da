#include "core/machine/processors.hpp"

#include <algorithm>

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>

#include <cstdlib>
#include <string>
#include <vector>
#elif defined(_WIN32)
#include <windows.h>

#include <bitset>
#endif

namespace fisherlda {

#ifdef __linux__
namespace {

bool openmp_may_pin() {
  return std::getenv("OMP_PROC_BIND") || std::getenv("OMP_PLACES") ||
         std::getenv("GOMP_CPU_AFFINITY") || std::getenv("KMP_AFFINITY");
}

// Each wheel may bring a copy of its own, under a name such as libgomp-a34b3233.so.1.
std::vector<std::string> openmp_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* found) {
        const std::string path = library->dlpi_name, name = path.substr(path.rfind('/') + 1);
        for (const char* const prefix : {"libgomp", "libomp", "libiomp"}) {
          if (name.rfind(prefix, 0) == 0)
            static_cast<std::vector<std::string>*>(found)->push_back(path);
        }
        return 0;
      },
      &paths);
  return paths;
}

std::vector<cpu_set_t> places_of(const std::string& path) {
  std::vector<cpu_set_t> places;
  void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return places;
  const auto count = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
  const auto size = reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(dlsym(library, "omp_get_place_proc_ids"));
  for (int p = 0; count && size && list && p < count(); ++p) {
    std::vector<int> processors(size(p));
    list(p, processors.data());
    CPU_ZERO(&places.emplace_back());
    for (const int processor : processors) CPU_SET(processor, &places.back());
  }
  dlclose(library);
  return places;
}

// All the places of any runtime that has `pin` for one of them; else `pin` itself.
cpu_set_t widened(const cpu_set_t& pin) {
  cpu_set_t all = pin;
  for (const std::string& path : openmp_libraries()) {
    const std::vector<cpu_set_t> places = places_of(path);
    const auto is_pin = [&](const cpu_set_t& place) { return CPU_EQUAL(&place, &pin); };
    if (std::none_of(places.begin(), places.end(), is_pin)) continue;
    for (const cpu_set_t& place : places) CPU_OR(&all, &all, &place);
  }
  return all;
}

// Null if the system does not say. OpenMP is asked again only when the affinity has changed.
const cpu_set_t* usable_set() {
  thread_local cpu_set_t seen{}, usable{};
  cpu_set_t own;
  if (sched_getaffinity(0, sizeof own, &own) != 0) return nullptr;
  if (!CPU_EQUAL(&own, &seen)) {
    usable = openmp_may_pin() ? widened(own) : own;
    seen = own;
  }
  return &usable;
}

}  // namespace
#endif

int usable_processors() {
#ifdef __linux__
  if (const cpu_set_t* const set = usable_set()) return CPU_COUNT(set);
#elif defined(_WIN32)
  DWORD_PTR own, all;  // both are zero where the process spans several groups of 64
  if (GetProcessAffinityMask(GetCurrentProcess(), &own, &all) && own != all)
    return int(std::bitset<64>(own).count());
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

void unpin([[maybe_unused]] std::thread& thread) {
#ifdef __linux__
  if (const cpu_set_t* const set = usable_set())
    pthread_setaffinity_np(thread.native_handle(), sizeof *set, set);
#endif
}

}  // namespace fisherlda
