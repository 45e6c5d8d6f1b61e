// A stretch: steps that follow each other, and the driver's recording of them.
#pragma once

#include "../../../replayer.h"
#include "step.h"

struct stretch {
    atomic_int references;
    _Atomic(enum {STRETCH_UNRECORDED, STRETCH_READY, STRETCH_REFUSED}) state;

    // These belong to whoever is sending the queue's parcels.
    void *recording;
    replayer_releaser *release_recording;
    cl_event last_event; // the end of the last work that used it
    uint32_t replays, refusals;

    // These change under the queue's lock.
    struct stretch *next;
    uint64_t last_used;
    uint32_t misses;    // times in a row that launches were held for it in vain
    uint32_t silent_at; // after how many launches the program last fell silent in it

    uint32_t length;
    struct step *steps[];
};

// NULL if memory has run out.
struct stretch *stretch_make(struct step *const *steps, uint32_t length);

// The rest call the driver, so no lock may be held.

void stretch_record(struct stretch *stretch, const struct replayer *replayer);

// What to give the open arguments of a stretch's first launches: a `struct update` for each, in
// order, and their values.
struct updates {
    struct bytes list, values;
};

// Notes the open values of the launch at this place. False if memory has run out.
bool updates_add(struct updates *updates, uint32_t place, const struct launch *launch,
                 open_mask open);

// Sends the whole stretch with one call, or its first launches one by one. `event` may be NULL.
cl_int stretch_replay(const struct stretch *stretch, const struct replayer *replayer,
                      const struct updates *updates, cl_event *event);
cl_int stretch_send_live(const struct stretch *stretch, uint32_t count,
                         const struct replayer *replayer, const struct updates *updates,
                         cl_event *event);

// The last release frees it, once the device has finished with it.
void stretch_release(struct stretch *stretch);
