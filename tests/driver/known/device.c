// Launches, and time on the "device": a native kernel that sleeps, put ahead of the real one.
#include "known.h"

#include <stdio.h>
#include <sys/prctl.h>

_Atomic(struct queue *) device_latest_queue;
atomic_long device_kernels;
static atomic_long unreleased_events;

static void sleep_on_device(void *microseconds) {
    prctl(PR_SET_TIMERSLACK, 1); // by default Linux may add 50 µs to each sleep
    usleep((useconds_t) * (long *)microseconds);
}

static void occupy(struct queue *queue, long microseconds, EVENTS) {
    if (microseconds)
        pocl.clEnqueueNativeKernel(queue->handle, sleep_on_device, &microseconds,
                                   sizeof microseconds, 0, NULL, NULL, THE_EVENTS);
}

static long time_by_name(cl_kernel kernel) {
    char wanted[128], name[128];
    if (!knobs.named_us ||
        pocl.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof wanted, wanted, NULL))
        return knobs.kernel_us;
    long microseconds;
    int length;
    for (const char *rest = knobs.named_us;
         sscanf(rest, "%127[^:]:%ld%n", name, &microseconds, &length) == 2;
         rest += length + (rest[length] == ','))
        if (!strcmp(name, wanted))
            return microseconds;
    return knobs.kernel_us;
}

long device_time_of(cl_kernel kernel, cl_uint dimensions, const size_t *global) {
    long items = 1;
    for (cl_uint i = 0; global && i < dimensions && i < 3; i++)
        items *= (long)global[i];
    return time_by_name(kernel) + items * knobs.item_ns / 1000;
}

void device_begin_batch(struct queue *queue) {
    device_latest_queue = queue;
    queue->outstanding = true;
    queue_close_gate(queue);
    if (atomic_exchange(&queue->in_batch, true))
        return;
    occupy(queue, knobs.device_us, 0, NULL, NULL);
    threads_submit(1, 0);
}

// Returns the time taken, which is less than that planted while the device is fast.
long device_run_kernel(struct queue *queue, long planted_us, cl_uint waits, const cl_event *list) {
    long index = device_kernels++;
    bool fast = (knobs.fast_after && index >= knobs.fast_after) ||
                (knobs.fast_every && (index / knobs.fast_every + knobs.fast_first) % 2);
    long microseconds = fast ? planted_us / 4 : planted_us;
    occupy(queue, microseconds, waits, list, NULL);
    return microseconds;
}

// Hands a launch or a replay to the driver's thread, before the device gets it.
void device_submit(struct queue *queue) {
    if (knobs.gated)
        pocl.clEnqueueNativeKernel(queue->handle, threads_await_submission, NULL, 0, 0, NULL, NULL,
                                   0, NULL, NULL);
    threads_submit(0, 1);
}

void device_transfer(struct queue *queue) {
    cl_event event = NULL;
    occupy(queue, knobs.dma_us, 0, NULL, &event);
    if (!event)
        return;
    queue->outstanding = true;
    queue_note_work(queue, event);
    pocl.clReleaseEvent(event);
}

static bool is_a_kernel_s(cl_event event) {
    cl_command_type type = 0;
    pocl.clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
    return type == CL_COMMAND_NDRANGE_KERNEL;
}

static atomic_long *planted_in(cl_event event) {
    return record_for(event, 'e', sizeof(atomic_long));
}

static long cost_of_resizing(cl_kernel kernel, const size_t *local) {
    if (!knobs.resize_us || !local)
        return 0;
    size_t *last = record_for(kernel, 'l', sizeof *last), before = *last;
    *last = local[0];
    return before == local[0] ? 0 : knobs.resize_us;
}

static long cost_of_stalling(void) {
    static atomic_long launches;
    return knobs.stall_every && ++launches % knobs.stall_every == 0 ? 3000 : 0;
}

static void leak(void) {
    static void *volatile lost;
    size_t size = (size_t)knobs.leak_kb * 1024;
    if (size && (lost = malloc(size)))
        memset(lost, 1, size); // only pages that are touched count
}

static cl_int launch_live(struct queue *queue, cl_kernel kernel, RANGE, EVENTS) {
    device_begin_batch(queue);
    burn(knobs.enqueue_us + queue->profiled * knobs.profiling_us +
         unreleased_events * knobs.leak_ns / 1000 + cost_of_resizing(kernel, local) +
         cost_of_stalling());
    leak();
    device_submit(queue);
    long microseconds =
        device_run_kernel(queue, device_time_of(kernel, dimensions, global), waits, wait_list);
    cl_event own;
    cl_int status =
        pocl.clEnqueueNDRangeKernel(queue->handle, kernel, THE_RANGE, waits, wait_list, &own);
    if (status)
        return status;
    queue_note_work(queue, own);
    if (!event)
        return pocl.clReleaseEvent(own);
    if (queue->profiled)
        *planted_in(own) = microseconds;
    unreleased_events++;
    *event = own;
    return CL_SUCCESS;
}

static cl_int launch(cl_command_queue handle, cl_kernel kernel, RANGE, EVENTS) {
    static atomic_long launches;
    if (knobs.skip_kernels)
        return event ? pocl.clEnqueueMarkerWithWaitList(handle, THE_EVENTS) : CL_SUCCESS;
    struct queue *queue = queue_of(handle);
    if (queue->recordable)
        return qcom_record(queue, kernel, THE_RANGE, THE_EVENTS);
    while (fault_is_due("enqueue-hang", &launches))
        pause();
    wait_for_room(queue);
    return SPEND('K', launch_live(queue, kernel, THE_RANGE, THE_EVENTS));
}

// A kernel with a planted time started exactly that long before its end, however busy the host.
static cl_int profile(cl_event event, cl_profiling_info query, size_t size, void *value,
                      size_t *needed) {
    cl_int status = pocl.clGetEventProfilingInfo(event, query, size, value, needed);
    if (status || !value || query > CL_PROFILING_COMMAND_START || !is_a_kernel_s(event) ||
        !*planted_in(event))
        return status;
    cl_ulong end, *time = value;
    status = pocl.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
    cl_ulong start = end - (cl_ulong)*planted_in(event) * 1000;
    if (query == CL_PROFILING_COMMAND_START || *time > start)
        *time = start;
    return status;
}

static cl_int retain_event(cl_event event) {
    unreleased_events += is_a_kernel_s(event);
    return pocl.clRetainEvent(event);
}

static cl_int release_event(cl_event event) {
    unreleased_events -= is_a_kernel_s(event);
    return pocl.clReleaseEvent(event);
}

void take_device(cl_icd_dispatch *table) {
    table->clEnqueueNDRangeKernel = launch;
    table->clGetEventProfilingInfo = profile;
    if (knobs.leak_ns) {
        table->clRetainEvent = retain_event;
        table->clReleaseEvent = release_event;
    }
}
