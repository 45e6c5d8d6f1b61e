#include "waits.h"

#include "call.h"
#include "kernels.h"
#include "turns.h"

static atomic_bool has_user_events;

bool waits_are_replaced(void) {
    return turns_current().wait != WAIT_ORIGINAL && cl.clGetEventInfo && cl.clFlush &&
           cl.clSetEventCallback && cl.clWaitForEvents && cl.clReleaseEvent &&
           cl.clEnqueueMarkerWithWaitList;
}

// If any of this fails, the real wait that follows does the waiting and reports the error.
void waits_sleep(struct thread *thread, ptr event) {
    ptr queue = NULL;
    if (wait_is_over(event) ||
        cl.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL))
        return;
    call_book(thread, PHASE_WAIT, thread_lap(thread));
    cl_int status = queue ? cl.clFlush(queue) : CL_SUCCESS; // a user event has no queue
    call_book(thread, PHASE_ENQUEUE, thread_lap(thread));
    if (status != CL_SUCCESS)
        return;

    uint64_t site = hash_mix(hash_mix(thread->site, thread->batch_size), thread->batch_signature);
    switch (turns_current().wait) {
    case WAIT_CALLBACK:
        wait_callback(event);
        break;
    case WAIT_POLL:
        wait_poll(event);
        break;
    case WAIT_PREDICT:
        wait_predict(event, &thread->histories[(site >> 40) % SITES]);
        break;
    case WAIT_ORIGINAL:
        break;
    }
}

void waits_ended(struct thread *thread, int flags) {
    if (!thread->launches)
        kernels_hand_over();
    thread->unwaited = false;
    thread_close_span(thread, SPAN_WAITED | flags);
}

bool waits_may_drain(ptr queue) {
    cl_ulong properties = 0;
    return !has_user_events && cl.clFinish && cl.clWaitForEvents && cl.clGetCommandQueueInfo &&
           !cl.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties,
                                     NULL) &&
           !(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

ptr clCreateUserEvent(ptr context, ptr status) {
    has_user_events = true;
    return TIMED(clCreateUserEvent, context, status);
}

cl_int clFinish(ptr queue) {
    __auto_type real = REAL(clFinish);
    struct thread *thread = call_begin();
    ptr marker = NULL;
    if (thread && waits_are_replaced() &&
        !cl.clEnqueueMarkerWithWaitList(queue, 0, NULL, &marker)) {
        waits_sleep(thread, marker);
        cl.clReleaseEvent(marker);
    }
    cl_int status = real(queue);
    call_end(thread, FUNCTION_clFinish);
    if (thread) {
        thread->drained_queue = queue;
        waits_ended(thread, 0);
    }
    return status;
}

// The real wait refuses a bad list at once, so no sleep may come before that. It also flushes
// every queue first, since one event may depend on another.
static bool prepare_events(cl_uint count, const ptr *events) {
    ptr first_context = NULL;
    for (cl_uint i = 0; count > 1 && i < count; i++) {
        ptr context = NULL, queue = NULL;
        if (cl.clGetEventInfo(events[i], CL_EVENT_CONTEXT, sizeof context, &context, NULL) ||
            cl.clGetEventInfo(events[i], CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL) ||
            (i > 0 && context != first_context) || (queue && cl.clFlush(queue)))
            return false;
        first_context = context;
    }
    return true;
}

cl_int clWaitForEvents(cl_uint count, ptr list) {
    __auto_type real = REAL(clWaitForEvents);
    struct thread *thread = call_begin();
    const ptr *events = list;
    if (thread && events && waits_are_replaced() && prepare_events(count, events))
        for (cl_uint i = count; i-- > 0;) // the last is likeliest to finish last
            waits_sleep(thread, events[i]);
    cl_int status = real(count, list);
    call_end(thread, FUNCTION_clWaitForEvents);
    if (thread)
        waits_ended(thread, 0);
    return status;
}

cl_int clGetEventInfo(ptr event, cl_uint query, size_t size, ptr value, ptr size_needed) {
    __auto_type real = REAL(clGetEventInfo);
    struct thread *thread = call_begin();
    cl_int status = real(event, query, size, value, size_needed);
    if (!thread || status != CL_SUCCESS || !value || query != CL_EVENT_COMMAND_EXECUTION_STATUS) {
        call_end(thread, FUNCTION_clGetEventInfo);
        return status;
    }
    call_book(thread, PHASE_WAIT, thread_lap(thread));
    call_leave(thread, FUNCTION_clGetEventInfo);
    if (*(const cl_int *)value > CL_COMPLETE)
        thread->polling = true;
    else if (thread->polling || thread->unwaited)
        waits_ended(thread, thread->polling ? SPAN_POLLED : 0);
    return status;
}
