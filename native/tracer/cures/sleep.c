#include "sleep.h"

#include "../recorder/counting.h"

static bool can_sleep(const union opencl *cl) {
    return cl->clGetEventInfo && cl->clFlush && cl->clSetEventCallback && cl->clWaitForEvents &&
           cl->clReleaseEvent && cl->clEnqueueMarkerWithWaitList;
}

bool sleep_is_possible(const struct strategy *strategy, const union opencl *cl) {
    if (strategy->wait == WAIT_ORIGINAL)
        return false;
    bool possible = can_sleep(cl);
    if (!possible)
        count_add(COUNT_WAIT_LACKS_FUNCTIONS, 1);
    return possible;
}

static bool reads_rightly(const union opencl *cl, cl_command_queue queue, cl_mem buffer,
                          const cl_uint *words, size_t place) {
    cl_uint *word = calloc(1, sizeof *word);
    cl_event event = NULL;
    if (!word || cl->clEnqueueReadBuffer(queue, buffer, false, place * sizeof *word, sizeof *word,
                                         word, 0, NULL, &event))
        return free(word), false;
    if (cl->clFlush(queue) == CL_SUCCESS)
        wait_poll(cl, event);
    bool is_right = cl->clWaitForEvents(1, &event) == CL_SUCCESS && *word == words[place];
    cl->clReleaseEvent(event);
    if (is_right) // otherwise the driver may yet write there
        free(word);
    return is_right;
}

static bool try_reads(const struct queue *queue) {
    const union opencl *cl = DRIVER(queue_functions(queue));
    cl_command_queue handle = queue_handle(queue);
    cl_uint words[] = {1, 2};
    cl_context context = NULL;
    if (!cl->clGetCommandQueueInfo || !cl->clCreateBuffer || !cl->clReleaseMemObject ||
        !cl->clEnqueueReadBuffer || !can_sleep(cl) ||
        cl->clGetCommandQueueInfo(handle, CL_QUEUE_CONTEXT, sizeof context, &context, NULL))
        return false;
    cl_mem buffer = cl->clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof words, words, NULL);
    bool passed = buffer && reads_rightly(cl, handle, buffer, words, 0) &&
                  reads_rightly(cl, handle, buffer, words, 1);
    if (buffer)
        cl->clReleaseMemObject(buffer);
    return passed;
}

bool sleep_trusts_reads(const struct queue *queue) {
    static _Atomic(cl_device_id) passed, failed; // the latest of each
    cl_device_id device = queue->facts.device;
    if (device != passed && device != failed)
        *(try_reads(queue) ? &passed : &failed) = device;
    return device && device == passed;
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
