// What the capture says about a read, a write or a map, beyond its time.
#pragma once

#include "../objects/queue.h"
#include "accounts.h"

// A transfer, as the program gave it. For a rectangle or an image, `region` stands for `bytes`.
struct transfer_facts {
    enum phase phase;
    size_t bytes;
    const void *host;   // for a map, known only afterwards
    cl_ulong map_flags; // 0 unless it is a map
    cl_mem image;
    const size_t *region, *host_origin;
    size_t row_pitch, slice_pitch;
};

// The driver has accepted it. Returns its size in bytes. `queue` is the queue's number in the
// capture. `event` is NULL if the transfer has finished, and is needed only with outputs_wanted.
RECORDER(uint64_t, transfers_add, struct accounts *accounts, const union opencl *cl,
         enum function function, const struct transfer_facts *facts, bool is_blocking,
         int32_t queue, cl_event event);

// In bytes, or for an image in pixels. The arguments have not been checked yet.
static inline uint64_t transfers_volume(const struct transfer_facts *facts) {
    const size_t *region = facts->region;
    return region ? (uint64_t)region[0] * region[1] * region[2] : facts->bytes;
}
