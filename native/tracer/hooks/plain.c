// Hooks that only time their call, and those of commands that stay on the device.
#include "objects.h"
#include "work.h"

// Some of these make, retain or release an object, as their names say.
#define IS(name, prefix) (!__builtin_strncmp(#name, prefix, sizeof prefix - 1))

#define X(phase, result, name, ...)                                                                \
    result hook_##name(const struct library *library, PARAMETERS(__VA_ARGS__)) {                   \
        BEGIN(name, ARGUMENTS(__VA_ARGS__));                                                       \
        const void *first = (const void *)(uintptr_t)FIRST_ARGUMENT(__VA_ARGS__);                  \
        if (IS(name, "clRelease") && call_is_recorded(&call))                                      \
            census_release(first);                                                                 \
        result answer = library->cl.name(ARGUMENTS(__VA_ARGS__));                                  \
        if (IS(name, "clRetain") && call_is_recorded(&call) && !answer)                            \
            census_retain(first);                                                                  \
        if ((IS(name, "clCreate") || IS(name, "clLink")) && call_is_recorded(&call))               \
            census_made(&library->cl, call.function, (const void *)(uintptr_t)answer, call.begin); \
        call_end(&call);                                                                           \
        return answer;                                                                             \
    }
OPENCL_PLAIN(X)
#undef X

// The analysis asks of a frame whether it compiled.
cl_int hook_clBuildProgram(const struct library *library, cl_program program, cl_uint count,
                           const cl_device_id *devices, const char *options,
                           cl_program_callback notify, void *data) {
    BEGIN(clBuildProgram, program, count, devices, options, notify, data);
    call_flag(&call, SPAN_BUILT);
    objects_before_build(program);
    cl_int status = library->cl.clBuildProgram(program, count, devices, options, notify, data);
    if (call_is_recorded(&call))
        census_built(call.function, program, call.begin);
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
    objects_before_build(program);
    cl_int status = library->cl.clCompileProgram(program, count, devices, options, header_count,
                                                 headers, names, notify, data);
    if (call_is_recorded(&call))
        census_built(call.function, program, call.begin);
    call_end(&call);
    return status;
}

struct command {
    struct call call;
    struct queue *queue;
    uint64_t step;
};

static bool begin_command(struct command *command, const struct library *library,
                          enum function function, cl_command_queue handle, cl_uint waits,
                          const cl_event *wait_list) {
    struct call *call = &command->call;
    if (!call_begin(call, library, function))
        return false;
    command->queue = queue_find(library, handle);
    events_await(command->queue, waits, wait_list);
    work_settle(call, command->queue);
    // Handing an image back to OpenGL is an output, though nothing is copied.
    bool is_output = call->phase == PHASE_READBACK;
    command->step = is_output ? work_end_batch(call, command->queue, BATCH_OUTPUT) : 0;
    return true;
}

static void record_sharing(struct call *call, struct point point) {
    lock_take(&point.queue->lock);
    if (call_batches(call, point.queue) && call->phase == PHASE_UPLOAD)
        batches_add_upload(point.queue, 0, call->begin, call_accounts(call)->mark);
    if (call_batches(call, point.queue) && call->phase == PHASE_READBACK)
        batches_add_output(point.queue, point.position, 0);
    lock_release(&point.queue->lock);
}

static cl_int end_command(struct command *command, const cl_event *event, cl_int status) {
    struct call *call = &command->call;
    call_book_lap(call, call->phase);
    if (status == CL_SUCCESS && command->queue) {
        struct point point = work_add_command(call, command->queue, true, event);
        if (call_is_recorded(call))
            record_sharing(call, point);
    }
    if (command->step)
        call_end_wait(call, 0, command->step);
    else
        call_end(call);
    return status;
}

#define COMMAND(name, queue, waits, wait_list, event, ...)                           \
    struct command command;                                                          \
    if (!begin_command(&command, library, FUNCTION_##name, queue, waits, wait_list)) \
        return library->cl.name(__VA_ARGS__);                                        \
    return end_command(&command, event, library->cl.name(__VA_ARGS__))

// The wait list comes before the event, except in clEnqueueMarker, which has none.
enum { argument3 };
#define WAIT_LIST _Generic(argument2, const cl_event *: argument2, default: NULL)

#define X(phase, result, name, ...)                                                     \
    result hook_##name(const struct library *library, PARAMETERS(__VA_ARGS__)) {        \
        COMMAND(name, FIRST_ARGUMENT(__VA_ARGS__), argument3, WAIT_LIST, LAST_ARGUMENT, \
                ARGUMENTS(__VA_ARGS__));                                                \
    }
OPENCL_COMMANDS(X)
#undef X

// These two, from OpenCL 1.0, give no event.

cl_int hook_clEnqueueBarrier(const struct library *library, cl_command_queue queue) {
    COMMAND(clEnqueueBarrier, queue, 0, NULL, NULL, queue);
}

cl_int hook_clEnqueueWaitForEvents(const struct library *library, cl_command_queue queue,
                                   cl_uint count, const cl_event *events) {
    COMMAND(clEnqueueWaitForEvents, queue, count, events, NULL, queue, count, events);
}
