// A launch, written down by what it means: two do the same if their descriptions are equal.
//
// A kernel is its program and name, and a view is its parent and description. So it does not matter
// whether the program keeps those objects or makes them anew.
#pragma once

#include "../../counts.h"
#include "../../objects/kernel.h"

struct shape {
    uint64_t program; // its identity
    const struct kernel_name *name;
    uint16_t dimensions;
    bool has_offset, has_local;
    size_t offset[3], global[3], local[3];
};

struct launch {
    struct shape shape;
    struct bytes arguments; // the kernel's own, unless the launch is a copy
};

// Why a launch cannot be replayed, and which argument is to blame, or -1.
struct obstacle {
    _Alignas(8) enum count reason;
    int argument;
};
#define NO_OBSTACLE ((struct obstacle){COUNT_REPLAY_APPLIED, -1})

static inline bool is_obstacle(struct obstacle obstacle) {
    return obstacle.reason != COUNT_REPLAY_APPLIED;
}

// An *open* argument is a value that may differ from one replay to the next. A mask has a bit for
// each of a kernel's first 64 arguments.
typedef uint64_t open_mask;

static inline bool is_open(open_mask open, size_t index) {
    return index < 64 && open >> index & 1;
}

// False if the kernel cannot be copied, or the range is not a valid one.
bool launch_describe(struct launch *launch, const struct kernel *kernel, const struct range *range);

// False if memory has run out. `to` must be all zeros, or a copy.
bool launch_copy(struct launch *to, const struct launch *from);

// Both leave out the values that are open.
uint64_t launch_key(const struct launch *launch, open_mask open);
bool launch_equals(const struct launch *a, const struct launch *b, open_mask open);

// The first argument whose kind is not among `kinds`, which has a bit for each.
struct obstacle launch_obstacle(const struct launch *launch, uint32_t kinds);

// How two launches of one kernel differ. If only in values, `*values` says in which.
struct obstacle launch_difference(const struct launch *a, const struct launch *b,
                                  open_mask *values);
