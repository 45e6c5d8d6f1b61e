// Trying a driver's recordings before any of the program's launches is trusted to them.
#pragma once

#include "../../objects/queue.h"
#include "../../objects/resource.h"

// What has passed.
struct abilities {
    enum count verdict; // COUNT_REPLAY_APPLIED, or why nothing can be replayed
    uint32_t kinds;     // of argument: a bit for each
    bool events;        // a replay's own, and user events that stand in for its launches'
    bool updates;       // new values for arguments
    uint32_t shortest;  // a replay of fewer launches costs more than they do
    uint32_t longest;   // a longer stretch is recorded in pieces
};

// The kinds that are tried. Samplers and "no buffer" are not, because drivers have crashed on them.
enum {
    TRIED_KINDS = 1 << KIND_VALUE | 1 << KIND_LOCAL | 1 << KIND_BUFFER | 1 << KIND_SUB_BUFFER |
    1 << KIND_IMAGE | 1 << KIND_IMAGE_OF_BUFFER | 1 << KIND_ROW_OF_BUFFER
};

// The first call for a device builds a small program, and waits for its kernels. So call it only
// while the program makes a queue: OpenCL forbids that in a callback, and the device has no work
// yet that ours could be stuck behind.
struct abilities trial_of(const struct queue *queue);

// Whether a recording of this many launches runs them all. It builds and waits too.
bool trial_of_length(const struct queue *queue, uint32_t length);
