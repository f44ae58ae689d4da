// The processors that this process may use.
//
// They are those of the calling thread's affinity, unless OpenMP has narrowed that. With
// OMP_PROC_BIND or the like, its runtime pins the main thread to one place, and new threads would
// inherit the pin. The places together are what the process was given.
#pragma once

#include <thread>

namespace fisherlda {

int usable_processors();

// Lets a new thread run on all of them.
void unpin(std::thread& thread);

}  // namespace fisherlda
