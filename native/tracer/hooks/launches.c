// Hooks that launch kernels and flush queues.
#include "../binding/reach.h"
#include "../cures/flush.h"
#include "../cures/replay/replay.h"
#include "../cures/replay/survey.h"
#include "../cures/throttle.h"
#include "../recorder/device_times.h"
#include "recordings.h"
#include "watchdog.h"
#include "work.h"

// A program that has gone this long without a wait or an output is paced by its flushes.
#define UNWAITED_TIME (250 * MILLISECOND)

// The program's arguments.
struct request {
    cl_command_queue queue;
    struct range range;
    cl_uint waits;
    const cl_event *wait_list;
    cl_event *event;
};

ALWAYS_INLINE cl_int enqueue(const struct library *library, enum function function,
                             const struct request *request) {
    const union opencl *cl = DRIVER(&library->cl);
    const struct range *range = &request->range;
    if (function == FUNCTION_clEnqueueTask)
        return cl->clEnqueueTask(request->queue, range->kernel, request->waits, request->wait_list,
                                 request->event);
    return cl->clEnqueueNDRangeKernel(request->queue, range->kernel, range->dimensions,
                                      range->offset, range->global, range->local, request->waits,
                                      request->wait_list, request->event);
}

// A launch that is not ours to book as work: a wrong one, or one that the program is recording.
static cl_int pass_on(struct call *call, const struct request *request, struct queue *queue,
                      const struct kernel *kernel) {
    work_settle(call, queue);
    cl_int status = enqueue(call->library, call->function, request);
    if (!status && queue && kernel)
        recordings_add(request->queue, batches_describe(kernel, &request->range));
    call_end(call);
    return status;
}

// Whether the list names anything that the program has not seen finish, but the queue's own work.
static bool waits_for_others(const struct request *request, const struct queue *queue) {
    for (cl_uint i = 0; request->wait_list && i < request->waits; i++) {
        struct point point = queue_of_event(request->wait_list[i]);
        if (point.queue != queue && !(point.queue && queue_has_finished(point)))
            return true;
    }
    return false;
}

// A launch on its way through launch_kernel.
struct passage {
    struct call call;
    struct request request;
    struct queue *queue;
    const struct kernel *kernel;
    struct point point;
    struct launch_place place;
};

// The caller holds the queue's lock, and has booked the launch's time.
static void accept(struct passage *passage, bool is_live) {
    struct queue *queue = passage->queue;
    passage->place =
        work_count_launch(&passage->call, queue, passage->kernel, &passage->request.range, is_live);
    passage->point = (struct point){queue, queue->sent};
}

// False if the launch must go live. Either way, the driver then has all that came before it, but
// for what is still held.
static bool hold(struct passage *passage, struct offer *offer, bool *has_sent) {
    struct queue *queue = passage->queue;
    lock_take(&queue->lock);
    bool is_held = offer && replay_hold(queue, offer);
    if (!offer)
        replay_interrupt(queue);
    if (is_held) {
        call_book_own(&passage->call, PHASE_ENQUEUE);
        accept(passage, false);
        queue->flush_owed |= !queue->is_holding && flush_is_due(passage->call.strategy, queue);
    }
    bool is_holding = queue->is_holding;
    *has_sent = is_held ? queue->has_parcels : outbox_is_busy(queue);
    lock_release(&queue->lock);
    if (*has_sent) {
        outbox_send(queue);
        call_book_lap(&passage->call, PHASE_ENQUEUE);
    }
    if (is_holding)
        watchdog_arm();
    return is_held;
}

static bool is_timed_on_device(const struct call *call, const struct queue *queue) {
    const union opencl *cl = &call->library->cl;
    return device_times_wanted && call_is_recorded(call) &&
           queue->facts.flags & CL_QUEUE_PROFILING_ENABLE && cl->clGetEventProfilingInfo &&
           cl->clGetEventInfo && cl->clRetainEvent && cl->clReleaseEvent;
}

static cl_int send_live(struct passage *passage, const struct offer *offer, bool is_alone) {
    struct call *call = &passage->call;
    struct queue *queue = passage->queue;
    const union opencl *cl = &call->library->cl;
    struct request sent = passage->request;
    bool is_timed = is_timed_on_device(call, queue);
    cl_event own_event = NULL;
    sent.event = sent.event ?: is_timed ? &own_event : NULL;
    if (offer && offer->needs_no_wait_list)
        sent.waits = 0, sent.wait_list = NULL;
    bool is_dependent = call_is_recorded(call) && waits_for_others(&passage->request, queue);
    cl_int status = enqueue(call->library, call->function, &sent);
    if (status) {
        work_settle(call, queue); // or a stretch might be learned that this breaks in every frame
        return status;
    }
    if (offer)
        replay_learn(queue, offer);
    call_book_lap(call, PHASE_ENQUEUE);

    lock_take(&queue->lock);
    if (survey_is_due(queue))
        survey_launch(queue, passage->kernel, sent.range, is_dependent);
    accept(passage, is_alone);
    queue->flush_needed |= passage->request.event != NULL;
    bool must_flush = flush_is_due(call->strategy, queue) && cl->clFlush;
    if (must_flush)
        flush_note(queue);
    lock_release(&queue->lock);
    if (must_flush) {
        cl->clFlush(sent.queue);
        call_book_lap(call, PHASE_ENQUEUE);
    }
    if (is_timed && (own_event || !cl->clRetainEvent(*sent.event))) {
        device_times_add(queue, *sent.event, passage->place.batch, passage->place.position);
        call_book_lap(call, PHASE_PROBE);
    }
    return CL_SUCCESS;
}

static void count_habits(const struct passage *passage) {
    const struct queue_facts *facts = &passage->queue->facts;
    if (passage->request.event || passage->request.waits)
        count_add(COUNT_LAUNCHES_WITH_EVENTS, 1);
    if (facts->flags & CL_QUEUE_PROFILING_ENABLE && !facts->profiling_added)
        count_add(COUNT_PROFILED_LAUNCHES, 1);
}

__attribute__((noinline)) static cl_int launch_kernel(const struct library *library,
                                                      enum function function,
                                                      const struct request *request) {
    struct passage passage;
    struct call *call = &passage.call;
    if (!call_begin(call, library, function))
        return enqueue(library, function, request);
    passage.request = *request;
    struct queue *queue = passage.queue = queue_find(library, request->queue);
    passage.kernel = kernel_find(&library->cl, request->range.kernel);
    if (request->waits)
        events_await(queue, request->waits, request->wait_list);
    if (!queue || !passage.kernel || queue->facts.flags & CL_QUEUE_RECORDABLE_QCOM)
        return pass_on(call, request, queue, passage.kernel);

    reach_refresh();
    struct offer room, *offer = call->strategy->replay ? &room : NULL;
    if (offer)
        replay_prepare(offer, queue, passage.kernel, &request->range, request->waits,
                       request->wait_list, request->event);
    if (offer && request->event && function == FUNCTION_clEnqueueTask &&
        !is_obstacle(offer->obstacle))
        offer->obstacle.reason = COUNT_REPLAY_HAS_EVENTS; // drivers differ on such an event's type
    bool has_sent = false, is_held = queue->replay && hold(&passage, offer, &has_sent);
    cl_int status = is_held ? CL_SUCCESS : send_live(&passage, offer, !has_sent);
    if (status) {
        call_end(call);
        return status;
    }
    events_add(call, passage.point, request->event, is_held);
    throttle_count(call->strategy, queue);
    if (call_is_recorded(call))
        count_habits(&passage);
    else if (offer && !queue->replay && !strategies.any_flush && !call->strategy->throttle)
        queue->has_no_cure = true; // it has declined once, and no report wants more counts
    call_end_submission(call, queue, 0);
    return CL_SUCCESS;
}

// Nearly every launch needs none of the above but its booking.
static inline bool is_usual(const struct request *request, const struct queue *queue) {
    bool has_cure =
        strategies.any_for_launches && !queue->has_no_cure && (gate_is_on() || queue->replay);
    return !request->event && !request->waits && !queue->facts.flags && !has_cure;
}

cl_int hook_clEnqueueNDRangeKernel(const struct library *library, cl_command_queue handle,
                                   cl_kernel kernel_handle, cl_uint dimensions,
                                   const size_t *offset, const size_t *global, const size_t *local,
                                   cl_uint waits, const cl_event *wait_list, cl_event *event) {
    struct request request = {
        handle, {kernel_handle, dimensions, offset, global, local}, waits, wait_list, event};
    struct queue *queue = table_find(&queue_table, handle);
    const struct kernel *kernel = table_find(&kernel_table, kernel_handle);
    struct thread *thread = thread_existing();
    // A thread's first launch on a queue goes the long way, and so notes the device.
    if (!queue || !kernel || !thread || thread->family || thread->launch_queue != queue ||
        !is_usual(&request, queue)) {
        struct request copy = request; // so that a usual launch's own can stay in registers
        return launch_kernel(library, FUNCTION_clEnqueueNDRangeKernel, &copy);
    }
    struct call call;
    call_enter(&call, library, FUNCTION_clEnqueueNDRangeKernel, thread);
    cl_int status = enqueue(library, FUNCTION_clEnqueueNDRangeKernel, &request);
    call_book_own(&call, PHASE_ENQUEUE);
    if (!status) {
        lock_take(&queue->lock);
        if (__builtin_expect(survey_is_due(queue), false))
            survey_launch(queue, kernel, request.range, false);
        work_count_launch(&call, queue, kernel, &request.range, true);
        lock_release(&queue->lock);
    }
    call_end_submission(&call, NULL, 0);
    return status;
}

// By definition, the same as a launch of one work-item.
cl_int hook_clEnqueueTask(const struct library *library, cl_command_queue queue, cl_kernel kernel,
                          cl_uint waits, const cl_event *wait_list, cl_event *event) {
    static const size_t one = 1;
    struct request request = {queue, {kernel, 1, NULL, &one, &one}, waits, wait_list, event};
    return launch_kernel(library, FUNCTION_clEnqueueTask, &request);
}

// The caller holds the queue's lock. Returns a step for call_end_submission, or 0.
static uint64_t step_of_flush(struct queue *queue) {
    if (strategies.count < 2)
        return 0;
    int64_t now = clock_wall();
    queue->first_flush = queue->first_flush ?: now;
    return now - queue->first_flush >= UNWAITED_TIME ? (uintptr_t)queue : 0;
}

// Held launches stay held: a flush cannot be noticed, as long as the work goes out soon. So this
// never waits for the queue's sender.
cl_int hook_clFlush(const struct library *library, cl_command_queue handle) {
    BEGIN(clFlush, handle);
    struct queue *queue = queue_find(library, handle);
    if (!queue) {
        cl_int status = library->cl.clFlush(handle);
        call_end(&call);
        return status;
    }
    reach_refresh();
    lock_take(&queue->lock);
    bool is_holding = queue_holds_launches(queue);
    bool put_off = flush_drops(call.strategy, queue) || (queue->is_holding && !queue->flush_needed);
    if (!put_off)
        flush_note(queue);
    bool is_owed = queue->flush_owed = is_holding || put_off;
    queue->flush_is_urgent |= is_holding && !queue->is_holding;
    replay_note_flush(queue);
    call_note_flush(&call, queue);
    uint64_t step = step_of_flush(queue);
    lock_release(&queue->lock);

    cl_int status = put_off ? CL_SUCCESS : DRIVER(&library->cl)->clFlush(handle);
    if (is_owed)
        watchdog_arm();
    call_book_lap(&call, PHASE_ENQUEUE);
    call_end_submission(&call, NULL, step);
    return status;
}
