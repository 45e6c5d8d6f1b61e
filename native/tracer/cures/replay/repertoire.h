// The steps and stretches that one queue knows. The caller holds the queue's lock for all of these,
// except repertoire_free.
#pragma once

#include "stretch.h"

// What has been taken out of a repertoire. Freeing it calls the driver, so that comes later.
struct retired {
    struct step *steps;
    struct stretch *stretches;
};

// All zeros is empty.
struct repertoire {
    struct step *steps[1024];
    struct stretch *stretches[128]; // by their first launch, the newest first
    unsigned stretch_count;
    struct retired retired;
};

struct step *repertoire_step(const struct repertoire *repertoire, const struct launch *launch,
                             uint64_t key, open_mask open);

// Both take over the caller's reference.
void repertoire_add_step(struct repertoire *repertoire, struct step *step);
void repertoire_add_stretch(struct repertoire *repertoire, struct stretch *stretch);

bool repertoire_has_room(const struct repertoire *repertoire);

// The stretch of exactly these steps, whether it is ready or not.
struct stretch *repertoire_stretch(const struct repertoire *repertoire, struct step *const *steps,
                                   uint32_t length);

// A stretch that is ready, begins with these steps, and goes on with this launch. With no launch,
// any will do that goes on at all.
struct stretch *repertoire_continue(const struct repertoire *repertoire, struct step *const *steps,
                                    uint32_t length, const struct launch *launch);

void repertoire_retire(struct repertoire *repertoire, struct stretch *stretch);

// Retires what is obsolete, and what was last used before this position of the queue.
void repertoire_sweep(struct repertoire *repertoire, uint64_t position);

// Whether any of these steps has been retired.
bool repertoire_has_lost(struct step *const *steps, uint32_t length);

void repertoire_free(struct retired retired);
