// How the built-in strategy is doing, and telling the user when it is not.
#pragma once

#include "../counts.h"
#include "clprobe_cure.h"

// From now on, counts are kept and problems are told.
void state_begin(const char *strategy);

// The first problem is kept, and is told once. CLPROBE_OFF overrules any, and is not told.
void state_set(enum clprobe_state state, const char *reason);

// Whether there is such a strategy in this process, and this library runs it.
extern atomic_bool shipped_is_in_charge;

// Done early, because it takes the linker's lock.
void shipped_find_logcat(void);

void shipped_add_count(enum count count, uint32_t amount);

// Every count passes here, for clprobe_count and to notice a cure that never acts.
static inline void shipped_count(enum count count, uint32_t amount) {
    if (atomic_load_explicit(&shipped_is_in_charge, memory_order_relaxed))
        shipped_add_count(count, amount);
}

// At exit.
void shipped_finish(void);

// The answers for clprobe_cure.h.
enum clprobe_state state_current(void);
const char *state_reason(void);
const char *state_strategy(void);
const char *state_count(unsigned index, uint64_t *value);
