// The plan: what to run, as plain data. clprobe/plan/plan.py defines it and encode.py writes it.
#pragma once

#include "../system.h"
#include "../wait.h"

enum op {
    OP_WRITE,
    OP_LAUNCH,
    OP_REPLAY,
    OP_PROFILE,
    OP_FLUSH,
    OP_FINISH,
    OP_MARK,
    OP_BARRIER,
    OP_READ,
    OP_MAP,
    OP_UNMAP,
    OP_CALLBACK,
    OP_POLL,
    OP_PREDICT,
    OP_WAIT,
    OP_ARGUMENTS,
    OP_WATCH_CALLBACK,
    OP_AWAIT_CALLBACK,
    OP_COUNT
};

enum queue { QUEUE_MAIN, QUEUE_TRANSFER, QUEUE_THROTTLED, QUEUE_PROFILING, QUEUE_COUNT };

enum { SLOTS = 2 }; // frames in flight

#define LIST(type)      \
    struct {            \
        uint32_t count; \
        type *at;       \
    }

typedef LIST(const char) blob; // followed by a NUL
typedef LIST(const uint32_t) numbers;

struct allocation {
    uint32_t size, width, height, half, mappable;
    blob data;
};

struct launch {
    blob function;
    numbers allocations, integers;
    size_t global[2], local[2];
    bool has_event; // it asks for one, and releases it unread
};

struct step {
    uint32_t op, phase, queue, allocation, blocking;
    numbers launches;
    void *recording; // made by the device module
};

typedef LIST(struct step) steps;

// One half of a frame.
struct stage {
    steps of_slot[SLOTS];
    struct wait_history *histories; // by the step's place, so that each wait has its own
};

struct routine {
    uint32_t lag, period_us;
    struct stage submit, collect;
};

struct turn {
    uint32_t routine, round, lead_in, frames;
};

struct example {
    blob input, expected;
};

struct plan {
    uint32_t platform, device, timeout_seconds;
    numbers cpus;
    numbers context_hints; // pairs of a property and its value
    blob source, options;
    LIST(struct allocation) allocations;
    LIST(struct launch) launches;
    LIST(struct example) examples;
    LIST(struct routine) routines;
    LIST(struct turn) turns;
};

// Returns a plan whose every index and size has been checked, or ends the agent.
struct plan plan_load(const char *path);
