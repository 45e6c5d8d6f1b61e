// When to sample the CPU time of the process and of each thread.
#pragma once

#include "../../system.h"
#include "presence.h"

// Takes the first sample.
void samples_start(void);

// Samples come every frame at first, to tell start-up from the steady state. Then they thin out,
// and unforced take no more than 1% of the time.
void samples_take(int64_t now, bool forced);

// The body of a thread that keeps samples coming while the program makes no OpenCL call. It ends
// after the program's last thread, so as not to keep the process alive.
RECORDER(void *, samples_keep_taking, void *unused);

// Takes the last one, at exit.
void samples_finish(void);
void samples_abandon(void);
