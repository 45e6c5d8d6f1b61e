// Which strategy is in force. Several take turns, and a turn holds for the whole process.
//
// The first turn has no cure, and shows how busy the driver's threads are by themselves. When a
// cure has woken one of them, a *rest* follows its turn: no cure is on until that thread is quiet
// again, so that the next strategy does not pay for it. Rests are not measured.
#pragma once

#include "../../system.h"

enum { VARIANT_BITS = 4 };

// Changes with each turn. Its low bits are the strategy's place in the list: its variant.
extern atomic_uint turns_state;

static inline unsigned turns_current(void) {
    return atomic_load_explicit(&turns_state, memory_order_relaxed);
}

static inline unsigned turns_variant(unsigned turn) {
    return turn & ((1 << VARIANT_BITS) - 1);
}

static inline unsigned turns_round(unsigned turn) {
    return turn >> VARIANT_BITS;
}

// `order` lists variants, joined by commas, and is used again and again. Without one, the
// strategies go forwards and then backwards, which cancels a steady drift.
void turns_configure(unsigned strategy_count, const char *order);

// Names the variant that has no cure. It may be the one after the last, and then only rests have
// it.
void turns_rest_under(unsigned variant);

// The driver has started this thread.
void turns_watch_thread(int tid);

// Begins with the first turn: when recording begins, and in a forked child.
void turns_restart(void);

// Counts a step of the program towards the turn's length. Steps with equal keys are taken for the
// same step of different frames. True if that ended the turn.
bool turns_count(uint64_t key, int64_t now);

// A cure has only now become ready, so in the first round its turn starts counting again.
void turns_prolong(void);
