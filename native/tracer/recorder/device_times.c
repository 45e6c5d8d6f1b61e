#include "device_times.h"

#include "../../capture.h"

enum { MOST_PENDING = 4096 }; // later launches go untimed until some have finished

bool device_times_wanted;

struct device_times {
    struct lock lock;
    unsigned added, collected;
    struct pending {
        cl_event event;
        int32_t batch, position;
    } pending[MOST_PENDING];
};

static bool ask(const union opencl *cl, cl_event event, cl_uint moment, int64_t *time) {
    return !cl->clGetEventProfilingInfo(event, moment, sizeof *time, time, NULL);
}

// It gives way to whoever has the lock, which may be this very thread, around a callback.
void device_times_collect(struct queue *queue, bool all) {
    const union opencl *cl = queue_functions(queue);
    struct device_times *times = queue->device_times;
    if (!times || !lock_try(&times->lock))
        return;
    for (; times->collected != times->added; times->collected++) {
        struct pending oldest = times->pending[times->collected % MOST_PENDING];
        if (!all && !wait_is_over(cl, oldest.event))
            break;
        struct device_time time = {.batch = oldest.batch, .position = oldest.position};
        if (ask(cl, oldest.event, CL_PROFILING_COMMAND_QUEUED, &time.queued) &&
            ask(cl, oldest.event, CL_PROFILING_COMMAND_START, &time.start) &&
            ask(cl, oldest.event, CL_PROFILING_COMMAND_END, &time.end))
            capture_add(RECORD_DEVICE_TIME, &time, sizeof time, NULL, 0);
        cl->clReleaseEvent(oldest.event);
    }
    lock_release(&times->lock);
}

void device_times_add(struct queue *queue, cl_event event, int32_t batch, int32_t position) {
    lock_take(&queue->lock);
    struct device_times *times = queue->device_times ?: calloc(1, sizeof *times);
    queue->device_times = times;
    lock_release(&queue->lock);

    bool added = false, crowded = false;
    if (times && !lock_is_mine(&times->lock) && lock_within(&times->lock, 10 * MILLISECOND)) {
        unsigned count = times->added - times->collected;
        if ((added = count < MOST_PENDING))
            times->pending[times->added++ % MOST_PENDING] =
                (struct pending){event, batch, position};
        crowded = count >= MOST_PENDING / 2;
        lock_release(&times->lock);
    }
    if (!added)
        queue_functions(queue)->clReleaseEvent(event);
    if (crowded) // the program does not wait, which is when they are otherwise collected
        device_times_collect(queue, false);
}
