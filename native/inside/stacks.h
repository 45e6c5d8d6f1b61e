// Sampling every thread's stack. Unless CLPROBE_STACKS=1, none of this does anything.
//
// A timer (timers.c) interrupts each running thread at the kernel's tick. The handler
// follows the callers (unwind.c) and leaves them in a ring, which stacks_record empties.
#pragma once

#include "../system.h"

void stacks_start(int (*function_under_way)(void));
void stacks_thread_begins(void);

// Moves the samples into the capture. One caller at a time.
void stacks_record(void);

// Looks for new threads and libraries. One caller at a time.
void stacks_poll(void);

void stacks_after_fork(void);
