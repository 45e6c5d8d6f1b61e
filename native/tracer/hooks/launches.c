// Hooks that launch kernels and flush queues.
#include "../cures/flush.h"
#include "../cures/replay.h"
#include "../cures/throttle.h"
#include "../recorder/device_times.h"
#include "recordings.h"
#include "watchdog.h"
#include "work.h"

// A program that has gone this long without a wait or an output is paced by its flushes.
#define UNWAITED_TIME (250 * MILLISECOND)

struct launch {
    cl_command_queue queue;
    struct range range;
    cl_uint waits;
    const cl_event *wait_list;
    cl_event *event;
};

ALWAYS_INLINE cl_int enqueue(const struct library *library, enum function function,
                             const struct launch *launch, cl_event *event) {
    const struct range *range = &launch->range;
    if (function == FUNCTION_clEnqueueTask)
        return library->cl.clEnqueueTask(launch->queue, range->kernel, launch->waits,
                                         launch->wait_list, event);
    return library->cl.clEnqueueNDRangeKernel(launch->queue, range->kernel, range->dimensions,
                                              range->offset, range->global, range->local,
                                              launch->waits, launch->wait_list, event);
}

// A launch that is not ours to book as work: a wrong one, or one that the program is recording.
static cl_int pass_on(struct call *call, const struct launch *launch, struct queue *queue,
                      const struct kernel *kernel) {
    work_settle(call, queue);
    cl_int status = enqueue(call->library, call->function, launch, launch->event);
    if (!status && queue && kernel)
        recordings_add(launch->queue, batches_describe(kernel, &launch->range));
    call_end(call);
    return status;
}

static enum replay_outcome offer_to_replay(struct call *call, const struct launch *launch,
                                           struct queue *queue, const struct kernel *kernel) {
    if (!queue->replay && watchdog_is_ready()) {
        replay_prepare(queue);
        call_book_lap(call, PHASE_PROBE);
    }
    enum replay_outcome outcome = REPLAY_LIVE;
    bool has_events = launch->event || launch->waits || launch->wait_list;
    lock_take(&queue->lock);
    if (call->strategy->replay && !call_track_is_lost)
        outcome = replay_offer(queue, kernel, &launch->range, has_events);
    else
        replay_drop_run(queue);
    lock_release(&queue->lock);
    if (outcome == REPLAY_HELD)
        watchdog_arm();
    return outcome;
}

// Sends it, and books the time. On a full queue, part of that is a wait.
ALWAYS_INLINE cl_int send(struct call *call, const struct launch *launch, struct queue *queue,
                          const struct kernel *kernel, cl_event *event, bool is_usual) {
    // A kernel's first launch is slow for reasons of its own.
    struct splits *splits = is_usual || kernel->launched ? queue->splits : NULL;
    bool drained = false;
    if (!is_usual && splits && splits->wanted) {
        struct split split = {queue, kernel->name->key, SPLIT_LAUNCH, true};
        call_begin_split(call, &split);
        drained = !split.busy;
    }
    cl_int status = enqueue(call->library, call->function, launch, event);
    struct cost cost = call_lap(call);
    if (__builtin_expect(splits && !status && (drained || cost.wall >= splits->slow_launch),
                         false)) {
        struct call copy = *call; // so that a usual launch's own can stay in registers
        call_end_split(&copy, &(struct split){queue, kernel->name->key, SPLIT_LAUNCH, !drained},
                       PHASE_ENQUEUE, cost);
        call->cost = copy.cost;
        call->waited = copy.waited;
    } else {
        call_book(call, PHASE_ENQUEUE, cost);
    }
    return status;
}

static bool is_timed_on_device(const struct call *call, const struct queue *queue) {
    const union opencl *cl = &call->library->cl;
    return device_times_wanted && call_is_recorded(call) &&
           queue->facts.flags & CL_QUEUE_PROFILING_ENABLE && cl->clGetEventProfilingInfo &&
           cl->clGetEventInfo && cl->clRetainEvent && cl->clReleaseEvent;
}

// What became of a launch that the driver or a cure has accepted.
struct accepted {
    struct point point;
    int32_t batch, position;
    bool must_flush;
};

ALWAYS_INLINE struct accepted accept(struct call *call, const struct launch *launch,
                                     struct queue *queue, const struct kernel *kernel,
                                     enum replay_outcome outcome, bool is_usual) {
    struct cost own = {call->cost.cpu - call->waited.cpu, call->cost.wall - call->waited.wall};
    struct launch_facts facts = batches_describe(kernel, &launch->range);
    bool recorded = work_lock(call, queue);
    if (queue->sent - queue->finished < SPLIT_FIRST_LAUNCHES && queue->splits && kernel->launched &&
        outcome == REPLAY_LIVE)
        split_note_first_launch(queue->splits, own);
    work_add_launch(call, queue, recorded, facts, own);

    struct accepted accepted = {.point = {queue, queue->sent}};
    if (!is_usual) {
        accepted.batch = recorded ? queue->batches->open.number : 0;
        accepted.position = recorded ? queue->batches->open.kernels - 1 : 0;
        queue->flush_needed |= launch->event != NULL;
        accepted.must_flush =
            outcome != REPLAY_HELD &&
            (flush_is_due(call->strategy, queue) || (outcome == REPLAY_SENT && queue->flush_owed));
        if (accepted.must_flush)
            flush_note(queue);
    }
    lock_release(&queue->lock);
    return accepted;
}

// The call is a copy, for the same reason.
RARE static cl_int refuse(struct call call, struct queue *queue, cl_int status) {
    lock_take(&queue->lock);
    replay_drop_run(queue);
    lock_release(&queue->lock);
    call_end(&call);
    return status;
}

static void count_habits(const struct call *call, const struct launch *launch, struct point point) {
    const struct queue_facts *facts = &point.queue->facts;
    work_add_event(point, launch->event);
    if (launch->event || launch->waits)
        count_add(COUNT_LAUNCHES_WITH_EVENTS, 1);
    if (facts->flags & CL_QUEUE_PROFILING_ENABLE && !facts->profiling_added)
        count_add(COUNT_PROFILED_LAUNCHES, 1);
    throttle_count(call->strategy, point.queue);
}

__attribute__((noinline)) static cl_int
launch_kernel(const struct library *library, enum function function, const struct launch *launch) {
    struct call call;
    if (!call_begin(&call, library, function))
        return enqueue(library, function, launch, launch->event);
    struct queue *queue = queue_find(library, launch->queue);
    struct kernel *kernel = kernel_find(&library->cl, launch->range.kernel);
    if (!queue || !kernel || queue->facts.flags & CL_QUEUE_RECORDABLE_QCOM)
        return pass_on(&call, launch, queue, kernel);
    if (call_is_recorded(&call) && !queue->splits)
        split_prepare(queue);

    bool is_timed = is_timed_on_device(&call, queue);
    cl_event own_event = NULL, *event = launch->event ?: is_timed ? &own_event : NULL;
    enum replay_outcome outcome =
        strategies.any_replay ? offer_to_replay(&call, launch, queue, kernel) : REPLAY_LIVE;
    cl_int status = CL_SUCCESS;
    if (outcome != REPLAY_LIVE)
        call_book_lap(&call, PHASE_ENQUEUE);
    else if ((status = send(&call, launch, queue, kernel, event, false)))
        return refuse(call, queue, status);

    struct accepted accepted = accept(&call, launch, queue, kernel, outcome, false);
    if (!kernel->launched)
        kernel->launched = true;
    if (accepted.must_flush && library->cl.clFlush) {
        library->cl.clFlush(launch->queue);
        call_book_lap(&call, PHASE_ENQUEUE);
    }
    count_habits(&call, launch, accepted.point);
    if (is_timed && (own_event || !library->cl.clRetainEvent(*event))) {
        device_times_add(queue, *event, accepted.batch, accepted.position);
        call_book_lap(&call, PHASE_PROBE);
    }
    work_leave_launch(&call, queue);
    return CL_SUCCESS;
}

// Nearly every launch needs none of the above but its booking.
static inline bool is_usual(const struct launch *launch, const struct queue *queue,
                            const struct kernel *kernel) {
    if (launch->event || launch->waits || !queue || !kernel || strategies.any_for_launches)
        return false;
    const struct splits *splits = queue->splits;
    return !queue->facts.flags && kernel->launched &&
           (splits ? !splits->wanted : !process_will_record());
}

cl_int hook_clEnqueueNDRangeKernel(const struct library *library, cl_command_queue queue,
                                   cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                                   const size_t *global, const size_t *local, cl_uint waits,
                                   const cl_event *wait_list, cl_event *event) {
    struct launch launch = {
        queue, {kernel, dimensions, offset, global, local}, waits, wait_list, event};
    struct queue *known_queue = table_find(&queue_table, queue);
    const struct kernel *known_kernel = table_find(&kernel_table, kernel);
    struct thread *thread = thread_existing();
    if (!is_usual(&launch, known_queue, known_kernel) || !thread || thread->family) {
        struct launch copy = launch;
        return launch_kernel(library, FUNCTION_clEnqueueNDRangeKernel, &copy);
    }
    struct call call;
    call_enter(&call, library, FUNCTION_clEnqueueNDRangeKernel, thread);
    cl_int status = send(&call, &launch, known_queue, known_kernel, NULL, true);
    if (status)
        return refuse(call, known_queue, status);
    accept(&call, &launch, known_queue, known_kernel, REPLAY_LIVE, true);
    work_leave_submission(&call, 0); // the first launch has noted the device
    return CL_SUCCESS;
}

// By definition, the same as a launch of one work-item.
cl_int hook_clEnqueueTask(const struct library *library, cl_command_queue queue, cl_kernel kernel,
                          cl_uint waits, const cl_event *wait_list, cl_event *event) {
    static const size_t one = 1;
    struct launch launch = {queue, {kernel, 1, NULL, &one, &one}, waits, wait_list, event};
    return launch_kernel(library, FUNCTION_clEnqueueTask, &launch);
}

// The caller holds the queue's lock. Returns a step for thread_close_span, or 0.
static uint64_t step_of_flush(struct queue *queue) {
    if (strategies.count < 2)
        return 0;
    int64_t now = clock_wall();
    queue->first_flush = queue->first_flush ?: now;
    return now - queue->first_flush >= UNWAITED_TIME ? (uintptr_t)queue : 0;
}

cl_int hook_clFlush(const struct library *library, cl_command_queue handle) {
    BEGIN(clFlush, handle);
    struct queue *queue = queue_find(library, handle);
    if (!queue) {
        cl_int status = library->cl.clFlush(handle);
        call_end(&call);
        return status;
    }
    bool may_put_off = (call.strategy->flush || queue->replay) && watchdog_is_ready();
    bool recorded = work_lock(&call, queue), holding = replay_is_holding(queue);
    // Held launches stay held: a flush cannot be noticed, as long as the work goes out soon.
    bool put_off = may_put_off && !call_track_is_lost &&
                   (flush_drops(call.strategy, queue) || (holding && !queue->flush_needed));
    if (!put_off)
        flush_note(queue);
    bool owed = queue->flush_owed = holding || (put_off && queue->sent > queue->finished);
    replay_note_flush(queue);
    if (recorded)
        batches_add_flush(queue, call.begin);
    uint64_t step = step_of_flush(queue);
    lock_release(&queue->lock);

    cl_int status = put_off ? CL_SUCCESS : library->cl.clFlush(handle);
    if (owed)
        watchdog_arm();
    call_book_lap(&call, PHASE_ENQUEUE);
    work_leave_submission(&call, step);
    return status;
}
