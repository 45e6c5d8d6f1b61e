// Hooks for the calls that wait, or that learn in other ways when work has finished.
#include "../cures/replay/callbacks.h"
#include "../cures/replay/replay.h"
#include "../cures/replay/standin.h"
#include "../cures/sleep.h"
#include "work.h"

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
    cl_int status = DRIVER(cl)->clFinish(handle);
    call_book_lap(&call, PHASE_WAIT);
    work_finish(&call, (struct point){queue, backlog.position});
    status = status ?: work_take_error(queue);
    call_end_wait(&call, SPAN_WAITED, step);
    return status;
}

// Before a wait for an event: sends what its queue holds back, so that the device stays busy.
static uint64_t end_batch_of(struct call *call, cl_event event, uint64_t *site) {
    const struct standin *standin = standin_find(event);
    struct queue *queue = standin ? standin->queue : queue_of_event(event).queue;
    *site ^= work_settle(call, queue).site;
    return work_end_batch(call, queue, BATCH_WAITED);
}

// `real` are the driver's own events behind the program's.
static void sleep_on_events(struct call *call, cl_uint count, const cl_event *events,
                            const cl_event *real, uint64_t site) {
    const union opencl *cl = &call->library->cl;
    bool is_valid = sleep_flush_events(cl, count, real), had_to = false, slept = true;
    call_book_lap(call, PHASE_ENQUEUE);
    for (cl_uint i = count; is_valid && i-- > 0;) { // the last is likeliest to finish last
        if (wait_is_over(cl, real[i]))
            continue;
        had_to = true;
        slept &= sleep_until(call->strategy->wait, cl, real[i], queue_of_event(events[i]).queue,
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
    cl_event *real = standins_replace(count, events);
    if (events && sleep_is_possible(call.strategy, &library->cl))
        sleep_on_events(&call, count, events, real ?: events, site);
    cl_int status = DRIVER(&library->cl)->clWaitForEvents(count, real ?: events);
    free(real);
    call_book_lap(&call, PHASE_WAIT);
    for (cl_uint i = 0; !status && events && i < count; i++) {
        struct point point = queue_of_event(events[i]);
        work_finish(&call, point);
        status = work_take_error(point.queue);
    }
    call_end_wait(&call, SPAN_WAITED, step);
    return status;
}

static cl_int ask_driver(struct call *call, cl_event event, cl_uint query, size_t size, void *value,
                         size_t *needed) {
    const struct standin *standin = standin_find(event);
    // Other threads and callbacks ask at no fixed place among the launches, which must not cut
    // them.
    const struct queue *own = call->thread->launch_queue;
    if (query == CL_EVENT_COMMAND_EXECUTION_STATUS && strategies.any_replay &&
        ((standin && standin->is_held) || (own && own == queue_of_event(event).queue))) {
        replay_reveal(event, NULL);
        call_book_lap(call, PHASE_ENQUEUE);
    }
    return standin ? standin_describe(standin, query, size, value, needed)
                   : call->library->cl.clGetEventInfo(event, query, size, value, needed);
}

// Asking again and again whether an event has finished is a wait too.
cl_int hook_clGetEventInfo(const struct library *library, cl_event event, cl_uint query,
                           size_t size, void *value, size_t *needed) {
    BEGIN(clGetEventInfo, event, query, size, value, needed);
    cl_int status = ask_driver(&call, event, query, size, value, needed);
    if (status || !value || query != CL_EVENT_COMMAND_EXECUTION_STATUS) {
        call_end(&call);
        return status;
    }
    call_book_lap(&call, PHASE_WAIT);
    bool is_over = *(const cl_int *)value <= CL_COMPLETE, polled = call.thread->polling;
    struct point point = is_over ? queue_of_event(event) : (struct point){0};
    bool is_news = point.queue && !queue_has_finished(point);
    if (!is_over || !(polled || is_news) || call.thread->origin || callbacks_run_here()) {
        call.thread->polling = !is_over;
        call_tally(&call);
        call_leave(&call);
        return status;
    }
    if (polled && call.strategy->wait != WAIT_ORIGINAL)
        count_add(COUNT_WAIT_IS_POLLED, 1);
    uint64_t step = work_end_batch(&call, point.queue, BATCH_WAITED);
    work_finish(&call, point);
    call_end_wait(&call, SPAN_WAITED | (polled ? SPAN_POLLED : 0), step);
    return status;
}
