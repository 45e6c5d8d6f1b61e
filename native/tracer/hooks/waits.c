// Hooks for the calls that wait, or that learn in other ways when work has finished.
#include "../cures/sleep.h"
#include "work.h"

cl_event hook_clCreateUserEvent(const struct library *library, cl_context context, cl_int *status) {
    BEGIN(clCreateUserEvent, context, status);
    queue_may_await_host = true;
    cl_event event = library->cl.clCreateUserEvent(context, status);
    if (event)
        work_add_event((struct point){0}, &event);
    call_end(&call);
    return event;
}

cl_int hook_clFinish(const struct library *library, cl_command_queue handle) {
    BEGIN(clFinish, handle);
    const union opencl *cl = &library->cl;
    struct queue *queue = queue_find(library, handle);
    struct backlog backlog = work_settle(&call, queue);
    uint64_t step = work_end_batch(&call, queue, BATCH_WAITED);
    if (backlog.commands && sleep_is_possible(call.strategy, cl)) {
        cl_event marker = sleep_marker(queue, 0, NULL);
        call_book_lap(&call, PHASE_ENQUEUE);
        bool slept = marker && sleep_until(call.strategy->wait, cl, marker, queue, backlog.site);
        count_add(slept ? COUNT_WAIT_APPLIED : COUNT_WAIT_REFUSED, 1);
        if (marker)
            cl->clReleaseEvent(marker);
    }
    cl_int status = cl->clFinish(handle);
    call_book_lap(&call, PHASE_WAIT);
    work_finish(&call, (struct point){queue, backlog.position});
    status = status ?: work_take_error(queue);
    work_leave(&call, SPAN_WAITED, step);
    return status;
}

// Before a wait for an event: sends what its queue holds back, so that the device stays busy.
static uint64_t end_batch_of(struct call *call, cl_event event, uint64_t *site) {
    struct queue *queue = queue_of_event(event).queue;
    *site ^= work_settle(call, queue).site;
    return work_end_batch(call, queue, BATCH_WAITED);
}

static void sleep_on_events(struct call *call, cl_uint count, const cl_event *events,
                            uint64_t site) {
    const union opencl *cl = &call->library->cl;
    bool is_valid = sleep_flush_events(cl, count, events), had_to = false, slept = true;
    call_book_lap(call, PHASE_ENQUEUE);
    for (cl_uint i = count; is_valid && i-- > 0;) { // the last is likeliest to finish last
        if (wait_is_over(cl, events[i]))
            continue;
        had_to = true;
        slept &= sleep_until(call->strategy->wait, cl, events[i], queue_of_event(events[i]).queue,
                             site + i);
    }
    if (had_to)
        count_add(slept ? COUNT_WAIT_APPLIED : COUNT_WAIT_REFUSED, 1);
}

cl_int hook_clWaitForEvents(const struct library *library, cl_uint count, const cl_event *events) {
    BEGIN(clWaitForEvents, count, events);
    uint64_t step = 0, site = 0;
    for (cl_uint i = 0; events && i < count; i++)
        step = end_batch_of(&call, events[i], &site) ?: step;
    if (events && sleep_is_possible(call.strategy, &library->cl))
        sleep_on_events(&call, count, events, site);
    cl_int status = library->cl.clWaitForEvents(count, events);
    call_book_lap(&call, PHASE_WAIT);
    for (cl_uint i = 0; !status && events && i < count; i++) {
        struct point point = queue_of_event(events[i]);
        work_finish(&call, point);
        status = work_take_error(point.queue);
    }
    work_leave(&call, SPAN_WAITED, step);
    return status;
}

static bool is_news(struct point point) {
    if (!point.queue)
        return false;
    lock_take(&point.queue->lock);
    bool news = point.position > point.queue->finished;
    lock_release(&point.queue->lock);
    return news;
}

// Asking again and again whether an event has finished is a wait too.
cl_int hook_clGetEventInfo(const struct library *library, cl_event event, cl_uint query,
                           size_t size, void *value, size_t *needed) {
    BEGIN(clGetEventInfo, event, query, size, value, needed);
    cl_int status = library->cl.clGetEventInfo(event, query, size, value, needed);
    if (status || !value || query != CL_EVENT_COMMAND_EXECUTION_STATUS) {
        call_end(&call);
        return status;
    }
    call_book_lap(&call, PHASE_WAIT);
    bool is_over = *(const cl_int *)value <= CL_COMPLETE, polled = call.thread->polling;
    struct point point = is_over ? queue_of_event(event) : (struct point){0};
    if (!is_over || !(polled || is_news(point)) || call.thread->origin) {
        call.thread->polling = !is_over;
        call_tally(&call);
        call_leave(&call);
        return status;
    }
    if (polled && call.strategy->wait != WAIT_ORIGINAL)
        count_add(COUNT_WAIT_IS_POLLED, 1);
    uint64_t step = work_end_batch(&call, point.queue, BATCH_WAITED);
    work_finish(&call, point);
    work_leave(&call, SPAN_WAITED | (polled ? SPAN_POLLED : 0), step);
    return status;
}

// A program may learn of its output in a callback. That is when its batch is done.
struct callback {
    cl_event_callback function;
    void *data;
    struct point point;
};

static void note_and_call(cl_event event, cl_int status, void *state) {
    struct callback callback = *(struct callback *)state;
    free(state);
    // The driver may be running this inside a call that has the lock, or that waits for it.
    struct queue *queue = callback.point.queue;
    if (!lock_is_mine(&queue->lock) && lock_within(&queue->lock, MILLISECOND)) {
        if (queue->batches)
            batches_finish(queue, callback.point.position, clock_wall());
        lock_release(&queue->lock);
    }
    callback.function(event, status, callback.data);
}

cl_int hook_clSetEventCallback(const struct library *library, cl_event event, cl_int when,
                               cl_event_callback function, void *data) {
    BEGIN(clSetEventCallback, event, when, function, data);
    bool matters = call_is_recorded(&call) && when == CL_COMPLETE && function;
    struct point point = matters ? queue_of_event(event) : (struct point){0};
    struct callback *ours = point.queue ? malloc(sizeof *ours) : NULL;
    if (ours)
        *ours = (struct callback){function, data, point};
    cl_int status =
        library->cl.clSetEventCallback(event, when, ours ? note_and_call : function, ours ?: data);
    if (status)
        free(ours);
    call_end(&call);
    return status;
}
