#include "device.h"

#include "../capture.h"
#include "host.h"
#include "library.h"

static cl_context make_context(const struct device *device) {
    numbers hints = device->plan->context_hints;
    intptr_t *properties = host_allocate(hints.count + 1, sizeof *properties); // ends with a 0
    for (uint32_t i = 0; i < hints.count; i++)
        properties[i] = (intptr_t)hints.at[i];
    cl_context context =
        CREATE(clCreateContext, hints.count ? properties : NULL, 1, &device->id, NULL, NULL);
    free(properties);
    return context;
}

static cl_program build(const struct device *device) {
    const struct plan *plan = device->plan;
    const char *source = plan->source.at;
    cl_program program = CREATE(clCreateProgramWithSource, device->context, 1, &source, NULL);
    host_doing("clBuildProgram");
    cl_int status = cl.clBuildProgram(program, 1, &device->id, plan->options.at, NULL, NULL);
    if (status != CL_SUCCESS) {
        size_t size = 0;
        cl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
        char *log = host_allocate(size + 1, 1);
        cl.clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
        capture_note("build-log", log);
    }
    host_check(status);
    return program;
}

static cl_mem allocate(cl_context context, const struct allocation *wanted) {
    if (wanted->width) {
        enum { CL_MEM_OBJECT_IMAGE2D = 0x10F1 };
        cl_uint format[] = {CL_RGBA, wanted->half ? CL_HALF_FLOAT : CL_FLOAT};
        size_t description[10] = {CL_MEM_OBJECT_IMAGE2D, wanted->width, wanted->height};
        return CREATE(clCreateImage, context, CL_MEM_READ_WRITE, (void *)format,
                      (void *)description, NULL);
    }
    void *data = wanted->data.count ? (void *)wanted->data.at : NULL;
    cl_ulong flags = CL_MEM_READ_WRITE | (data ? CL_MEM_COPY_HOST_PTR : 0) |
                     (wanted->mappable ? CL_MEM_ALLOC_HOST_PTR : 0);
    return CREATE(clCreateBuffer, context, flags, wanted->size, data);
}

void device_set_arguments(const struct device *device, uint32_t index) {
    const struct launch *launch = &device->plan->launches.at[index];
    cl_kernel kernel = device->kernels[index];
    cl_uint place = 0;
    for (uint32_t i = 0; i < launch->allocations.count; i++)
        CALL(clSetKernelArg, kernel, place++, sizeof(cl_mem),
             &device->memory[launch->allocations.at[i]]);
    for (uint32_t i = 0; i < launch->integers.count; i++)
        CALL(clSetKernelArg, kernel, place++, sizeof(cl_int), &launch->integers.at[i]);
}

static cl_command_queue make_queue(const struct device *device, enum queue kind) {
    static const cl_ulong throttle[] = {CL_QUEUE_THROTTLE_KHR, CL_QUEUE_THROTTLE_LOW_KHR, 0};
    if (kind == QUEUE_THROTTLED)
        return CREATE(clCreateCommandQueueWithProperties, device->context, device->id, throttle);
    cl_ulong flags = kind == QUEUE_PROFILING ? CL_QUEUE_PROFILING_ENABLE : 0;
    return CREATE(clCreateCommandQueue, device->context, device->id, flags);
}

static struct range range_of(const struct device *device, uint32_t index) {
    const struct launch *launch = &device->plan->launches.at[index];
    return (struct range){device->kernels[index], 2, NULL, launch->global,
                          launch->local[0] ? launch->local : NULL};
}

static void *record(struct device *device, const struct step *step) {
    struct replayer *replayer = &device->replayers[step->queue];
    if (!replayer->queue)
        host_check(replayer_open(replayer, &cl, device->queues[step->queue], host_doing));
    struct range *launches = host_allocate(step->launches.count, sizeof *launches);
    for (uint32_t i = 0; i < step->launches.count; i++)
        launches[i] = range_of(device, step->launches.at[i]);
    void *recording = NULL;
    host_check(replayer_record(replayer, launches, step->launches.count, &recording));
    free(launches);
    return recording;
}

static void prepare_steps(struct device *device, steps list) {
    for (struct step *step = list.at; step < list.at + list.count; step++) {
        if (!device->queues[step->queue])
            device->queues[step->queue] = make_queue(device, step->queue);
        if (step->op == OP_REPLAY)
            step->recording = record(device, step);
    }
}

static void prepare_routine(struct device *device, uint32_t index) {
    // Sent at once, so that even after a crash the host knows which strategy to leave out.
    char number[16];
    snprintf(number, sizeof number, "%u", index);
    capture_note("preparing", number);
    host_send_capture();

    const struct routine *routine = &device->plan->routines.at[index];
    for (int slot = 0; slot < SLOTS; slot++) {
        prepare_steps(device, routine->submit.of_slot[slot]);
        prepare_steps(device, routine->collect.of_slot[slot]);
    }
}

struct device device_prepare(const struct plan *plan) {
    struct device device = {.plan = plan, .id = library_device(plan->platform, plan->device)};
    device.context = make_context(&device);
    cl_program program = build(&device);

    device.memory = host_allocate(plan->allocations.count, sizeof(cl_mem));
    for (uint32_t i = 0; i < plan->allocations.count; i++)
        device.memory[i] = allocate(device.context, &plan->allocations.at[i]);

    device.kernels = host_allocate(plan->launches.count, sizeof(cl_kernel));
    for (uint32_t i = 0; i < plan->launches.count; i++) {
        device.kernels[i] = CREATE(clCreateKernel, program, plan->launches.at[i].function.at);
        device_set_arguments(&device, i);
    }

    for (uint32_t i = 0; i < plan->routines.count; i++)
        prepare_routine(&device, i);
    return device;
}

void device_launch(const struct device *device, cl_command_queue queue, uint32_t index,
                   cl_event *event) {
    struct range range = range_of(device, index);
    cl_event unread = NULL;
    if (!event && device->plan->launches.at[index].has_event)
        event = &unread;
    CALL(clEnqueueNDRangeKernel, queue, range.kernel, range.dimensions, range.offset, range.global,
         range.local, 0, NULL, event);
    if (unread)
        CALL(clReleaseEvent, unread);
}
