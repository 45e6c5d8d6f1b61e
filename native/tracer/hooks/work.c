#include "work.h"

#include "../cures/replay.h"
#include "../recorder/device_times.h"

struct backlog work_settle(struct call *call, struct queue *queue) {
    if (!queue)
        return (struct backlog){0};
    call->thread->last_queue = queue;
    lock_take(&queue->lock);
    replay_end_run(queue);
    struct backlog backlog = {queue->sent > queue->finished, queue->last_launch > queue->finished,
                              queue->sent, hash_mix(queue->signature, call->function)};
    lock_release(&queue->lock);
    if (queue->replay)
        call_book_lap(call, PHASE_ENQUEUE);
    return backlog;
}

void work_add_event(struct point point, const cl_event *event) {
    if (event) {
        queue_note_event(*event, point);
        count_add(COUNT_EVENTS, 1);
    }
}

struct point work_add_command(struct call *call, struct queue *queue, bool needs_flush,
                              const cl_event *event) {
    if (!queue)
        return (struct point){0};
    bool recorded = work_lock(call, queue);
    struct point point = {queue, ++queue->sent};
    queue->flush_needed |= needs_flush || event;
    if (recorded)
        queue->batches->last_call = call->thread->mark;
    lock_release(&queue->lock);
    work_add_event(point, event);
    return point;
}

uint64_t work_end_batch(struct call *call, struct queue *queue, int flags) {
    if (!queue)
        return 0;
    bool recorded = work_lock(call, queue);
    bool is_output = flags & BATCH_OUTPUT;
    // An output after a wait is a step too, or a frame that waits after each kernel has no end.
    bool is_step = queue->launches || (is_output && queue->output_due);
    uint64_t step = hash_mix(hash_mix(queue->signature, (uintptr_t)queue), is_output) | 1;
    if (flags & BATCH_WAITED && queue->last_launch > queue->finished)
        count_add(COUNT_WAITS, 1);
    queue->signature = queue->launches = 0;
    queue->first_flush = 0;
    queue->output_due &= !is_output;
    if (recorded)
        batches_close(queue, flags, call->begin);
    lock_release(&queue->lock);
    call_book_lap(call, PHASE_PROBE);
    return is_step ? step : 0;
}

void work_finish(struct call *call, struct point point) {
    struct queue *queue = point.queue;
    call->thread->has_waited = true;
    if (!queue)
        return;
    if (queue->device_times) {
        device_times_collect(queue, false);
        call_book_lap(call, PHASE_PROBE);
    }
    bool recorded = work_lock(call, queue);
    queue->finished = MAX(queue->finished, point.position);
    if (queue->finished == queue->sent)
        queue->unflushed = queue->flush_needed = queue->flush_owed = 0;
    if (recorded)
        batches_finish(queue, point.position, call->thread->mark);
    lock_release(&queue->lock);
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

void work_leave(struct call *call, int span_flags, uint64_t step) {
    call_tally(call);
    thread_close_span(call->thread, span_flags, step);
    call_leave(call);
}
