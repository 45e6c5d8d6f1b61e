// Which cures may act. This is the only place where that is decided.
//
// The *holding* cures, replay, flush=N and args, put calls off or drop them. That is safe only
// while every call to the driver passes through our hooks.
#pragma once

#include "../binding/loads.h"
#include "strategy.h"

enum { GATE_OFF = 1 << 0, GATE_CLOSED = 1 << 1 };

extern atomic_uint gate_state;
extern const struct strategy gate_original;

// False while all cures are switched off.
static inline bool gate_is_on(void) {
    return !(atomic_load_explicit(&gate_state, memory_order_relaxed) & GATE_OFF);
}

// The strategy for a call, given its place in the user's list.
static inline const struct strategy *gate_strategy(unsigned variant) {
    return gate_is_on() ? &strategies.at[variant] : &gate_original;
}

// Whether the holding cures may act. Ask under the queue's lock, so that whatever is held just
// before the answer changes is found by gate_send_held.
static inline bool gate_may_hold(void) {
    return !atomic_load_explicit(&gate_state, memory_order_relaxed) && loads_are_examined();
}

// The rest may be called from any thread that holds no lock.

// Whoever may hold work back first says how all of it can be sent.
void gate_set_sender(void (*send_all)(void));

// Gives the driver every held launch and owed flush before it returns.
void gate_send_held(void);

// Switches all cures off or on, the waits too.
void gate_switch(bool on);

// Turns the holding cures off for good, because a call may have gone past the hooks. `why` must
// last as long as the process.
void gate_close(const char *why);

// Why the holding cures are off for good, or NULL.
const char *gate_reason(void);
