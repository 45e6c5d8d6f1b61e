// Whether every call to the driver passes through our hooks.
//
// Each library is examined when it has been loaded, before the program can use it. If it has a way
// past the hooks, the cures that hold or drop calls are turned off for good.
#pragma once

#include "loads.h"

// These must be called with no lock held.

// Examines the libraries that have been loaded since the last time.
void reach_update(void);

// The same, and then calls `work` as modules_visit does.
void reach_visit(void (*work)(void *state, bool is_whole), void *state);

RARE void reach_end_loads(void);

// Updates only if a load has ended. It is cheap enough for every call.
static inline void reach_refresh(void) {
    if (__builtin_expect(atomic_load_explicit(&loads_under_way, memory_order_relaxed), false))
        reach_end_loads();
}

// Before a dlopen by the code at `caller`.
void reach_expect(const char *name, bool is_deep, const void *caller);

RARE struct module *reach_find_module(const void *address);

// The module that holds an address, once it has been examined. Never NULL.
ALWAYS_INLINE struct module *reach_module(const void *address) {
    return modules_recall(address) ?: reach_find_module(address);
}

// Calls can now go past the hooks. The three parts make the sentence that says why.
void reach_lose(const char *who, const char *does, const char *what);

// A library that loading us sooner would have reached, or NULL.
const char *reach_too_late_for(void);
