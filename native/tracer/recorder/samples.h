// When to sample the CPU time of the process and of each thread.
#pragma once

#include "../../system.h"

// Takes the first sample.
void samples_start(void);

// Samples come every frame at first, to tell start-up from the steady state. Then they thin out,
// and unforced take no more than 1% of the time.
void samples_take(int64_t now, bool forced);

// For a thread of our own, so that samples keep coming while the program makes no OpenCL call.
// Sleeps for a quarter second, and takes one unless the program's threads have.
void samples_sleep_and_take(void);

// Takes the last one, at exit.
void samples_finish(void);
void samples_abandon(void);
