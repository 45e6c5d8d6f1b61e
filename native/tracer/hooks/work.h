// What hooks tell a queue about its work, and what the cures and the recorder make of that.
#pragma once

#include "../recorder/batches.h"
#include "call.h"

// Takes the queue's lock. True if its batches are being recorded.
ALWAYS_INLINE bool work_lock(const struct call *call, struct queue *queue) {
    lock_take(&queue->lock);
    if (call_is_recorded(call) && !queue->batches)
        queue->batches = batches_make();
    return call_is_recorded(call) && queue->batches;
}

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

// Gives the program's event its place.
void work_add_event(struct point point, const cl_event *event);

// Before a wait or an output, as the batch flags say: ends the queue's batch. Returns a step for
// thread_close_span, or 0 if no launch has come before.
uint64_t work_end_batch(struct call *call, struct queue *queue, int flags);

// After a wait, once its time is booked: all up to this point has finished.
void work_finish(struct call *call, struct point point);

// The error, if any, of launches that a cure sent after it had told the program that all was well.
cl_int work_take_error(struct queue *queue);

// Tallies a call that has waited or asked for an output, ends the span, and leaves.
void work_leave(struct call *call, int span_flags, uint64_t step);

// A thread that never waits would otherwise have one span for its whole life.
#define LONGEST_SPAN (20 * MILLISECOND)

// Books a launch, whether the program enqueues it or replays it from its own recording. The
// caller holds the queue's lock, and passes on what work_lock returned.
ALWAYS_INLINE void work_add_launch(struct call *call, struct queue *queue, bool recorded,
                                   struct launch_facts facts, struct cost cost) {
    struct thread *thread = call->thread;
    if (recorded) {
        batches_add_launch(queue, facts, thread->tallies->tid, call->begin, thread->mark);
        tally_add(tallies_of_kernel(thread->tallies, facts.name), cost, thread->mark);
        thread->span->kernels++;
    }
    queue->last_launch = ++queue->sent;
    queue->launches++;
    queue->unflushed++;
    queue->signature = hash_mix(queue->signature, facts.name->key);
    queue->output_due = true;
    thread->last_queue = thread->launch_queue = queue;
    thread->polling = false;
}

// Tallies a launch or a flush, and leaves.
ALWAYS_INLINE void work_leave_submission(struct call *call, uint64_t step) {
    struct thread *thread = call->thread;
    call_tally(call);
    if (step || (thread->recording && thread->mark - thread->span->submitted >= LONGEST_SPAN))
        thread_close_span(thread, 0, step);
    call_leave(call);
}

ALWAYS_INLINE void work_leave_launch(struct call *call, const struct queue *queue) {
    if (call_is_recorded(call) && process_note_device(queue, true))
        call_book_lap(call, PHASE_PROBE);
    work_leave_submission(call, 0);
}
