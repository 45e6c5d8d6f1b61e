// Records of single calls, from which Python tells a wait for the device from a call's own work.
//
// A blocking read is both. So may be a release, or a read that should not block. A call's own work
// is what it takes on an idle queue, where it has nothing to wait for. So slow calls are recorded,
// and enough of their like on an idle queue to hold them against. Launches are in batches.h.
#pragma once

#include "accounts.h"

#define SLOW_CALL (200 * MICROSECOND)

// Whether a call that has ended is worth a record. After a slow one, the next few of its function
// are too, since one of them may find the queue idle.
static inline bool calls_is_wanted(const struct accounts *accounts, enum function function,
                                   struct cost cost) {
    return cost.wall >= SLOW_CALL || accounts->watched[function];
}

// Counts a transfer. True for the first few of its kind and size, and after them for 1 in 16.
RECORDER(bool, calls_is_sample, struct accounts *accounts, enum function function, bool is_blocking,
         uint64_t bytes);

// Records a call that ends now. This fills in its thread, count and end, and whether it slept.
RECORDER(void, calls_add, struct accounts *accounts, struct call_record call);
