// How the driver waits, and the calls that wait though their names do not say so.
#include "known.h"

#include <sched.h>

static bool is_unfinished(cl_event event) {
    cl_int status = CL_COMPLETE;
    pocl.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return status > CL_COMPLETE;
}

static struct queue *queue_with(cl_event event) {
    cl_command_queue handle = NULL;
    pocl.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof handle, &handle, NULL);
    return queue_of(handle);
}

static void spin_on(cl_event event) {
    if (!knobs.spin || device_kernels < knobs.spin_after || queue_with(event)->throttled)
        return;
    int64_t end = knobs.spin_us ? wall_now() + knobs.spin_us * 1000 : INT64_MAX;
    while (is_unfinished(event) && wall_now() < end)
        knobs.spin == 2 ? (void)sched_yield() : burn(5);
}

cl_int wait_for(cl_event event) {
    spin_on(event);
    return pocl.clWaitForEvents(1, &event);
}

static cl_int wait_for_work(struct queue *queue, long back) {
    cl_event event = queue_work(queue, back);
    if (!event)
        return CL_SUCCESS;
    queue_open_gate(queue);
    wait_for(event);
    return pocl.clReleaseEvent(event);
}

cl_int wait_for_queue(struct queue *queue) {
    queue->in_batch = queue->outstanding = false;
    queue_open_gate(queue);
    wait_for_work(queue, 1);
    return pocl.clFinish(queue->handle);
}

void wait_for_room(struct queue *queue) {
    if (knobs.depth)
        SPEND('D', wait_for_work(queue, knobs.depth));
}

static cl_int finish(cl_command_queue handle) {
    return SPEND('F', wait_for_queue(queue_of(handle)));
}

static cl_int wait_for_events(cl_uint count, const cl_event *events) {
    int64_t since = cpu_now();
    for (cl_uint i = 0; knobs.lazy && events && i < count; i++)
        queue_open_gate(queue_with(events[i]));
    for (cl_uint i = 0; events && i < count; i++)
        spin_on(events[i]);
    cl_int status = pocl.clWaitForEvents(count, events);
    ledger_add('W', cpu_now() - since);
    return status;
}

static cl_int acquire_gl(cl_command_queue handle, cl_uint count, const cl_mem *objects, EVENTS) {
    (void)count, (void)objects;
    return event ? pocl.clEnqueueMarkerWithWaitList(handle, THE_EVENTS) : CL_SUCCESS;
}

static cl_int release_gl(cl_command_queue handle, cl_uint count, const cl_mem *objects, EVENTS) {
    SPEND('D', wait_for_queue(queue_of(handle)));
    return acquire_gl(handle, count, objects, THE_EVENTS);
}

static cl_int look_at_event(cl_event event, cl_uint query, size_t size, void *value, size_t *used) {
    if (query == CL_EVENT_COMMAND_EXECUTION_STATUS)
        ledger_add('l', 0);
    return pocl.clGetEventInfo(event, query, size, value, used);
}

void take_waits(cl_icd_dispatch *table) {
    if (knobs.count_looks)
        table->clGetEventInfo = look_at_event;
    table->clFinish = finish;
    table->clWaitForEvents = wait_for_events;
    if (knobs.gl_waits) {
        table->clEnqueueAcquireGLObjects = acquire_gl;
        table->clEnqueueReleaseGLObjects = release_gl;
    }
}
