#include "device_times.h"

#include "../../capture.h"

enum { MOST_PENDING = 4096 }; // later launches go untimed until some have finished

bool device_times_wanted;

struct device_times {
    struct lock lock; // never held while calling the driver, which may run a callback
    unsigned added, collected;
    struct pending {
        cl_event event;
        int32_t batch, position;
    } pending[MOST_PENDING];
};

static bool ask(const union opencl *cl, cl_event event, cl_uint moment, int64_t *time) {
    return !cl->clGetEventProfilingInfo(event, moment, sizeof *time, time, NULL);
}

static bool take_oldest(struct device_times *times, struct pending *oldest) {
    lock_take(&times->lock);
    bool has_any = times->collected != times->added;
    if (has_any)
        *oldest = times->pending[times->collected++ % MOST_PENDING];
    lock_release(&times->lock);
    return has_any;
}

// Returns how many are pending now, or 0 if there was no room. The event is then released.
static unsigned put(struct queue *queue, struct pending launch, bool is_oldest) {
    struct device_times *times = queue->device_times;
    unsigned count = 0;
    if (times) {
        lock_take(&times->lock);
        if (times->added - times->collected < MOST_PENDING) {
            times->pending[(is_oldest ? --times->collected : times->added++) % MOST_PENDING] =
                launch;
            count = times->added - times->collected;
        }
        lock_release(&times->lock);
    }
    if (!count)
        queue_functions(queue)->clReleaseEvent(launch.event);
    return count;
}

void device_times_collect(struct queue *queue, bool all) {
    const union opencl *cl = queue_functions(queue);
    for (struct pending oldest; queue->device_times && take_oldest(queue->device_times, &oldest);) {
        if (!all && !wait_is_over(cl, oldest.event)) {
            put(queue, oldest, true);
            break;
        }
        struct device_time time = {.batch = oldest.batch, .position = oldest.position};
        if (ask(cl, oldest.event, CL_PROFILING_COMMAND_QUEUED, &time.queued) &&
            ask(cl, oldest.event, CL_PROFILING_COMMAND_START, &time.start) &&
            ask(cl, oldest.event, CL_PROFILING_COMMAND_END, &time.end))
            capture_add(RECORD_DEVICE_TIME, &time, sizeof time, NULL, 0);
        cl->clReleaseEvent(oldest.event);
    }
}

void device_times_add(struct queue *queue, cl_event event, int32_t batch, int32_t position) {
    lock_take(&queue->lock);
    queue->device_times = queue->device_times ?: calloc(1, sizeof *queue->device_times);
    lock_release(&queue->lock);
    // They are otherwise collected when the program waits, which this one does not.
    if (put(queue, (struct pending){event, batch, position}, false) >= MOST_PENDING / 2)
        device_times_collect(queue, false);
}
