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
    bool is_output = transfer->facts.phase == PHASE_READBACK, has_finished;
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
    transfer->own_event = NULL;
    call_book_lap(call, PHASE_WAIT);
    return status;
}

// A blocking read must wait for the work before it. To time its copy alone, that wait is made for
// a marker, which has the read's own place and wait list and so waits for nothing else. Where the
// program can hold work up or make it fail, the moment at which the read is enqueued may matter.
static void wait_apart(struct transfer *transfer) {
    struct call *call = &transfer->call;
    const union opencl *cl = &call->library->cl;
    cl_event marker;
    if (queue_may_await_host || !(queue_is_in_order(transfer->queue) || transfer->waits) ||
        !cl->clEnqueueMarkerWithWaitList || !cl->clWaitForEvents || !cl->clReleaseEvent ||
        cl->clEnqueueMarkerWithWaitList(transfer->handle, transfer->waits, transfer->wait_list,
                                        &marker))
        return;
    call_book_lap(call, PHASE_PROBE);
    transfer->is_busy = cl->clWaitForEvents(1, &marker) != CL_SUCCESS;
    call_book_lap(call, PHASE_WAIT);
    cl->clReleaseEvent(marker);
    call_book_lap(call, PHASE_PROBE);
}

// A transfer that does not block needs an event if its output is to be digested. If its like have
// been slow, the event also tells whether the driver blocks all the same.
static bool needs_event(const struct transfer *transfer) {
    const struct call *call = &transfer->call;
    const union opencl *cl = &call->library->cl;
    bool is_digested = outputs_wanted && transfer->facts.phase == PHASE_READBACK;
    return !transfer->blocking && (is_digested || call_accounts(call)->watched[call->function]) &&
           cl->clGetEventInfo && cl->clRetainEvent && cl->clReleaseEvent;
}

static void prepare_record(struct transfer *transfer) {
    struct call *call = &transfer->call;
    bool is_output = transfer->facts.phase == PHASE_READBACK;
    transfer->is_sample = calls_is_sample(call_accounts(call), call->function, transfer->blocking,
                                          transfers_volume(&transfer->facts));
    if (transfer->is_sample && is_output && transfer->blocking && transfer->is_busy)
        wait_apart(transfer);
    if (!transfer->event && needs_event(transfer))
        transfer->event = &transfer->own_event;
}

void transfer_begin(struct transfer *transfer, const struct library *library,
                    enum function function) {
    struct call *call = &transfer->call;
    if (!(transfer->is_traced = call_begin(call, library, function)))
        return;
    struct queue *queue = transfer->queue = queue_find(library, transfer->handle);
    events_await(queue, transfer->waits, transfer->wait_list);
    if (!queue)
        return;
    struct backlog backlog = work_settle(call, queue);
    cl_ulong map_flags = transfer->facts.map_flags;
    if (map_flags & CL_MAP_READ && map_flags != CL_MAP_READ)
        transfer->facts.phase = guess_direction(transfer);
    bool is_output = transfer->facts.phase == PHASE_READBACK;
    bool busy = transfer->waits || (is_output ? backlog.commands : backlog.launches);
    transfer->is_busy = busy;
    transfer->is_blocking = transfer->blocking;
    transfer->waits_for_work = transfer->blocking && (busy || is_output);
    transfer->site = backlog.site;
    transfer->source = source_of(transfer);
    transfer->program_event = transfer->event;

    int flags = (is_output ? BATCH_OUTPUT : 0) | (transfer->waits_for_work ? BATCH_WAITED : 0);
    if (flags)
        transfer->step =
            work_end_batch(call, is_output ? transfer->source.queue ?: queue : queue, flags);
    if (outputs_wanted && is_output && transfer->facts.host && !map_flags)
        outputs_forget(transfer->facts.host);

    // A driver may finish a blocking write early. If that is so, ours must not wait for ever.
    bool may_replace = transfer->blocking && busy && (is_output || !queue_may_await_host);
    bool sleeps = may_replace && sleep_is_possible(call->strategy, &library->cl);
    if (sleeps)
        sleep_first(transfer);
    if ((transfer->is_replaced = sleeps && queue->trusts_reads)) {
        transfer->blocking = false;
        transfer->event = &transfer->own_event;
    } else if (sleeps) {
        count_add(transfer->slept ? COUNT_WAIT_APPLIED : COUNT_WAIT_REFUSED, 1);
        transfer->is_busy = false;
    } else if (call_is_recorded(call)) {
        prepare_record(transfer);
    }
}

// `cost` is that of the driver's function.
static void record_call(struct transfer *transfer, struct cost cost) {
    struct call *call = &transfer->call;
    struct accounts *accounts = call_accounts(call);
    bool may_have_waited = transfer->blocking && transfer->is_busy;
    if (!may_have_waited && !transfer->is_sample && cost.wall < SLOW_CALL)
        return;
    uint32_t flags = (transfer->is_busy ? CALL_BUSY : 0) | (transfer->blocking ? CALL_BLOCKING : 0);
    if (transfer->event && needs_event(transfer) &&
        !wait_is_over(&call->library->cl, *transfer->event))
        flags |= CALL_UNFINISHED;
    calls_add(accounts, (struct call_record){.function = (uint16_t)call->function,
                                             .phase = (uint16_t)transfer->facts.phase,
                                             .flags = flags,
                                             .bytes = transfers_volume(&transfer->facts),
                                             .begin = accounts->mark - cost.wall,
                                             .cpu = cost.cpu,
                                             .wall = cost.wall});
}

// `point` is where it stands in the work that it belongs to.
static void record_transfer(struct transfer *transfer, struct point point, cl_event event) {
    struct call *call = &transfer->call;
    struct accounts *accounts = call_accounts(call);
    const struct batches *own = transfer->queue->batches; // made when the command was noted
    uint64_t bytes = transfers_add(accounts, &call->library->cl, call->function, &transfer->facts,
                                   transfer->is_blocking, own ? own->queue : -1, event);
    if (process_note_device(transfer->queue, false) || outputs_wanted)
        call_book_lap(call, PHASE_PROBE);

    lock_take(&point.queue->lock);
    // After a wait for earlier work, the next batch begins only once that is over.
    bool is_undivided = transfer->waits_for_work && !transfer->is_replaced;
    int64_t begin = is_undivided ? accounts->mark : call->begin + call->waited.wall;
    if (call_batches(call, point.queue) && transfer->facts.phase == PHASE_UPLOAD)
        batches_add_upload(point.queue, bytes, begin, accounts->mark);
    if (call_batches(call, point.queue) && transfer->facts.phase == PHASE_READBACK)
        batches_add_output(point.queue, point.position, bytes);
    lock_release(&point.queue->lock);
}

cl_int transfer_end(struct transfer *transfer, cl_int status) {
    struct call *call = &transfer->call;
    if (!transfer->is_traced)
        return status;
    if (status != CL_SUCCESS || !transfer->queue) {
        call_end(call);
        return status;
    }
    struct cost cost = call_lap(call);
    call_book(call, transfer->facts.phase, cost);
    call->is_judged = true;
    if (transfer->is_replaced)
        status = sleep_through_copy(transfer);
    else if (call_is_recorded(call))
        record_call(transfer, cost);

    bool is_upload = transfer->facts.phase == PHASE_UPLOAD;
    const cl_event *event = status ? NULL : transfer->program_event;
    struct point own = work_add_command(call, transfer->queue, !is_upload, event);
    struct point point = transfer->source.queue ? transfer->source : own;
    if (!is_upload && transfer->source.queue && event)
        queue_note_event(*event, point); // waiting for this output finishes that batch
    if (!status && call_is_recorded(call))
        record_transfer(transfer, point, event ? *event : transfer->own_event);
    if (transfer->own_event)
        call->library->cl.clReleaseEvent(transfer->own_event);
    if (transfer->waits_for_work) {
        work_finish(call, own);
        if (!is_upload)
            work_finish(call, transfer->source);
        status = work_take_error(transfer->queue) ?: status;
    }
    if (transfer->waits_for_work || transfer->step)
        call_end_wait(call, transfer->waits_for_work ? SPAN_WAITED : 0, transfer->step);
    else
        call_end(call);
    return status;
}

struct queue *transfer_begin_unmap(struct call *call, cl_command_queue handle, const void *mapped,
                                   cl_uint waits, const cl_event *wait_list) {
    struct queue *queue = queue_find(call->library, handle);
    events_await(queue, waits, wait_list);
    work_settle(call, queue);
    if (outputs_wanted)
        outputs_forget(mapped);
    return queue;
}

cl_int transfer_end_unmap(struct call *call, struct queue *queue, const void *mapped,
                          const cl_event *event, cl_int status) {
    bool is_upload = !status && call_is_recorded(call) && maps_remove(call_accounts(call), mapped);
    if (!status)
        work_add_command(call, queue, false, event);
    call->phase = is_upload ? PHASE_UPLOAD : PHASE_READBACK;
    call_end(call);
    return status;
}
