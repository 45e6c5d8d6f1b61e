// Gathers each queue's launches into batches: see `struct batch` in capture.h.
//
// The caller holds the queue's lock for all of these.
#pragma once

#include "../../capture.h"
#include "../objects/kernel.h"
#include "../objects/queue.h"
#include "presence.h"
#include "turns.h"

enum { LONGEST_BATCH = 8192, BATCHES_IN_FLIGHT = 32 };
#define BATCH_PAUSE (2 * MILLISECOND)

// One launch, as the capture describes it.
struct launch_facts {
    const struct kernel_name *name;
    uint64_t work_items, local_sizes;
};

struct batches {
    int32_t queue;
    struct batch open;
    struct bytes launches; // the open batch's, each a launch_entry
    bool paused, was_cut;
    int64_t last_call, last_launch; // when each ended
    struct batch *last;             // in the capture, while no launch has followed it
    struct {
        struct batch *batch;
        uint64_t position; // when the queue has finished this, the batch is done
    } in_flight[BATCHES_IN_FLIGHT];
    unsigned closed;

    // What each launch cost is kept for a sample of the batches, under each strategy.
    bool is_sampled;
    unsigned variant;
    struct bytes costs; // the open batch's, each a launch_cost
    struct sampling {
        uint64_t launches, next;
    } sampling[1 << VARIANT_BITS];
};

// NULL if memory has run out.
RECORDER(struct batches *, batches_make, void);

// The first launch of a batch, or one past the longest.
RECORDER(void, batches_begin, struct queue *queue, int tid, int64_t time);

ALWAYS_INLINE struct launch_facts batches_describe(const struct kernel *kernel,
                                                   const struct range *range) {
    struct launch_facts facts = {kernel->name, 1, 0};
    const size_t *global = range->global, *local = range->local;
    cl_uint count = range->dimensions; // there are at most three, and loops cost more
    if (global)
        facts.work_items =
            (uint64_t)global[0] * (count > 1 ? global[1] : 1) * (count > 2 ? global[2] : 1);
    if (local)
        facts.local_sizes =
            local[0] + ((count > 1 ? local[1] : 0) << 10) + ((count > 2 ? local[2] : 0) << 20);
    return facts;
}

ALWAYS_INLINE void batches_add_launch(struct queue *queue, struct launch_facts facts, int tid,
                                      int64_t begin, int64_t end) {
    struct batches *batches = queue->batches;
    struct batch *batch = &batches->open;
    if (!batch->kernels || batch->kernels >= LONGEST_BATCH)
        batches_begin(queue, tid, begin);
    bool paused = (batch->kernels || batches->was_cut) && begin - batches->last_call >= BATCH_PAUSE;
    struct launch_entry *entry = bytes_extend(&batches->launches, sizeof *entry);
    if (entry)
        *entry = (struct launch_entry){facts.name->key, facts.work_items, begin, false, paused};
    batch->kernels++;
    batch->signature = hash_mix(batch->signature, facts.name->key);
    batch->sizes = hash_mix(batch->sizes, facts.local_sizes);
    batches->paused |= paused;
    batches->last_call = batches->last_launch = end;
}

// For the launch that was added last, if its batch is sampled.
RECORDER(void, batches_add_cost, struct queue *queue, const struct kernel_name *kernel, int flags,
         int64_t cpu, int64_t wall);

RECORDER(void, batches_add_flush, struct queue *queue, int64_t now);
RECORDER(void, batches_add_upload, struct queue *queue, uint64_t bytes, int64_t begin, int64_t end);

// A wait or an output, as `flags` say, ends the open batch or follows the one before.
RECORDER(void, batches_close, struct queue *queue, int flags, int64_t now);

// The last batch is not done until this output has arrived too.
RECORDER(void, batches_add_output, struct queue *queue, uint64_t position, uint64_t bytes);

RECORDER(void, batches_finish, struct queue *queue, uint64_t position, int64_t now);

// Ends the open batch for want of anything better: the queue or the process is ending.
RECORDER(void, batches_cut, struct queue *queue);

RECORDER(void, batches_abandon, void);
