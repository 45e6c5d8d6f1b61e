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
    cl_int status;
    struct recorded launch = {pocl.clCloneKernel(kernel, &status), .dimensions = dimensions};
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

static cl_int play(struct queue *queue, struct recording *recording, EVENTS) {
    tape_play(&recording->tape, queue, waits, wait_list);
    cl_int status = CL_SUCCESS;
    for (long i = 0; !status && i < recording->tape.count; i++) {
        struct recorded *each = &recording->launches[i];
        status = pocl.clEnqueueNDRangeKernel(queue->handle, each->kernel, each->dimensions,
                                             each->offset, each->global,
                                             each->local[0] ? each->local : NULL, 0, NULL, NULL);
    }
    cl_event own;
    if (status || (status = pocl.clEnqueueMarkerWithWaitList(queue->handle, 0, NULL, &own)))
        return status;
    queue_note_work(queue, own);
    return event ? (*event = own, CL_SUCCESS) : pocl.clReleaseEvent(own);
}

// A replay can bring changes to arguments and sizes. This driver takes none.
#define CHANGES(n) size_t n, const void *n##_list __attribute__((unused))

static cl_int replay(cl_command_queue handle, struct recording *recording, CHANGES(arguments),
                     CHANGES(offsets), CHANGES(globals), CHANGES(locals), EVENTS) {
    struct queue *queue = queue_of(handle);
    if (queue->recordable || !recording || recording->open_on || arguments || offsets || globals ||
        locals)
        return CL_INVALID_VALUE;
    wait_for_room(queue);
    return SPEND('Q', play(queue, recording, THE_EVENTS));
}

static cl_int replay_svm(cl_command_queue handle, struct recording *recording, CHANGES(arguments),
                         CHANGES(pointers), CHANGES(offsets), CHANGES(globals), CHANGES(locals),
                         CHANGES(executions), EVENTS) {
    return replay(handle, recording, arguments + pointers + executions, NULL, offsets, NULL,
                  globals, NULL, locals, NULL, THE_EVENTS);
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
