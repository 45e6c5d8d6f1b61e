// Each thread's page faults, its wait for a core, and where it runs.
#pragma once

#include "../system.h"

// Records the threads that have run since the last time. A pid of 0 is our own process. It reads
// three files for each thread. One caller at a time.
void scheduling_record(int pid);

// Has the next record note the library of the calling thread's first function.
void scheduling_thread_begins(const void *first_function);
