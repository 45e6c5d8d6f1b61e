// A thread of the cures' own. It starts when it first has work, and never keeps a process alive:
// it ends, as soon as it is idle, when a thread that has given it work ends.
#pragma once

#include "../../system.h"

enum { WORKER_RUNNING = 1 << 0, WORKER_CALLED = 1 << 1, WORKER_DISMISSED = 1 << 2 };

struct worker {
    const char *name;
    void *(*routine)(void *); // calls worker_serve
    bool (*work)(void);       // true if it wants to be called again
    int64_t delay;            // between a call and the work
    atomic_int state;
    _Atomic(pthread_key_t *) key; // its destructor tells us that a caller has ended
};

void *worker_serve(struct worker *worker);
RARE bool worker_wake(struct worker *worker);

// Makes sure that the work begins after this call. False if no thread can be started.
static inline bool worker_call(struct worker *worker) {
    return worker->state & WORKER_CALLED || worker_wake(worker);
}

// For a forked child.
static inline void worker_abandon(struct worker *worker) {
    worker->state = 0;
}
