// flush=N: drop the program's flushes, and flush after every N launches instead.
//
// A dropped flush is owed, and the watchdog makes it good if the program falls silent. The caller
// holds the queue's lock, and flushes when told to.
#pragma once

#include "../objects/queue.h"
#include "../recorder/counting.h"
#include "gate.h"

// Whether to drop a flush that the program asks for.
static inline bool flush_drops(const struct strategy *strategy, const struct queue *queue) {
    if (!strategy->flush)
        return false;
    enum count outcome = !gate_may_hold()      ? COUNT_FLUSH_UNSEEN
                         : queue->flush_needed ? COUNT_FLUSH_NEEDED
                                               : COUNT_FLUSH_APPLIED;
    count_add(outcome, 1);
    return outcome == COUNT_FLUSH_APPLIED;
}

// Whether to add one after a launch.
static inline bool flush_is_due(const struct strategy *strategy, const struct queue *queue) {
    bool due = strategy->flush && queue->unflushed >= strategy->flush && gate_may_hold();
    if (due)
        count_add(COUNT_FLUSH_APPLIED, 1);
    return due;
}

// Notes that all which the driver has been given is about to be flushed. A flush stays owed for
// launches that it has not been given yet.
static inline void flush_note(struct queue *queue) {
    bool is_on_its_way = queue->has_parcels || (queue->sender && queue->sender != lock_me());
    queue->unflushed = 0;
    queue->flush_needed &= is_on_its_way;
    queue->flush_is_urgent &= is_on_its_way;
    queue->flush_owed &= is_on_its_way || queue->is_holding;
}
