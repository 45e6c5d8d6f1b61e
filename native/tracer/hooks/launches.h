// Booking launches, whether the program enqueues them or replays them from its own recording.
#pragma once

#include "work.h"

// A thread that never waits would otherwise have one span for its whole life.
#define LONGEST_SPAN (20 * MILLISECOND)

// The caller holds the queue's lock, and passes on what work_lock returned.
ALWAYS_INLINE void launches_add(struct call *call, struct queue *queue, bool recorded,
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
    thread->last_queue = queue;
    thread->polling = false;
}

ALWAYS_INLINE void launches_end_call(struct call *call, uint64_t step) {
    struct thread *thread = call->thread;
    call_tally(call);
    if (step || (thread->recording && thread->mark - thread->span->submitted >= LONGEST_SPAN))
        thread_close_span(thread, 0, step);
    call_leave(call);
}

ALWAYS_INLINE void launches_leave(struct call *call, const struct queue *queue) {
    if (call_is_recorded(call) && process_note_device(queue, true))
        call_book_lap(call, PHASE_PROBE);
    launches_end_call(call, 0);
}
