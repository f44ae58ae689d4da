// How much memory and how many processors the system lets this process use.
#pragma once

#include <string>

namespace fisherlda {

// `root` is the folder that holds Linux's proc and sys, with a slash at its end.
double system_memory(const std::string& root = "/");  // in bytes; infinite if it is not known
int processor_quota(const std::string& root = "/");

// Sets the memory limit and the thread count from those, and from OMP_NUM_THREADS. Each door calls
// it once, as it loads.
void adopt_system_limits();

}  // namespace fisherlda
