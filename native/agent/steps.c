#include "steps.h"

#include "../capture.h"
#include "../clock.h"
#include "host.h"
#include "lateness.h"

static void release_event(struct slot *slot) {
    if (slot->event)
        CALL(clReleaseEvent, slot->event);
    slot->event = NULL;
}

static void unmap(struct slot *slot, cl_command_queue queue) {
    if (slot->mapped)
        CALL(clEnqueueUnmapMemObject, queue, slot->mapped_memory, slot->mapped, 0, NULL, NULL);
    slot->mapped = NULL;
}

static int64_t device_time(cl_event event, cl_uint moment) {
    int64_t time = 0;
    CALL(clGetEventProfilingInfo, event, moment, sizeof time, &time, NULL);
    return time;
}

static void profile(const struct device *device, cl_command_queue queue, numbers launches) {
    struct {
        cl_event event;
        int64_t cpu;
    } *runs = host_allocate(launches.count, sizeof *runs);
    for (uint32_t i = 0; i < launches.count; i++) {
        int64_t before = clock_cpu(), start = clock_cpu(); // their difference is the clock's cost
        device_launch(device, queue, launches.at[i], &runs[i].event);
        runs[i].cpu = clock_cpu() - start - (start - before);
    }
    CALL(clFinish, queue);
    for (uint32_t i = 0; i < launches.count; i++) {
        struct timing timing = {launches.at[i], runs[i].cpu,
                                device_time(runs[i].event, CL_PROFILING_COMMAND_QUEUED),
                                device_time(runs[i].event, CL_PROFILING_COMMAND_START),
                                device_time(runs[i].event, CL_PROFILING_COMMAND_END)};
        capture_add(RECORD_TIMING, &timing, sizeof timing, NULL, 0);
        CALL(clReleaseEvent, runs[i].event);
    }
    free(runs);
}

void steps_run(const struct device *device, const struct step *step, struct slot *slot,
               struct wait_history *history) {
    cl_command_queue queue = device->queues[step->queue];
    cl_mem memory = device->memory[step->allocation];
    cl_event *event = step->blocking ? NULL : &slot->event;
    blob input = slot->example->input;
    size_t output_size = slot->example->expected.count;

    switch ((enum op)step->op) {
    case OP_WRITE:
        CALL(clEnqueueWriteBuffer, queue, memory, step->blocking, 0, input.count, input.at, 0, NULL,
             NULL);
        break;
    case OP_LAUNCH:
        for (uint32_t i = 0; i < step->launches.count; i++)
            device_launch(device, queue, step->launches.at[i], NULL);
        break;
    case OP_REPLAY:
        host_check(replayer_enqueue(&device->replayers[step->queue], step->recording));
        break;
    case OP_PROFILE:
        profile(device, queue, step->launches);
        break;
    case OP_FLUSH:
        CALL(clFlush, queue);
        break;
    case OP_FINISH:
        CALL(clFinish, queue);
        break;
    case OP_MARK:
        release_event(slot);
        CALL(clEnqueueMarkerWithWaitList, queue, 0, NULL, &slot->event);
        break;
    case OP_BARRIER:
        CALL(clEnqueueBarrierWithWaitList, queue, 1, &slot->event, NULL);
        break;
    case OP_READ:
        release_event(slot);
        CALL(clEnqueueReadBuffer, queue, memory, step->blocking, 0, output_size, slot->copy, 0,
             NULL, event);
        break;
    case OP_MAP:
        release_event(slot);
        slot->mapped = CREATE(clEnqueueMapBuffer, queue, memory, step->blocking, CL_MAP_READ, 0,
                              output_size, 0, NULL, event);
        slot->mapped_memory = memory;
        slot->mapped_queue = queue;
        break;
    case OP_UNMAP:
        unmap(slot, queue);
        break;
    case OP_CALLBACK:
        host_doing("clSetEventCallback");
        host_check(wait_callback(&cl, slot->event));
        break;
    case OP_POLL:
        host_doing("clGetEventInfo");
        wait_poll(&cl, slot->event);
        break;
    case OP_PREDICT:
        host_doing("clGetEventInfo");
        wait_predict(&cl, slot->event, history);
        break;
    case OP_WAIT:
        CALL(clWaitForEvents, 1, &slot->event);
        break;
    case OP_ARGUMENTS:
        for (uint32_t i = 0; i < step->launches.count; i++)
            device_set_arguments(device, step->launches.at[i]);
        break;
    case OP_WATCH_CALLBACK:
        lateness_watch(queue, slot->event);
        break;
    case OP_AWAIT_CALLBACK:
        lateness_await();
        break;
    case OP_COUNT:
        break;
    }
}

void steps_clear(struct slot *slot) {
    unmap(slot, slot->mapped_queue);
    release_event(slot);
}
