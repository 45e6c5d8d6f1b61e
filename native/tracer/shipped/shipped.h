// The strategy that `clprobe ship` builds into the cure library, and when it may act.
//
// The tracer has this code too. In a program that carries a cure library, that library stands
// aside, and the tracer *adopts* its strategy as "original". So the program is measured as it
// ships.
#pragma once

#include "../../opencl.h"
#include "state.h"

// Chooses the strategies, given the list in CLPROBE_STRATEGY or NULL.
void shipped_configure(const char *list, bool is_traced);

// During a visit to the modules: looks for other libraries of clprobe's.
void shipped_meet_modules(void);

// Another of clprobe's libraries comes first, and does this one's work.
bool shipped_stands_aside(void);

// Before a queue is made. It turns the built-in strategy off on a device that was not proved.
void shipped_check_device(const union opencl *cl, cl_device_id device);

// Calls may go past the hooks from now on. `why` lasts as long as the process.
void shipped_lose_reach(const char *why, bool is_late);

// Notes the adopted strategy in a capture that has just been opened.
void shipped_describe(void);

// Turns the built-in strategy off. What it holds goes out with the next call, or by the watchdog.
void shipped_stop(void);

// A function of the library that does this one's work, or NULL if none does.
void *shipped_delegate(const char *name);
