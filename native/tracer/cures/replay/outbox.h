// Gives the driver what was held back, in order, and with no lock held.
//
// Under the queue's lock, work only moves to the outbox. One thread at a time is then the queue's
// *sender*. A thread with a later command for that queue waits until the sender is done, as it
// would for a full queue. Nobody else does: not a flush, not a release, and not the driver's
// callbacks. And the sender never waits for the program: see callbacks.h and queue_may_await_host.
#pragma once

#include "../../objects/queue.h"

struct parcel;

// The caller holds the queue's lock for these two.
void outbox_add(struct queue *queue, struct parcel *parcel);

static inline bool outbox_is_busy(const struct queue *queue) {
    return queue->has_parcels || queue->sender;
}

// Returns when the driver has all that was in the outbox, and then any flush that is owed.
void outbox_send(struct queue *queue);

// The same, but the caller stays the sender until outbox_leave, and holds the queue's lock in
// between. False, with no lock held, if it was the sender already.
bool outbox_enter(struct queue *queue);
void outbox_leave(struct queue *queue);
