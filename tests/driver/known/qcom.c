// Qualcomm's recordable queues, as public code that uses them describes them. Kernels launched on
// such a queue are recorded, with their arguments, and replayed later on an ordinary queue.
#include "known.h"

struct recording {
    struct tape tape;
    struct queue *open_on; // NULL once it has ended
    atomic_int references;
    struct recorded {
        cl_kernel kernel; // a clone, which keeps the arguments but does not hold their buffers
        cl_uint dimensions;
        size_t offset[3], global[3], local[3];
    } *launches;
};

static struct recording *begin(cl_command_queue handle, cl_int *status) {
    struct queue *queue = queue_of(handle);
    cl_int error = !queue->recordable      ? CL_INVALID_COMMAND_QUEUE
                   : queue->open_recording ? CL_INVALID_OPERATION
                                           : CL_SUCCESS;
    if (status)
        *status = error;
    if (error)
        return NULL;
    struct recording *recording = calloc(1, sizeof *recording);
    tape_begin(&recording->tape);
    recording->open_on = queue;
    recording->references = 1;
    return queue->open_recording = recording;
}

cl_int qcom_record(struct queue *queue, cl_kernel kernel, RANGE, EVENTS) {
    struct recording *recording = queue->open_recording;
    if (!recording || recording->tape.count == knobs.most_recorded || waits || wait_list || event)
        return CL_INVALID_OPERATION;
    if (dimensions < 1 || dimensions > 3 || !global)
        return CL_INVALID_WORK_DIMENSION;
    if (tape_is_full(&recording->tape))
        return CL_SUCCESS;
    cl_int status;
    struct recorded launch = {copy_kernel(kernel, &status), .dimensions = dimensions};
    if (status)
        return status;
    if ((status = tape_add(&recording->tape, kernel, dimensions, global))) {
        pocl.clReleaseKernel(launch.kernel);
        return status;
    }
    for (cl_uint i = 0; i < dimensions; i++) {
        launch.offset[i] = offset ? offset[i] : 0;
        launch.global[i] = global[i];
        launch.local[i] = local ? local[i] : 0;
    }
    size_t count = (size_t)recording->tape.count;
    recording->launches = reallocarray(recording->launches, count, sizeof launch);
    recording->launches[count - 1] = launch;
    return CL_SUCCESS;
}

static cl_int end(struct recording *recording) {
    if (!recording || !recording->open_on)
        return CL_INVALID_VALUE;
    recording->open_on->open_recording = NULL;
    recording->open_on = NULL;
    return CL_SUCCESS;
}

static cl_int retain(struct recording *recording) {
    recording->references++;
    return CL_SUCCESS;
}

static cl_int release(struct recording *recording) {
    if (--recording->references)
        return CL_SUCCESS;
    end(recording);
    for (long i = 0; i < recording->tape.count; i++)
        pocl.clReleaseKernel(recording->launches[i].kernel);
    tape_end(&recording->tape);
    free(recording->launches);
    free(recording);
    return CL_SUCCESS;
}

// What a replay can change. Each change names its launch by its place in the recording.
struct argument_change {
    cl_uint launch, index;
    size_t size;
    const void *value;
};
struct offset_change {
    cl_uint launch;
    size_t offset[3];
};
struct size_change {
    cl_uint launch;
    const size_t *size;
};
struct changes {
    size_t arguments, offsets, globals, locals;
    const struct argument_change *argument;
    const struct offset_change *offset;
    const struct size_change *global, *local;
};

#define EACH_CHANGE(kind)                                        \
    for (const __typeof__(*changes->kind) *each = changes->kind; \
         each < changes->kind + changes->kind##s; each++)        \
        if (each->launch == place)

// A launch with its changes. Its kernel is a new clone if any argument differs.
static struct recorded changed(struct recorded launch, cl_uint place, const struct changes *changes,
                               cl_int *status) {
    cl_kernel recorded = launch.kernel;
    size_t bytes = launch.dimensions * sizeof(size_t);
    EACH_CHANGE(argument) {
        if (launch.kernel == recorded)
            launch.kernel = copy_kernel(recorded, NULL);
        *status =
            *status ?: pocl.clSetKernelArg(launch.kernel, each->index, each->size, each->value);
    }
    EACH_CHANGE(offset) {
        memcpy(launch.offset, each->offset, bytes);
    }
    EACH_CHANGE(global) {
        memcpy(launch.global, each->size, bytes);
    }
    EACH_CHANGE(local) {
        memcpy(launch.local, each->size, bytes);
    }
    return launch;
}

static cl_int play(struct queue *queue, struct recording *recording, const struct changes *changes,
                   EVENTS) {
    tape_play(&recording->tape, queue, waits, wait_list);
    burn(knobs.arg_us * (long)changes->arguments);
    cl_int status = CL_SUCCESS;
    for (cl_uint place = 0; !status && place < recording->tape.count; place++) {
        struct recorded *recorded = &recording->launches[place];
        struct recorded now = changed(*recorded, place, changes, &status);
        status = status
                     ?: pocl.clEnqueueNDRangeKernel(queue->handle, now.kernel, now.dimensions,
                                                    now.offset, now.global,
                                                    now.local[0] ? now.local : NULL, 0, NULL, NULL);
        bool is_kept = is(knobs.updates, "kept");
        if (now.kernel != recorded->kernel)
            pocl.clReleaseKernel(is_kept ? recorded->kernel : now.kernel);
        if (is_kept)
            *recorded = now;
    }
    cl_event own;
    if (status || (status = pocl.clEnqueueMarkerWithWaitList(queue->handle, 0, NULL, &own)))
        return status;
    queue_note_work(queue, own);
    return event ? (*event = own, CL_SUCCESS) : pocl.clReleaseEvent(own);
}

#define CHANGES(kind) size_t kind##s, const void *kind

static cl_int replay(cl_command_queue handle, struct recording *recording, CHANGES(argument),
                     CHANGES(offset), CHANGES(global), CHANGES(local), EVENTS) {
    struct queue *queue = queue_of(handle);
    bool is_refused = is(knobs.updates, "refused") && (arguments || offsets || globals || locals);
    if (queue->recordable || !recording || recording->open_on || is_refused)
        return CL_INVALID_VALUE;
    struct changes changes = {arguments, offsets, globals, locals, argument, offset, global, local};
    if (is(knobs.updates, "ignored"))
        changes = (struct changes){0};
    wait_for_room(queue);
    return SPEND('Q', play(queue, recording, &changes, THE_EVENTS));
}

static cl_int replay_svm(cl_command_queue handle, struct recording *recording, CHANGES(argument),
                         CHANGES(pointer), CHANGES(offset), CHANGES(global), CHANGES(local),
                         CHANGES(execution), EVENTS) {
    (void)pointer, (void)execution;
    if (pointers || executions)
        return CL_INVALID_VALUE;
    return replay(handle, recording, arguments, argument, offsets, offset, globals, global, locals,
                  local, THE_EVENTS);
}

void *qcom_function(const char *name) {
    static const struct {
        const char *name;
        void *function;
    } functions[] = {
        {"clNewRecordingQCOM", begin},      {"clEndRecordingQCOM", end},
        {"clRetainRecordingQCOM", retain},  {"clReleaseRecordingQCOM", release},
        {"clEnqueueRecordingQCOM", replay}, {"clEnqueueRecordingSVMQCOM", replay_svm},
    };
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (!strcmp(name, functions[i].name))
            return functions[i].function;
    return NULL;
}
