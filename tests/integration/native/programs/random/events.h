// Actions with events and callbacks.
//
// A `count` kernel adds one to a counter in the host's memory, which PoCL works on in place. So
// whoever is told that its event is complete can look whether that is true.
#include <semaphore.h>

enum { LAUNCHES_IN_CALLBACKS = 2 }; // in a frame; more could fill the queue, and block

struct events {
    _Alignas(128) atomic_uint counted;
    _Alignas(128) cl_uint launched;
    cl_kernel count, count_in_callback;
    cl_mem counter, counter_of_callbacks;
    cl_command_queue queue_of_callbacks;
    unsigned awaited;
    sem_t called;
    unsigned launches_left, early; // under the lane's lock
};

static void events_open(struct lane *lane) {
    struct events *events = lane->events = aligned_alloc(128, sizeof *events);
    *events = (struct events){.launches_left = LAUNCHES_IN_CALLBACKS};
    sem_init(&events->called, 0, 0);
    events->counter = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4, &events->counted, NULL);
    events->counter_of_callbacks = make_buffer(0);
    events->queue_of_callbacks = clCreateCommandQueue(context, device, 0, NULL);
    events->count = clCreateKernel(lane->program, "count", NULL);
    events->count_in_callback = clCreateKernel(lane->program, "count", NULL);
    SET(events->count, 0, events->counter);
    SET(events->count_in_callback, 0, events->counter_of_callbacks);
}

// The frame's work has finished, so each callback must come, once, with no further call.
static void events_end_frame(struct lane *lane) {
    struct events *events = lane->events;
    for (; events->awaited; events->awaited--)
        while (sem_wait(&events->called))
            continue;
    cl_uint launched = 0;
    note(lane, clEnqueueReadBuffer(events->queue_of_callbacks, events->counter_of_callbacks, true,
                                   0, sizeof launched, &launched, 0, NULL, NULL));
    pthread_mutex_lock(&lane->lock);
    note(lane, (cl_int)launched);
    note(lane, (cl_int)events->early);
    note(lane, sem_trywait(&events->called));
    events->launches_left = LAUNCHES_IN_CALLBACKS;
    pthread_mutex_unlock(&lane->lock);
}

static void events_close(struct lane *lane) {
    struct events *events = lane->events;
    note(lane, clReleaseKernel(events->count) | clReleaseKernel(events->count_in_callback));
    note(lane, clReleaseMemObject(events->counter));
    note(lane, clReleaseMemObject(events->counter_of_callbacks));
    note(lane, clReleaseCommandQueue(events->queue_of_callbacks));
    free(events);
}

static cl_int count_on(cl_command_queue queue, cl_kernel kernel, cl_event *after, cl_event *event) {
    size_t one = 1;
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, after != NULL, after, event);
}

static cl_event count_up(struct lane *lane, cl_event *after) {
    cl_event event;
    lane->events->launched++;
    note(lane, count_on(lane->queue, lane->events->count, after, &event));
    return event;
}

static cl_int status_of(cl_event event) {
    cl_int status;
    return clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL)
               ?: status;
}

static void note_complete(struct lane *lane, cl_event event) {
    cl_command_type type = 0;
    cl_command_queue queue = NULL;
    note(lane, (cl_int)lane->events->counted);
    note(lane, status_of(event));
    note(lane, clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    note(lane, clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL));
    note(lane, queue == lane->queue ? (cl_int)type : -1);
    note(lane, clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &(cl_ulong){0}, NULL));
    note(lane, clReleaseEvent(event));
}

ACTION(release_event_unread) {
    cl_event event;
    launch_on(lane, lane->queue, step, NULL, &event);
    note(lane, clRetainEvent(event) | clReleaseEvent(event) | clReleaseEvent(event));
}

ACTION(chain_events) {
    cl_event first, second;
    launch_on(lane, lane->queue, step, NULL, &first);
    launch_on(lane, lane->queue, step, &first, &second);
    note(lane, clReleaseEvent(first) | clReleaseEvent(second));
}

// The queue is in order, so the earlier event is complete once the later one is.
ACTION(wait_for_event) {
    cl_event first = count_up(lane, NULL), second = count_up(lane, NULL);
    note(lane, step.number % 2 ? clWaitForEvents(1, &second) : clFinish(lane->queue));
    note_complete(lane, first);
    note_complete(lane, second);
}

ACTION(poll_event) {
    cl_event event = count_up(lane, NULL);
    note(lane, clFlush(lane->queue));
    while (status_of(event) > CL_COMPLETE)
        usleep(20);
    note_complete(lane, event);
}

ACTION(use_other_queue) {
    cl_event before, after;
    if (step.number % 2)
        note(lane, clEnqueueMarkerWithWaitList(lane->queue, 0, NULL, &before));
    else
        launch_on(lane, lane->queue, step, NULL, &before);
    note(lane, clFlush(lane->queue));
    launch_on(lane, lane->other_queue, step, &before, &after);
    note(lane, clFlush(lane->other_queue));
    if (step.number < 3)
        note(lane, clEnqueueBarrierWithWaitList(lane->queue, 1, &after, NULL));
    else
        launch_on(lane, lane->queue, step, &after, NULL);
    note(lane, clReleaseEvent(before) | clReleaseEvent(after));
}

ACTION(wait_for_user_event) {
    cl_event gate = clCreateUserEvent(context, NULL), event = count_up(lane, &gate);
    launch_on(lane, lane->queue, step, NULL, NULL);
    note(lane, clFlush(lane->queue));
    note(lane, status_of(event) > CL_COMPLETE);
    note(lane, lane->events->counted < lane->events->launched);
    note(lane, clSetUserEventStatus(gate, CL_COMPLETE));
    note(lane, clReleaseEvent(gate) | clReleaseEvent(event));
}

struct expectation {
    struct lane *lane;
    cl_uint counted;
    cl_mem spare;
};

static void called_back(cl_event event, cl_int status, void *data) {
    struct expectation *expected = data;
    struct lane *lane = expected->lane;
    struct events *events = lane->events;
    pthread_mutex_lock(&lane->lock);
    events->early += status || events->counted < expected->counted;
    CHECK(clReleaseMemObject(expected->spare));
    if (events->launches_left) {
        events->launches_left--;
        CHECK(count_on(events->queue_of_callbacks, events->count_in_callback, NULL, NULL));
        CHECK(clFlush(events->queue_of_callbacks));
    }
    pthread_mutex_unlock(&lane->lock);
    CHECK(clReleaseEvent(event));
    free(expected);
    sem_post(&events->called);
}

ACTION(set_callback) {
    cl_event event = count_up(lane, NULL);
    struct expectation *expected = malloc(sizeof *expected);
    *expected = (struct expectation){lane, lane->events->launched, make_buffer(0)};
    lane->events->awaited++;
    CHECK(clSetEventCallback(event, CL_COMPLETE, called_back, expected));
}
