// The costs and faults of any recording, kept on a *tape*; and cl_khr_command_buffer, which is
// PoCL's own with a tape beside it. So it has PoCL's quirks: 3.1 replays the latest arguments.
#include "known.h"

void tape_begin(struct tape *tape) {
    static atomic_long tapes;
    long number = ++tapes;
    *tape = (struct tape){.refused = is(knobs.fault, "refused-recording") &&
                                     (!knobs.fault_at || number == knobs.fault_at)};
    ledger_add('Y', 0);
}

static void copy(cl_command_queue queue, cl_mem from, cl_mem to) {
    size_t size = 0;
    pocl.clGetMemObjectInfo(from, CL_MEM_SIZE, sizeof size, &size, NULL);
    pocl.clEnqueueCopyBuffer(queue, from, to, 0, 0, size, 0, NULL, NULL);
}

static cl_mem copy_now(cl_mem buffer) {
    cl_context context;
    cl_device_id device;
    size_t size;
    pocl.clGetMemObjectInfo(buffer, CL_MEM_CONTEXT, sizeof context, &context, NULL);
    pocl.clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    pocl.clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
    cl_mem made = pocl.clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, NULL);
    cl_command_queue queue = pocl.clCreateCommandQueue(context, device, 0, NULL);
    copy(queue, buffer, made);
    pocl.clFinish(queue);
    pocl.clReleaseCommandQueue(queue);
    return made;
}

bool tape_is_full(const struct tape *tape) {
    return knobs.records_only && tape->count >= knobs.records_only;
}

cl_int tape_add(struct tape *tape, cl_kernel kernel, cl_uint dimensions, const size_t *global) {
    if (tape->refused)
        return CL_INVALID_OPERATION;
    if (!tape->count && is(knobs.fault, "stale-replay"))
        for (int i = 0; i < MOST_ARGUMENTS; i++)
            if ((tape->buffers[i] = buffers_given_to(kernel)[i]))
                tape->copies[i] = copy_now(tape->buffers[i]);
    tape->device_us = reallocarray(tape->device_us, (size_t)tape->count + 1, sizeof(long));
    tape->device_us[tape->count++] = device_time_of(kernel, dimensions, global);
    return CL_SUCCESS;
}

// Does all that a replay does but run the kernels, which the caller then enqueues.
void tape_play(struct tape *tape, struct queue *queue, cl_uint waits, const cl_event *list) {
    static atomic_long replays;
    while (fault_is_due("replay-crash", &replays))
        raise(SIGSEGV); // PoCL's compiler has a handler that returns the first time
    while (fault_is_due("replay-hang", &replays))
        pause();
    device_begin_batch(queue);
    burn(knobs.replay_us + tape->count * knobs.replayed_ns / 1000);
    device_submit(queue);
    if (waits)
        pocl.clEnqueueBarrierWithWaitList(queue->handle, waits, list, NULL);
    for (int i = 0; i < MOST_ARGUMENTS; i++)
        if (tape->copies[i])
            copy(queue->handle, tape->copies[i], tape->buffers[i]);
    for (long i = 0; i < tape->count; i++) {
        device_run_kernel(queue, tape->device_us[i], 0, NULL);
        ledger_add('k', 0);
    }
}

void tape_end(struct tape *tape) {
    for (int i = 0; i < MOST_ARGUMENTS; i++)
        if (tape->copies[i])
            pocl.clReleaseMemObject(tape->copies[i]);
    free(tape->device_us);
    ledger_add('Z', 0);
}

struct command_buffer {
    struct tape tape;
    cl_command_queue queue;
    atomic_int references;
};

// The extension's types have changed between versions of the headers, so they are spelt out.
static struct {
    void *(*create)(cl_uint, const cl_command_queue *, const void *, cl_int *);
    cl_int (*add)(void *, void *, const void *, cl_kernel, RANGE, cl_uint, void *, void *, void *);
    cl_int (*enqueue)(cl_uint, cl_command_queue *, void *, EVENTS);
    cl_int (*retain)(void *), (*release)(void *);
} khr;

static struct command_buffer *buffer_of(void *handle) {
    return record_for(handle, 'c', sizeof(struct command_buffer));
}

static void *create(cl_uint count, const cl_command_queue *queues, void *list, cl_int *status) {
    void *handle = khr.create(count, queues, list, status);
    if (handle) {
        struct command_buffer *buffer = buffer_of(handle);
        tape_begin(&buffer->tape);
        buffer->queue = queues[0];
        buffer->references = 1;
    }
    return handle;
}

static cl_int add(void *handle, void *queue, void *list, cl_kernel kernel, RANGE, cl_uint waits,
                  void *points, void *point, void *mutable) {
    struct tape *tape = &buffer_of(handle)->tape;
    if (tape_is_full(tape))
        return CL_SUCCESS;
    cl_int status = tape->refused ? CL_INVALID_OPERATION
                                  : khr.add(handle, queue, list, kernel, THE_RANGE, waits, points,
                                            point, mutable);
    return status ? status : tape_add(tape, kernel, dimensions, global);
}

static cl_int enqueue(cl_uint count, cl_command_queue *queues, void *handle, EVENTS) {
    struct command_buffer *buffer = buffer_of(handle);
    struct queue *queue = queue_of(count && queues ? queues[0] : buffer->queue);
    wait_for_room(queue);
    int64_t since = cpu_now();
    tape_play(&buffer->tape, queue, waits, wait_list);
    cl_event own;
    cl_int status = khr.enqueue(count, queues, handle, waits, wait_list, &own);
    if (!status) {
        queue_note_work(queue, own);
        event ? (void)(*event = own) : (void)pocl.clReleaseEvent(own);
    }
    ledger_add('q', cpu_now() - since);
    return status;
}

static cl_int retain(void *handle) {
    buffer_of(handle)->references++;
    return khr.retain(handle);
}

static cl_int release(void *handle) {
    if (!--buffer_of(handle)->references)
        tape_end(&buffer_of(handle)->tape);
    return khr.release(handle);
}

void *khr_function(cl_platform_id platform, const char *name) {
    void *real = pocl.clGetExtensionFunctionAddressForPlatform(platform, name);
#define WRAP(function, wanted)         \
    if (real && !strcmp(name, wanted)) \
        return khr.function = real, function;
    WRAP(create, "clCreateCommandBufferKHR")
    WRAP(add, "clCommandNDRangeKernelKHR")
    WRAP(enqueue, "clEnqueueCommandBufferKHR")
    WRAP(retain, "clRetainCommandBufferKHR")
    WRAP(release, "clReleaseCommandBufferKHR")
    return real;
}
