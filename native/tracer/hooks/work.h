// What hooks tell a queue about its work, and what the cures and the recorder make of that.
#pragma once

#include "../recorder/batches.h"
#include "call.h"
#include "events.h"

// What a queue still has to do, as far as the program knows.
struct backlog {
    bool commands, launches;
    uint64_t position; // of its last command
    uint64_t site;     // tells this moment from the others of a frame
};

// Before any command but a launch: sends whatever a cure holds back. The queue may be NULL.
struct backlog work_settle(struct call *call, struct queue *queue);

// After the driver has accepted such a command. `event` is the program's, if it asked for one.
struct point work_add_command(struct call *call, struct queue *queue, bool needs_flush,
                              const cl_event *event);

// Before a wait or an output, as the batch flags say: ends the queue's batch. Returns a step for
// call_end_wait, or 0 if no launch has come before.
uint64_t work_end_batch(struct call *call, struct queue *queue, int flags);

// After a wait, once its time is booked: all up to this point has finished.
void work_finish(struct call *call, struct point point);

// The error, if any, of launches that a cure sent after it had told the program that all was well.
cl_int work_take_error(struct queue *queue);

// Adds a launch that the recorder has been told of. The caller holds the queue's lock.
ALWAYS_INLINE void work_advance(const struct call *call, struct queue *queue,
                                const struct kernel_name *name) {
    queue->last_launch = ++queue->sent;
    queue->launches++;
    queue->unflushed++;
    queue->signature = hash_mix(queue->signature, name->key);
    queue->output_due = true;
    queue->settler = NULL;
    call->thread->last_queue = call->thread->launch_queue = queue;
    call->thread->polling = false;
}

// Tells the recorder too.
ALWAYS_INLINE struct launch_place work_count_launch(struct call *call, struct queue *queue,
                                                    const struct kernel *kernel,
                                                    const struct range *range, bool is_live) {
    struct launch_place place = {0};
    if (call_is_recorded(call))
        place = call_note_launch(call, queue, batches_describe(kernel, range), is_live);
    work_advance(call, queue, kernel->name);
    return place;
}
