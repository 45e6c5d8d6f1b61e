// Telling a call's wait for the device from its own work.
//
// A blocking read is both. So may be an enqueue on a full queue, a release, or a read that should
// not block. A call's own work is what it takes on a drained queue, where it has nothing to wait
// for. So now and then the queue is drained first, and in other calls the rest is the wait.
#pragma once

#include "../objects/queue.h"
#include "thread.h"

// One call. Those with the same key are taken to cost the same.
struct split {
    struct queue *queue;
    uint64_t key;
    enum {
        SPLIT_BLOCKING, // it waits by definition
        SPLIT_LAUNCH,   // these two are left alone unless they keep being slow on a busy queue
        SPLIT_OTHER,
    } kind;
    bool busy; // the queue has work that the call might wait for
};

// The last three measurements of one thing.
struct estimate {
    struct cost samples[3];
    unsigned count;
};

struct splits {
    atomic_int wanted; // sites that want a sample, not counting blocking ones
    struct estimate first_launches;
    _Atomic(int64_t) slow_launch; // one that takes this long may have waited
    struct slow_launches {
        uint64_t latest; // its position
        bool was_in_streak;
        uint64_t rooms[4]; // for the last few, the launches since the queue was empty or slow
        unsigned count;
    } slow_launches;
    struct site {
        uint64_t key;
        unsigned calls; // blocking ones, or slow ones
        struct estimate own;
    } sites[64];
};

// Other calls that are quicker than this are not looked into.
#define SPLIT_SLOW_CALL (200 * MICROSECOND)

// NULL if memory has run out.
struct splits *split_prepare(struct queue *queue);

// Before the call: drains the queue if a sample is due, and is true if it did.
bool split_drain(struct split *split, const struct thread *thread);

// After it: the part that was a wait. `known` is false if nothing tells the two apart yet.
struct cost split_wait(const struct split *split, struct thread *thread, struct cost whole,
                       bool *known);

// The first few launches after a wait cannot have found the queue full, so they set the standard.
enum { SPLIT_FIRST_LAUNCHES = 4 };

// The caller holds the queue's lock.
RARE void split_note_first_launch(struct splits *splits, struct cost cost);
