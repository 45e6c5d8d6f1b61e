#include "sleep.h"

#include "../recorder/counting.h"

bool sleep_is_possible(const struct strategy *strategy, const union opencl *cl) {
    if (strategy->wait == WAIT_ORIGINAL)
        return false;
    bool possible = cl->clGetEventInfo && cl->clFlush && cl->clSetEventCallback &&
                    cl->clWaitForEvents && cl->clReleaseEvent && cl->clEnqueueMarkerWithWaitList;
    if (!possible)
        count_add(COUNT_WAIT_LACKS_FUNCTIONS, 1);
    return possible;
}

cl_event sleep_marker(const struct queue *queue, cl_uint waits, const cl_event *wait_list) {
    const union opencl *cl = DRIVER(queue_functions(queue));
    cl_event marker = NULL;
    if (cl->clEnqueueMarkerWithWaitList(queue_handle(queue), waits, wait_list, &marker))
        return NULL;
    if (cl->clFlush(queue_handle(queue)) == CL_SUCCESS)
        return marker;
    cl->clReleaseEvent(marker);
    return NULL;
}

// Every queue is flushed before any sleep, since one event may depend on another.
bool sleep_flush_events(const union opencl *cl, cl_uint count, const cl_event *events) {
    cl_context first_context = NULL;
    cl_command_queue flushed = NULL;
    for (cl_uint i = 0; i < count; i++) {
        cl_context context = NULL;
        cl_command_queue queue = NULL; // a user event has none
        if (cl->clGetEventInfo(events[i], CL_EVENT_CONTEXT, sizeof context, &context, NULL) ||
            cl->clGetEventInfo(events[i], CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL) ||
            (i > 0 && context != first_context))
            return false;
        first_context = context;
        if (queue && queue != flushed && !wait_is_over(cl, events[i]) &&
            cl->clFlush(flushed = queue))
            return false;
    }
    return true;
}

static void predict(const union opencl *cl, cl_event event, struct queue *queue, uint64_t site) {
    struct wait_history *shared = &queue->histories[hash_slot(site, WAIT_SITES)];
    lock_take(&queue->lock);
    struct wait_history history = *shared;
    lock_release(&queue->lock);
    wait_predict(cl, event, &history);
    lock_take(&queue->lock);
    *shared = history;
    lock_release(&queue->lock);
}

bool sleep_until(enum wait wait, const union opencl *cl, cl_event event, struct queue *queue,
                 uint64_t site) {
    ASSERT_NO_LOCK();
    if (wait == WAIT_CALLBACK)
        return wait_callback(cl, event) == CL_SUCCESS;
    if (wait == WAIT_PREDICT && queue)
        predict(cl, event, queue, site);
    else
        wait_poll(cl, event);
    return true;
}
