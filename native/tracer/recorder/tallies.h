// One thread's running totals. They live in the capture, so they are on disk even after SIGKILL.
#pragma once

#include "../../capture.h"
#include "../counts.h"
#include "../objects/kernel.h"

// Where each kind begins among a thread's tallies.
enum {
    FIRST_CALL = 0,
    FIRST_WAIT = FIRST_CALL + FUNCTION_COUNT,
    FIRST_COUNT = FIRST_WAIT + FUNCTION_COUNT,
    FIRST_KERNEL = FIRST_COUNT + COUNT_KINDS,
    TALLY_PLACES = FIRST_KERNEL + MOST_KERNEL_NAMES,
};

struct cost {
    int64_t cpu, wall;
};

struct tallies {
    int tid;
    unsigned count;
    struct tally unrecorded; // stands in when the capture has no room
    struct tally *at[TALLY_PLACES];
    struct reported { // in the order in which they were made, as of the last growth record
        const struct tally *tally;
        uint32_t number;
        int64_t calls, cpu, wall;
    } reported[TALLY_PLACES];
    struct growth_entry growth[TALLY_PLACES];
};

// `name` is needed only for a kernel's.
RARE struct tally *tallies_open(struct tallies *tallies, unsigned place,
                                const struct kernel_name *name);

static inline struct tally *tallies_at(struct tallies *tallies, unsigned place) {
    return tallies->at[place] ?: tallies_open(tallies, place, NULL);
}

static inline struct tally *tallies_of_kernel(struct tallies *tallies,
                                              const struct kernel_name *name) {
    unsigned place = FIRST_KERNEL + name->index;
    return tallies->at[place] ?: tallies_open(tallies, place, name);
}

static inline void tally_add(struct tally *tally, struct cost cost, int64_t now) {
    tally->cpu += cost.cpu;
    tally->wall += cost.wall;
    tally->calls++;
    if (__builtin_expect(cost.wall < tally->min || cost.wall > tally->max, false)) {
        tally->min = MIN(tally->min, cost.wall);
        tally->max = MAX(tally->max, cost.wall);
        tally->first_end = tally->first_end ?: now;
    }
}

// Records how much they have grown since the last time.
void tallies_record_growth(struct tallies *tallies, struct growth growth);

// Another thread takes them over. Totals that several threads have added to belong to thread 0.
void tallies_disown(struct tallies *tallies);

void tallies_abandon(void);
