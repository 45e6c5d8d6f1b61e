#include "transfer.h"

#include "../cures/sleep.h"

// A map for both reading and writing is an output if kernels have run since the last output, and
// otherwise an input. The buffer's own flags know better, where it has any.
static enum phase guess_direction(const struct transfer *transfer) {
    const union opencl *cl = &transfer->call.library->cl;
    cl_ulong flags = 0;
    if (transfer->memory && cl->clGetMemObjectInfo)
        cl->clGetMemObjectInfo(transfer->memory, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    if (flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY))
        return flags & CL_MEM_READ_ONLY ? PHASE_UPLOAD : PHASE_READBACK;
    lock_take(&transfer->queue->lock);
    bool is_output = transfer->queue->output_due || transfer->waits;
    lock_release(&transfer->queue->lock);
    return is_output ? PHASE_READBACK : PHASE_UPLOAD;
}

static struct point last_launch_of(struct queue *queue, bool *has_finished) {
    lock_take(&queue->lock);
    struct point point = {queue, queue->last_launch};
    *has_finished = queue->finished >= queue->last_launch;
    lock_release(&queue->lock);
    return point;
}

// Some programs keep a queue for transfers. Such a transfer belongs to the work whose event it
// waits for, or else to the queue on which this thread launches.
static struct point source_of(const struct transfer *transfer) {
    bool is_output = transfer->phase == PHASE_READBACK, has_finished;
    struct queue *launching = transfer->call.thread->launch_queue;
    struct point source = {0};
    if (is_output && transfer->waits && transfer->wait_list) {
        source = queue_of_event(transfer->wait_list[transfer->waits - 1]);
    } else if (launching && launching != transfer->queue &&
               !last_launch_of(transfer->queue, &has_finished).position) {
        source = last_launch_of(launching, &has_finished);
        // An output of launches that may still be running must be an earlier frame's.
        source = has_finished || !is_output ? source : (struct point){0};
    }
    return source.queue != transfer->queue ? source : (struct point){0};
}

// On some drivers a read blocks even when asked not to, so the sleep comes before it. That is safe
// only where the marker waits for no more than the transfer would.
static void sleep_first(struct transfer *transfer) {
    struct call *call = &transfer->call;
    transfer->slept = true;
    if (queue_may_await_host || !(queue_is_in_order(transfer->queue) || transfer->waits))
        return;
    cl_event marker = sleep_marker(transfer->queue, transfer->waits, transfer->wait_list);
    call_book_lap(call, PHASE_ENQUEUE);
    if (!marker)
        return;
    transfer->slept = sleep_until(call->strategy->wait, &call->library->cl, marker, transfer->queue,
                                  transfer->site);
    call->library->cl.clReleaseEvent(marker);
    call_book_lap(call, PHASE_WAIT);
}

// The copy itself may take the device a while, so that is slept through as well.
static cl_int sleep_through_copy(struct transfer *transfer) {
    struct call *call = &transfer->call;
    const union opencl *cl = &call->library->cl;
    if (!wait_is_over(cl, transfer->own_event)) {
        transfer->slept &= cl->clFlush(transfer->handle) == CL_SUCCESS;
        call_book_lap(call, PHASE_ENQUEUE);
        transfer->slept =
            transfer->slept && sleep_until(call->strategy->wait, cl, transfer->own_event,
                                           transfer->queue, transfer->site + 1);
    }
    count_add(transfer->slept ? COUNT_WAIT_APPLIED : COUNT_WAIT_REFUSED, 1);
    cl_int status = cl->clWaitForEvents(1, &transfer->own_event);
    if (transfer->program_event && status == CL_SUCCESS)
        *transfer->program_event = transfer->own_event;
    else
        cl->clReleaseEvent(transfer->own_event);
    call_book_lap(call, PHASE_WAIT);
    return status;
}

// Transfers of nearly the same size share a key, so that changing sizes still find an estimate.
static uint64_t split_key(const struct transfer *transfer) {
    int shift = MAX(60 - __builtin_clzll(transfer->bytes | 1), 0);
    uint64_t kind = 2 * (transfer->call.function + 1) + !transfer->blocking;
    return hash_mix(hash_mix(0, kind), transfer->bytes >> shift << shift);
}

void transfer_begin(struct transfer *transfer, const struct library *library,
                    enum function function) {
    struct call *call = &transfer->call;
    if (!(transfer->is_traced = call_begin(call, library, function)))
        return;
    struct queue *queue = transfer->queue = queue_find(library, transfer->handle);
    if (!queue)
        return;
    struct backlog backlog = work_settle(call, queue);
    if (transfer->either_way)
        transfer->phase = guess_direction(transfer);
    bool is_output = transfer->phase == PHASE_READBACK;
    bool busy = transfer->waits || (is_output ? backlog.commands : backlog.launches);
    transfer->waits_for_work = transfer->blocking && (busy || is_output);
    transfer->site = backlog.site;
    transfer->source = source_of(transfer);

    int flags = (is_output ? BATCH_OUTPUT : 0) | (transfer->waits_for_work ? BATCH_WAITED : 0);
    if (flags)
        transfer->step =
            work_end_batch(call, is_output ? transfer->source.queue ?: queue : queue, flags);

    // A driver may finish a blocking write early. If that is so, ours must not wait for ever.
    bool may_replace = transfer->blocking && busy && (is_output || !queue_may_await_host);
    if ((transfer->is_replaced = may_replace && sleep_is_possible(call->strategy, &library->cl))) {
        sleep_first(transfer);
        transfer->blocking = false;
        transfer->program_event = transfer->event;
        transfer->event = &transfer->own_event;
        return;
    }
    transfer->split = (struct split){queue, split_key(transfer),
                                     transfer->blocking ? SPLIT_BLOCKING : SPLIT_OTHER, busy};
    call_begin_split(call, &transfer->split);
    // A drained queue is not enough if the call also waits for another queue's events.
    if (busy && !transfer->split.busy && transfer->waits && transfer->wait_list &&
        library->cl.clWaitForEvents) {
        library->cl.clWaitForEvents(transfer->waits, transfer->wait_list);
        call_book_lap(call, PHASE_WAIT);
    }
}

static uint64_t bytes_moved(const struct transfer *transfer) {
    const union opencl *cl = &transfer->call.library->cl;
    size_t unit = 1;
    if (transfer->image && cl->clGetImageInfo)
        cl->clGetImageInfo(transfer->image, CL_IMAGE_ELEMENT_SIZE, sizeof unit, &unit, NULL);
    return transfer->bytes * unit;
}

static void record(struct transfer *transfer, struct point point) {
    struct call *call = &transfer->call;
    uint64_t bytes = bytes_moved(transfer);
    if (process_note_device(transfer->queue, false))
        call_book_lap(call, PHASE_PROBE);
    if (transfer->phase == PHASE_UPLOAD)
        call->thread->span->uploaded += (int64_t)bytes;
    if (transfer->phase == PHASE_READBACK)
        call->thread->span->downloaded += (int64_t)bytes;

    bool recorded = work_lock(call, point.queue);
    if (recorded && transfer->phase == PHASE_UPLOAD) {
        // After a wait for earlier work, the next batch begins only once that is over.
        int64_t begin = call->begin + call->waited.wall;
        batches_add_upload(point.queue, bytes, begin, call->thread->mark);
    }
    if (recorded && transfer->phase == PHASE_READBACK)
        batches_add_output(point.queue, point.position, bytes);
    lock_release(&point.queue->lock);
}

static void remember_direction(struct queue *queue, const void *mapped) {
    lock_take(&queue->lock);
    queue->upload_maps[queue->upload_map_count++ % COUNT(queue->upload_maps)] = mapped;
    lock_release(&queue->lock);
}

cl_int transfer_end(struct transfer *transfer, cl_int status, const void *mapped) {
    struct call *call = &transfer->call;
    if (!transfer->is_traced)
        return status;
    if (status != CL_SUCCESS || !transfer->queue) {
        call_end(call);
        return status;
    }
    call_end_split(call, &transfer->split, transfer->phase, call_lap(call));
    if (transfer->is_replaced) {
        status = sleep_through_copy(transfer);
        transfer->event = status ? NULL : transfer->program_event;
    }
    if (mapped && transfer->phase == PHASE_UPLOAD)
        remember_direction(transfer->queue, mapped);

    bool is_upload = transfer->phase == PHASE_UPLOAD;
    struct point own = work_add_command(call, transfer->queue, !is_upload, transfer->event);
    struct point point = transfer->source.queue ? transfer->source : own;
    if (!is_upload && transfer->source.queue && transfer->event)
        queue_note_event(*transfer->event, point); // waiting for this output finishes that batch
    if (call_is_recorded(call))
        record(transfer, point);
    if (transfer->waits_for_work) {
        work_finish(call, own);
        if (!is_upload)
            work_finish(call, transfer->source);
        status = work_take_error(transfer->queue) ?: status;
    }
    if (transfer->waits_for_work || transfer->step)
        work_leave(call, transfer->waits_for_work ? SPAN_WAITED : 0, transfer->step);
    else
        call_end(call);
    return status;
}

cl_int transfer_end_unmap(struct call *call, struct queue *queue, const void *mapped,
                          const cl_event *event, cl_int status) {
    bool is_upload = false;
    if (queue && !status) {
        lock_take(&queue->lock);
        for (size_t i = 0; i < COUNT(queue->upload_maps); i++) {
            is_upload |= queue->upload_maps[i] == mapped;
            queue->upload_maps[i] = queue->upload_maps[i] == mapped ? NULL : queue->upload_maps[i];
        }
        lock_release(&queue->lock);
        work_add_command(call, queue, false, event);
    }
    call_book_lap(call, is_upload ? PHASE_UPLOAD : PHASE_READBACK);
    call_tally(call);
    call_leave(call);
    return status;
}
