// Hooks that only time their call, and those of commands that stay on the device.
#include "work.h"

#define X(phase, result, name, ...)                                              \
    result hook_##name(const struct library *library, PARAMETERS(__VA_ARGS__)) { \
        return TIMED(name, ARGUMENTS(__VA_ARGS__));                              \
    }
OPENCL_PLAIN(X)
#undef X

// The analysis asks of a frame whether it compiled.
cl_int hook_clBuildProgram(const struct library *library, cl_program program, cl_uint count,
                           const cl_device_id *devices, const char *options,
                           cl_program_callback notify, void *data) {
    BEGIN(clBuildProgram, program, count, devices, options, notify, data);
    call_flag(&call, SPAN_BUILT);
    cl_int status = library->cl.clBuildProgram(program, count, devices, options, notify, data);
    call_end(&call);
    return status;
}

cl_int hook_clCompileProgram(const struct library *library, cl_program program, cl_uint count,
                             const cl_device_id *devices, const char *options, cl_uint header_count,
                             const cl_program *headers, const char **names,
                             cl_program_callback notify, void *data) {
    BEGIN(clCompileProgram, program, count, devices, options, header_count, headers, names, notify,
          data);
    call_flag(&call, SPAN_BUILT);
    cl_int status = library->cl.clCompileProgram(program, count, devices, options, header_count,
                                                 headers, names, notify, data);
    call_end(&call);
    return status;
}

struct command {
    struct call call;
    struct queue *queue;
    struct split split;
    uint64_t step;
};

// Handing an image back to OpenGL is an output, though nothing is copied.
static bool is_output(const struct command *command) {
    return call_phases[command->call.function] == PHASE_READBACK;
}

static bool begin_command(struct command *command, const struct library *library,
                          enum function function, cl_command_queue handle) {
    struct call *call = &command->call;
    if (!call_begin(call, library, function))
        return false;
    command->queue = queue_find(library, handle);
    bool busy = work_settle(call, command->queue).launches;
    command->step = is_output(command) ? work_end_batch(call, command->queue, BATCH_OUTPUT) : 0;
    command->split = (struct split){command->queue, function + 1, SPLIT_OTHER, busy};
    call_begin_split(call, &command->split);
    return true;
}

static cl_int end_command(struct command *command, const cl_event *event, cl_int status) {
    struct call *call = &command->call;
    enum phase phase = call_phases[call->function];
    call_end_split(call, &command->split, phase, call_lap(call));
    if (status == CL_SUCCESS && command->queue) {
        struct point point = work_add_command(call, command->queue, true, event);
        if (work_lock(call, command->queue) && phase == PHASE_UPLOAD)
            batches_add_upload(command->queue, 0, call->begin, call->thread->mark);
        if (call_is_recorded(call) && command->queue->batches && is_output(command))
            batches_add_output(command->queue, point.position, 0);
        lock_release(&command->queue->lock);
    }
    if (command->step)
        work_leave(call, 0, command->step);
    else
        call_end(call);
    return status;
}

#define COMMAND(name, queue, event, ...)                           \
    struct command command;                                        \
    if (!begin_command(&command, library, FUNCTION_##name, queue)) \
        return library->cl.name(__VA_ARGS__);                      \
    return end_command(&command, event, library->cl.name(__VA_ARGS__))

#define X(phase, result, name, ...)                                                        \
    result hook_##name(const struct library *library, PARAMETERS(__VA_ARGS__)) {           \
        COMMAND(name, FIRST_ARGUMENT(__VA_ARGS__), LAST_ARGUMENT, ARGUMENTS(__VA_ARGS__)); \
    }
OPENCL_COMMANDS(X)
#undef X

// These two, from OpenCL 1.0, give no event.

cl_int hook_clEnqueueBarrier(const struct library *library, cl_command_queue queue) {
    COMMAND(clEnqueueBarrier, queue, NULL, queue);
}

cl_int hook_clEnqueueWaitForEvents(const struct library *library, cl_command_queue queue,
                                   cl_uint count, const cl_event *events) {
    COMMAND(clEnqueueWaitForEvents, queue, NULL, queue, count, events);
}
