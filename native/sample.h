// Samples of every thread's CPU time.
#pragma once

#include "system.h"

// Records a sample of a process, 0 for our own, and notes the names of new threads. The ioctls and
// stacks that have gathered since the last sample are recorded with it.
// Returns the sample's time, or -1 if the process is gone. One caller at a time.
int64_t sample_take(int pid);

void sample_note_thread(int tid, const char *fact, const char *value);
