// A timer on each thread's CPU clock, which interrupts it without the program's noticing.
#pragma once

#include "signals.h"

// Far less than the kernel's tick, which is when it looks at such timers. So every tick that finds
// a thread running sends it a signal, and the signal's overrun says how much CPU it has used.
#define TIMER_PERIOD 10000 // nanoseconds

typedef void timer_handler(int, siginfo_t *, void *);

// Whether CLPROBE_STACKS asks for stacks.
bool timers_wanted(void);

// Notes in the capture which time the timers count, or why there are none.
bool timers_start(timer_handler *handler);

void timers_thread_begins(void);

// Gives a timer to each thread that began unseen. One caller at a time.
void timers_adopt_threads(void);

// Stops for good if the program has taken the signal for itself.
void timers_check_signal(void);

void timers_after_fork(void);
