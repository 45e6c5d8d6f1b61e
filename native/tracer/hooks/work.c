#include "work.h"

#include "../cures/flush.h"
#include "../cures/replay/callbacks.h"
#include "../cures/replay/replay.h"

struct backlog work_settle(struct call *call, struct queue *queue) {
    if (!queue)
        return (struct backlog){0};
    call->thread->last_queue = queue;
    lock_take(&queue->lock);
    replay_interrupt(queue);
    bool must_send = queue_holds_launches(queue);
    queue->settler = call->thread;
    struct backlog backlog = {queue->sent > queue->finished, queue->last_launch > queue->finished,
                              queue->sent, hash_mix(queue->signature, call->function)};
    lock_release(&queue->lock);
    if (must_send) {
        outbox_send(queue);
        call_book_lap(call, PHASE_ENQUEUE);
    }
    ASSERT_NO_LOCK();
    return backlog;
}

struct point work_add_command(struct call *call, struct queue *queue, bool needs_flush,
                              const cl_event *event) {
    if (!queue)
        return (struct point){0};
    lock_take(&queue->lock);
    struct point point = {queue, ++queue->sent};
    queue->flush_needed |= needs_flush || event;
    if (queue->settler != call->thread)
        queue->settler = NULL;
    call_note_command(call, queue);
    lock_release(&queue->lock);
    events_add(call, point, event, false);
    return point;
}

uint64_t work_end_batch(struct call *call, struct queue *queue, int flags) {
    if (!queue)
        return 0;
    lock_take(&queue->lock);
    bool is_output = flags & BATCH_OUTPUT;
    // An output after a wait is a step too, or a frame that waits after each kernel has no end.
    bool is_step = queue->launches || (is_output && queue->output_due);
    uint64_t step = hash_mix(hash_mix(queue->signature, (uintptr_t)queue), is_output) | 1;
    if (flags & BATCH_WAITED && queue->last_launch > queue->finished)
        count_add(COUNT_WAITS, 1);
    queue->signature = queue->launches = 0;
    queue->first_flush = 0;
    queue->output_due &= !is_output;
    call_note_batch_end(call, queue, flags);
    lock_release(&queue->lock);
    call_book_lap(call, PHASE_PROBE);
    return is_step ? step : 0;
}

void work_finish(struct call *call, struct point point) {
    struct queue *queue = point.queue;
    if (!queue)
        return;
    lock_take(&queue->lock);
    queue->finished = MAX(queue->finished, point.position);
    // A blocking command gets its position when it returns, after those that other threads have
    // added meanwhile. Those it has not flushed.
    if (queue->finished == queue->sent && queue->settler == call->thread)
        flush_note(queue);
    lock_release(&queue->lock);
    call_note_finish(call, point);
    if (queue->replay) {
        callbacks_catch_up();
        call_book_lap(call, PHASE_WAIT);
    }
}

cl_int work_take_error(struct queue *queue) {
    if (!queue || !queue->replay)
        return CL_SUCCESS;
    lock_take(&queue->lock);
    cl_int error = queue->error;
    queue->error = CL_SUCCESS;
    lock_release(&queue->lock);
    return error;
}
