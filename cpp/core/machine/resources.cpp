#include "core/machine/resources.hpp"

#include <cstdlib>
#include <fstream>

#include "core/machine/memory.hpp"
#include "core/machine/parallel.hpp"

#ifdef _WIN32
#include <windows.h>
#else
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

// On Windows, a container or a scheduler limits it through the process's job.
double physical_memory() {
#ifdef _WIN32
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  double bytes = GlobalMemoryStatusEx(&status) ? double(status.ullTotalPhys) : kInfinity;
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION job{};
  QueryInformationJobObject(nullptr, JobObjectExtendedLimitInformation, &job, sizeof job, nullptr);
  const DWORD limits = job.BasicLimitInformation.LimitFlags;
  if (limits & JOB_OBJECT_LIMIT_JOB_MEMORY) bytes = std::min(bytes, double(job.JobMemoryLimit));
  if (limits & JOB_OBJECT_LIMIT_PROCESS_MEMORY)
    bytes = std::min(bytes, double(job.ProcessMemoryLimit));
  return bytes;
#else
  return double(sysconf(_SC_PHYS_PAGES)) * double(sysconf(_SC_PAGE_SIZE));
#endif
}

}  // namespace

double system_memory(const std::string& root) {
  double bytes = physical_memory();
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
