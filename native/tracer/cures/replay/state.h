// What replay keeps for one queue. Only the files of this folder see it.
#pragma once

#include "../../objects/queue.h"
#include "repeats.h"
#include "repertoire.h"
#include "trial.h"

// Something for the driver: launches that were held, or with none, a stretch to record.
struct parcel {
    struct parcel *next;
    struct stretch *stretch;
    uint32_t count; // its first launches
    bool is_whole;  // so they go as one replay
    bool follows_flush;
    struct updates updates;
    struct standin *standins; // their events
};

// The steps that have come since the last cut, which may become a stretch.
struct draft {
    struct bytes steps;
    uint32_t calls; // that the driver got for them
    uint32_t live;  // launches among those calls
};

// The first two stay as they are. The rest change under the queue's lock.
struct replay {
    struct replayer replayer;
    struct abilities abilities;

    struct parcel *held;          // the launches being held: the start of its stretch
    struct parcel *first, **last; // the outbox
    _Atomic(struct standin *) spare_events;
    atomic_bool may_hold; // some stretch has been drafted

    struct repertoire repertoire;
    struct repeats repeats;
    struct draft draft;
    int64_t flushed_at;   // if a flush was the last call
    uint64_t interrupted; // the queue's position then
    uint64_t swept;       // and then
    bool is_crowded;
};
