// Making queues, and the state that the driver keeps for each.
#include "known.h"

enum { RECORDABLE_QCOM = 1 << 30, MOST_PROPERTIES = 16 };

struct queue *queue_of(cl_command_queue handle) {
    return record_for(handle, 'q', sizeof(struct queue));
}

static long ring_size(void) {
    return knobs.depth ? knobs.depth : 1;
}

void queue_note_work(struct queue *queue, cl_event event) {
    if (!knobs.spin && !knobs.depth)
        return;
    pocl.clRetainEvent(event);
    pthread_mutex_lock(&queue->lock);
    if (!queue->ring)
        queue->ring = calloc((size_t)ring_size(), sizeof *queue->ring);
    cl_event *slot = &queue->ring[queue->issued++ % ring_size()], replaced = *slot;
    *slot = event;
    pthread_mutex_unlock(&queue->lock);
    if (replaced)
        pocl.clReleaseEvent(replaced);
}

cl_event queue_work(struct queue *queue, long back) {
    pthread_mutex_lock(&queue->lock);
    cl_event event =
        queue->issued < back ? NULL : queue->ring[(queue->issued - back) % ring_size()];
    if (event)
        pocl.clRetainEvent(event);
    pthread_mutex_unlock(&queue->lock);
    return event;
}

void queue_close_gate(struct queue *queue) {
    if (!knobs.lazy)
        return;
    pthread_mutex_lock(&queue->lock);
    cl_context context;
    if (!queue->gate && !pocl.clGetCommandQueueInfo(queue->handle, CL_QUEUE_CONTEXT, sizeof context,
                                                    &context, NULL)) {
        cl_event gate = pocl.clCreateUserEvent(context, NULL);
        pocl.clEnqueueBarrierWithWaitList(queue->handle, 1, &gate, NULL);
        queue->gate = gate;
    }
    pthread_mutex_unlock(&queue->lock);
}

void queue_open_gate(struct queue *queue) {
    cl_event gate = atomic_exchange(&queue->gate, NULL);
    if (gate) {
        pocl.clSetUserEventStatus(gate, CL_COMPLETE);
        pocl.clReleaseEvent(gate);
    }
}

// With profiling the flag is left in, and PoCL refuses the pair as Qualcomm's driver does.
static cl_command_queue_properties flags_for_pocl(cl_command_queue_properties flags) {
    bool can_record = knobs.extensions || is(knobs.recording, "qcom");
    return can_record && flags == RECORDABLE_QCOM ? 0 : flags;
}

static cl_command_queue made(cl_command_queue handle, cl_command_queue_properties flags,
                             bool throttled) {
    if (!handle)
        return NULL;
    struct queue *queue = queue_of(handle);
    queue->handle = handle;
    queue->profiled = flags & CL_QUEUE_PROFILING_ENABLE;
    queue->recordable = flags & RECORDABLE_QCOM;
    queue->throttled = throttled;
    queue->in_batch = queue->outstanding = false;
    queue->open_recording = NULL;
    threads_note_queue();
    return handle;
}

static cl_command_queue make_queue(cl_context context, cl_device_id device,
                                   cl_command_queue_properties flags, cl_int *status) {
    return made(pocl.clCreateCommandQueue(context, device, flags_for_pocl(flags), status), flags,
                false);
}

static cl_command_queue make_queue_with(cl_context context, cl_device_id device,
                                        const cl_queue_properties *list, cl_int *status) {
    cl_queue_properties kept[2 * MOST_PROPERTIES + 1] = {0}, *next = kept, flags = 0;
    bool throttled = false;
    for (; list && *list; list += 2) {
        if (list[0] == CL_QUEUE_THROTTLE_KHR && knobs.throttle) {
            throttled = list[1] == CL_QUEUE_THROTTLE_LOW_KHR;
            continue;
        }
        if (list[0] == CL_QUEUE_PROPERTIES)
            flags = list[1];
        *next++ = list[0];
        *next++ = list[0] == CL_QUEUE_PROPERTIES ? flags_for_pocl(flags) : list[1];
    }
    if (throttled)
        ledger_add('H', 0);
    return made(
        pocl.clCreateCommandQueueWithProperties(context, device, *kept ? kept : NULL, status),
        flags, throttled);
}

static cl_int release_queue(cl_command_queue handle) {
    struct queue *queue = queue_of(handle);
    queue_open_gate(queue);
    atomic_compare_exchange_strong(&device_latest_queue, &queue, NULL);
    return pocl.clReleaseCommandQueue(handle);
}

static cl_int flush(cl_command_queue handle) {
    queue_open_gate(queue_of(handle));
    return SPEND('L', (burn(knobs.flush_us), pocl.clFlush(handle)));
}

static cl_int marker(cl_command_queue handle, EVENTS) {
    queue_of(handle)->in_batch = false;
    return SPEND('M',
                 (burn(knobs.marker_us), pocl.clEnqueueMarkerWithWaitList(handle, THE_EVENTS)));
}

static cl_int barrier(cl_command_queue handle, EVENTS) {
    return SPEND('B', pocl.clEnqueueBarrierWithWaitList(handle, THE_EVENTS));
}

void take_queues(cl_icd_dispatch *table) {
    table->clCreateCommandQueue = make_queue;
    table->clCreateCommandQueueWithProperties = make_queue_with;
    table->clEnqueueBarrierWithWaitList = barrier;
    table->clEnqueueMarkerWithWaitList = marker;
    table->clFlush = flush;
    table->clReleaseCommandQueue = release_queue;
}
