// flush=N: drop the program's flushes, and flush after every N launches instead.
//
// A dropped flush is owed, and the watchdog makes it good if the program falls silent. The caller
// holds the queue's lock, and flushes when told to.
#pragma once

#include "../counts.h"
#include "../objects/queue.h"
#include "strategy.h"

// Whether to drop a flush that the program asks for.
static inline bool flush_drops(const struct strategy *strategy, const struct queue *queue) {
    if (strategy->flush)
        count_add(queue->flush_needed ? COUNT_FLUSH_NEEDED : COUNT_FLUSH_APPLIED, 1);
    return strategy->flush && !queue->flush_needed;
}

// Whether to add one after a launch.
static inline bool flush_is_due(const struct strategy *strategy, const struct queue *queue) {
    bool due = strategy->flush && queue->unflushed >= strategy->flush;
    if (due)
        count_add(COUNT_FLUSH_APPLIED, 1);
    return due;
}

// Notes that all which the driver has been given is about to be flushed.
static inline void flush_note(struct queue *queue) {
    queue->unflushed = 0;
    queue->flush_needed = queue->flush_owed = false;
}
