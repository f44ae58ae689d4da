#include "core/machine/resources.hpp"

#include <cstdlib>
#include <fstream>

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

#ifndef _WIN32
#include <unistd.h>
#endif

namespace fisherlda {
namespace {

// The folders of this process's control group and of each one above it, with a slash at the end.
// `controller` is empty for version 2.
std::vector<std::string> control_groups(const std::string& root, const std::string& controller) {
  std::vector<std::string> folders;
  std::ifstream list(root + "proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(list, number, ':') &&
                                               std::getline(list, controllers, ':') &&
                                               std::getline(list, group);) {
    if (("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
    group += '/';
    for (std::size_t end = 0; (end = group.find('/', end)) != group.npos; ++end)
      folders.push_back(root + "sys/fs/cgroup/" + controller + group.substr(0, end + 1));
  }
  return folders;
}

// The word of a file at this place, from 0. It is infinite unless it is a positive number: a group
// with no limit has "max" or -1 there, or no such file.
double limit_in(const std::string& path, int place = 0) {
  std::ifstream file(path);
  std::string word;
  for (int i = 0; i <= place; ++i) file >> word;
  const long long number = file ? std::strtoll(word.c_str(), nullptr, 10) : 0;
  return number > 0 ? double(number) : kInfinity;
}

}  // namespace

double system_memory(const std::string& root) {
#ifdef _WIN32
  double bytes = kInfinity;  // it does not overcommit, so allocation itself fails at once
#else
  double bytes = double(sysconf(_SC_PHYS_PAGES)) * double(sysconf(_SC_PAGE_SIZE));
#endif
  for (const std::string& group : control_groups(root, ""))
    bytes = std::min(bytes, limit_in(group + "memory.max"));
  for (const std::string& group : control_groups(root, "memory"))
    bytes = std::min(bytes, limit_in(group + "memory.limit_in_bytes"));
  return bytes;
}

int processor_quota(const std::string& root) {
  double processors = kMostThreads;
  const auto allow = [&](double time, double period) {
    if (period < kInfinity) processors = std::min(processors, std::ceil(time / period));
  };
  for (const std::string& group : control_groups(root, ""))
    allow(limit_in(group + "cpu.max"), limit_in(group + "cpu.max", 1));
  for (const std::string& group : control_groups(root, "cpu"))
    allow(limit_in(group + "cpu.cfs_quota_us"), limit_in(group + "cpu.cfs_period_us"));
  return int(processors);
}

void adopt_system_limits() {
  set_memory_limit(system_memory());
  set_thread_quota(processor_quota());
  if (const char* const threads = std::getenv("OMP_NUM_THREADS"))
    set_thread_count(int(std::clamp<long>(std::strtol(threads, nullptr, 10), 0, kMostThreads)));
}

}  // namespace fisherlda
