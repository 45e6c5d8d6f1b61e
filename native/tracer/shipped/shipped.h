// The strategy that `clprobe ship` builds into the cure library, and when it may act.
//
// The tracer has this code too. In a program that carries a cure library, that library stands
// aside, and the tracer *adopts* its strategy as "original". So the program is measured as it
// ships.
#pragma once

#include "../../opencl.h"
#include "../counts.h"

// Whether there is such a strategy in this process, and this library runs it.
extern atomic_bool shipped_is_in_charge;

// Done early, because it takes the linker's lock.
void shipped_find_logcat(void);

// Chooses the strategies, given the list in CLPROBE_STRATEGY or NULL.
void shipped_configure(const char *list);

// During a visit to the modules: looks for other libraries of clprobe's.
void shipped_meet_modules(void);

// Another of clprobe's libraries comes first, and does this one's work.
bool shipped_stands_aside(void);

// Whether some strategy holds or drops calls.
bool shipped_holds_calls(void);

// Before a queue is made. It turns the built-in strategy off on a device that was not proved.
void shipped_check_device(const union opencl *cl, cl_device_id device);

// Calls may go past the hooks from now on. `why` lasts as long as the process.
void shipped_lose_reach(const char *why, bool is_late);

// Notes the adopted strategy in a capture that has just been opened.
void shipped_describe(void);

void shipped_add_count(enum count count, uint32_t amount);

// Every count passes here, for clprobe_count and to notice a cure that never acts.
static inline void shipped_count(enum count count, uint32_t amount) {
    if (atomic_load_explicit(&shipped_is_in_charge, memory_order_relaxed))
        shipped_add_count(count, amount);
}

// At exit.
void shipped_finish(void);
