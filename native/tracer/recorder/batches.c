#include "batches.h"

// A program that never waits loses no more than this of its launches to SIGKILL.
#define OLDEST_BATCH (2 * SECOND)

static atomic_int queue_count, batch_count;
static _Atomic(uint64_t) described[4096]; // batches whose launches are in the capture

RARE struct batches *batches_make(void) {
    struct batches *batches = calloc(1, sizeof *batches);
    if (batches)
        batches->queue = queue_count++;
    return batches;
}

RARE void batches_begin(struct queue *queue, int tid, int64_t time) {
    batches_cut(queue);
    struct batch *batch = &queue->batches->open;
    batch->number = batch_count++;
    batch->queue = queue->batches->queue;
    batch->tid = tid;
    batch->begin = batch->begin ?: time;
    if (queue->facts.flags & CL_QUEUE_PROFILING_ENABLE && !queue->facts.profiling_added)
        batch->flags |= BATCH_PROFILED;
    queue->batches->last = NULL;
    queue->batches->variant = turns_variant(turns_current());
    const struct sampling *sampling = &queue->batches->sampling[queue->batches->variant];
    queue->batches->is_sampled = sampling->launches >= sampling->next;
}

void batches_add_cost(struct queue *queue, const struct kernel_name *kernel, int flags, int64_t cpu,
                      int64_t wall) {
    struct launch_cost *cost = bytes_extend(&queue->batches->costs, sizeof *cost);
    if (cost)
        *cost = (struct launch_cost){
            (uint16_t)kernel->index, (uint16_t)flags, (uint32_t)(queue->sent - queue->finished),
            (uint32_t)MIN(cpu, UINT32_MAX), (uint32_t)MIN(wall, UINT32_MAX)};
}

// The next sample comes when the launches have grown by an eighth. So the first batches are all
// sampled, and a long trace has little more of these records than a short one.
static void record_costs(struct batches *batches) {
    const struct batch *batch = &batches->open;
    struct sampling *sampling = &batches->sampling[batches->variant];
    if (batches->is_sampled) {
        struct launch_costs head = {batch->tid, (int32_t)batches->variant, batch->signature,
                                    batch->end};
        capture_add(RECORD_LAUNCH_COSTS, &head, sizeof head, batches->costs.at,
                    batches->costs.size);
        batches->costs.size = 0;
        sampling->next = sampling->launches + sampling->launches / 8;
    }
    sampling->launches += (uint64_t)batch->kernels;
}

void batches_add_flush(struct queue *queue, int64_t now) {
    struct batches *batches = queue->batches;
    batches->last_call = now;
    if (!batches->launches.size)
        return;
    batches->open.flushes++;
    ((struct launch_entry *)(batches->launches.at + batches->launches.size))[-1].flushed = true;
    if (now - ((struct launch_entry *)batches->launches.at)->time >= OLDEST_BATCH)
        batches_cut(queue);
}

void batches_add_upload(struct queue *queue, uint64_t bytes, int64_t begin, int64_t end) {
    struct batch *batch = &queue->batches->open;
    batch->flags |= BATCH_UPLOAD;
    batch->begin = batch->begin ?: begin;
    batch->uploaded += (int64_t)bytes;
    queue->batches->last_call = end;
}

static bool is_new(const struct batch *batch) {
    uint64_t key = hash_mix(batch->signature, batch->sizes);
    return atomic_exchange(&described[hash_slot(key, COUNT(described))], key) != key;
}

void batches_close(struct queue *queue, int flags, int64_t now) {
    struct batches *batches = queue->batches;
    struct batch *batch = &batches->open;
    if (batch->kernels) {
        batch->end = now;
        batches->last = capture_add(RECORD_BATCH, batch, sizeof *batch, NULL, 0);
        if (is_new(batch) || batches->paused || flags & BATCH_CUT)
            capture_add(RECORD_LAUNCHES, &(int64_t){batch->number}, sizeof(int64_t),
                        batches->launches.at, batches->launches.size);
        record_costs(batches);
        __auto_type flight = &batches->in_flight[++batches->closed % BATCHES_IN_FLIGHT];
        flight->batch = batches->last;
        flight->position = queue->last_launch;
        *batch = (struct batch){0};
        batches->launches.size = batches->paused = 0;
        batches->was_cut = flags & BATCH_CUT;
    }
    if (batches->last)
        batches->last->flags |= flags;
}

void batches_add_output(struct queue *queue, uint64_t position, uint64_t bytes) {
    struct batches *batches = queue->batches;
    if (!batches->last)
        return;
    batches->last->downloaded += (int64_t)bytes;
    __auto_type flight = &batches->in_flight[batches->closed % BATCHES_IN_FLIGHT];
    flight->batch = batches->last;
    flight->position = position;
}

void batches_finish(struct queue *queue, uint64_t position, int64_t now) {
    for (size_t i = 0; i < BATCHES_IN_FLIGHT; i++) {
        __auto_type flight = &queue->batches->in_flight[i];
        if (flight->batch && flight->position <= position) {
            flight->batch->done = now;
            flight->batch = NULL;
        }
    }
}

void batches_cut(struct queue *queue) {
    if (queue->batches && queue->batches->open.kernels)
        batches_close(queue, BATCH_CUT, queue->batches->last_launch);
}

void batches_abandon(void) {
    queue_count = batch_count = 0;
    memset(described, 0, sizeof described);
}
