// One thread's running totals. They live in the capture, so they are on disk even after SIGKILL.
#pragma once

#include "../../capture.h"
#include "../counts.h"
#include "../objects/kernel.h"
#include "presence.h"

// What the recorder adds up about a program's transfers, beside how often each happened.
#define SUMS(X)                                \
    X(ASYNC_UPLOADS, "async-upload-bytes")     \
    X(FETCHING_MAPS, "fetching-map-bytes")     \
    X(READ_WRITE_MAPS, "read-write-map-bytes") \
    X(READ_MAPPED, "read-mapped-cpu")          \
    X(WRITE_MAPPED, "write-mapped-cpu")

enum sum {
#define X(id, name) SUM_##id,
    SUMS(X)
#undef X
        SUM_KINDS
};

enum { MOST_OBSTACLES = 128 };

// Where each kind begins among a thread's tallies.
enum {
    FIRST_CALL = 0,
    FIRST_WAIT = FIRST_CALL + FUNCTION_COUNT,
    FIRST_COUNT = FIRST_WAIT + FUNCTION_COUNT,
    FIRST_SUM = FIRST_COUNT + COUNT_KINDS,
    FIRST_OBSTACLE = FIRST_SUM + SUM_KINDS,
    FIRST_KERNEL = FIRST_OBSTACLE + MOST_OBSTACLES,
    TALLY_PLACES = FIRST_KERNEL + MOST_KERNEL_NAMES,
};

struct cost {
    int64_t cpu, wall;
};

struct tallies {
    int tid;
    unsigned count;
    struct tallies *next_spare;
    struct tally unrecorded; // stands in when the capture has no room
    struct tally *at[TALLY_PLACES];
    struct reported { // in the order in which they were made, as of the last growth record
        const struct tally *tally;
        uint32_t number;
        int64_t calls, cpu, wall;
    } reported[TALLY_PLACES];
    struct growth_entry growth[TALLY_PLACES];
};

// For the calling thread, until it gives them back. NULL if memory has run out.
struct tallies *tallies_obtain(void);
void tallies_give_back(struct tallies *tallies);

// `name` is needed only for a kernel's.
RECORDER(struct tally *, tallies_open, struct tallies *tallies, unsigned place,
         const struct kernel_name *name);

struct tally *tallies_of_obstacle(struct tallies *tallies, enum count count,
                                  const struct kernel_name *kernel, int argument);

static inline struct tally *tallies_at(struct tallies *tallies, unsigned place) {
    return tallies->at[place] ?: tallies_open(tallies, place, NULL);
}

static inline struct tally *tallies_of_kernel(struct tallies *tallies,
                                              const struct kernel_name *name) {
    unsigned place = FIRST_KERNEL + name->index;
    return tallies->at[place] ?: tallies_open(tallies, place, name);
}

ALWAYS_INLINE void tally_add(struct tally *tally, struct cost cost, int64_t now) {
    tally->cpu += cost.cpu;
    tally->wall += cost.wall;
    tally->calls++;
    if (__builtin_expect(cost.wall < tally->min || cost.wall > tally->max, false)) {
        tally->min = MIN(tally->min, cost.wall);
        tally->max = MAX(tally->max, cost.wall);
        tally->first_end = tally->first_end ?: now;
    }
}

static inline void tallies_add_to_sum(struct tallies *tallies, enum sum sum, int64_t amount) {
    struct tally *tally = tallies_at(tallies, FIRST_SUM + sum);
    tally->cpu += amount;
    tally->calls++;
}

// Records how much they have grown since the last time.
void tallies_record_growth(struct tallies *tallies, struct growth growth);

void tallies_abandon(void);
