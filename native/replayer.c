#include "replayer.h"

#include "lock.h"

#define CALL(name, ...) (announce(replayer, #name), DRIVER(&replayer->cl)->name(__VA_ARGS__))

static const enum function qualcomm_functions[] = {
    FUNCTION_clNewRecordingQCOM, FUNCTION_clEndRecordingQCOM, FUNCTION_clEnqueueRecordingQCOM,
    FUNCTION_clReleaseRecordingQCOM};

// Version 0.9.5 changed the signatures of the copy and fill commands. These are the same in every
// version, so no version is turned away.
static const enum function khronos_functions[] = {
    FUNCTION_clCreateCommandBufferKHR, FUNCTION_clCommandNDRangeKernelKHR,
    FUNCTION_clFinalizeCommandBufferKHR, FUNCTION_clEnqueueCommandBufferKHR,
    FUNCTION_clReleaseCommandBufferKHR};

static void announce(const struct replayer *replayer, const char *function) {
    if (replayer->announce)
        replayer->announce(function);
}

// Some drivers advertise an extension without having its functions.
static bool bind(struct replayer *replayer, cl_device_id device, const enum function *functions,
                 size_t count) {
    union opencl *cl = &replayer->cl;
    cl_platform_id platform = NULL;
    CALL(clGetDeviceInfo, device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    for (const enum function *each = functions; each < functions + count; each++) {
        announce(replayer, opencl_names[*each]);
        void *found = NULL;
        if (cl->clGetExtensionFunctionAddressForPlatform)
            found = cl->clGetExtensionFunctionAddressForPlatform(platform, opencl_names[*each]);
        if (found)
            cl->address[*each] = found;
        if (!cl->address[*each])
            return false;
    }
    return true;
}

bool replayer_is_offered(const union opencl *cl, cl_device_id device) {
    return opencl_has_extension(cl, device, "cl_qcom_recordable_queues") ||
           opencl_has_extension(cl, device, "cl_khr_command_buffer");
}

cl_int replayer_open(struct replayer *replayer, const union opencl *cl, cl_command_queue queue,
                     void (*announce_call)(const char *function)) {
    *replayer = (struct replayer){.cl = *cl, .queue = queue, .announce = announce_call};
    cl_device_id device = NULL;
    cl_context context = NULL;
    cl_int status =
        CALL(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL)
            ?: CALL(clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    if (status)
        return status;
    replayer->context = context;
    if (!opencl_has_extension(cl, device, "cl_qcom_recordable_queues")) {
        bool usable = opencl_has_extension(cl, device, "cl_khr_command_buffer") &&
                      bind(replayer, device, khronos_functions, COUNT(khronos_functions));
        return usable ? CL_SUCCESS : CL_INVALID_OPERATION;
    }
    if (!bind(replayer, device, qualcomm_functions, COUNT(qualcomm_functions)))
        return CL_INVALID_OPERATION;
    CALL(clGetDeviceInfo, device, CL_DEVICE_RECORDABLE_QUEUE_MAX_SIZE_QCOM,
         sizeof replayer->most_launches, &replayer->most_launches, NULL);
    replayer->recordable =
        CALL(clCreateCommandQueue, context, device, CL_QUEUE_RECORDABLE_QCOM, &status);
    return status;
}

void replayer_close(struct replayer *replayer) {
    if (replayer->recordable)
        CALL(clReleaseCommandQueue, replayer->recordable);
    replayer->recordable = NULL;
}

static cl_int record_qualcomm(const struct replayer *replayer, const struct range *launches,
                              size_t count, void **recording, size_t *refused) {
    cl_int status = CL_SUCCESS;
    *recording = CALL(clNewRecordingQCOM, replayer->recordable, &status);
    if (!*recording)
        return status ?: CL_INVALID_OPERATION;
    for (const struct range *each = launches; !status && each < launches + count; each++) {
        status = CALL(clEnqueueNDRangeKernel, replayer->recordable, each->kernel, each->dimensions,
                      each->offset, each->global, each->local, 0, NULL, NULL);
        *refused = status ? (size_t)(each - launches) : count;
    }
    if (!status)
        return CALL(clEndRecordingQCOM, *recording);
    replayer->cl.clEndRecordingQCOM(*recording); // or the queue could record nothing else
    return status;
}

static cl_int record_khronos(const struct replayer *replayer, const struct range *launches,
                             size_t count, void **recording, size_t *refused) {
    // Without this flag, early versions refuse a replay while the one before is still running.
    enum { SIMULTANEOUS_USE = 1 };
    static const cl_ulong properties[] = {CL_COMMAND_BUFFER_FLAGS_KHR, SIMULTANEOUS_USE, 0};
    cl_int status = CL_SUCCESS;
    *recording = CALL(clCreateCommandBufferKHR, 1, &replayer->queue, properties, &status)
                     ?: CALL(clCreateCommandBufferKHR, 1, &replayer->queue, NULL, &status);
    if (!*recording)
        return status ?: CL_INVALID_OPERATION;

    // Early versions order commands only by their sync points, even on an in-order queue.
    cl_uint previous = 0, next = 0;
    for (size_t i = 0; !status && i < count; i++, previous = next) {
        status = CALL(clCommandNDRangeKernelKHR, *recording, NULL, NULL, launches[i].kernel,
                      launches[i].dimensions, launches[i].offset, launches[i].global,
                      launches[i].local, i ? 1 : 0, i ? &previous : NULL, &next, NULL);
        *refused = status ? i : count;
    }
    return status ?: CALL(clFinalizeCommandBufferKHR, *recording);
}

cl_int replayer_try_recording(const struct replayer *replayer, const struct range *launches,
                              size_t count, void **recording, size_t *refused) {
    *refused = count;
    cl_int status = (replayer->recordable ? record_qualcomm : record_khronos)(
        replayer, launches, count, recording, refused);
    if (status && *recording) { // not announced: the name of the call that failed must stay
        replayer_releaser_of(replayer)(*recording);
        *recording = NULL;
    }
    return status;
}

cl_int replayer_replay(const struct replayer *replayer, void *recording, size_t update_count,
                       const struct update *updates, cl_event *event) {
    if (replayer->recordable)
        return CALL(clEnqueueRecordingQCOM, replayer->queue, recording, update_count,
                    update_count ? updates : NULL, 0, NULL, 0, NULL, 0, NULL, 0, NULL, event);
    return CALL(clEnqueueCommandBufferKHR, 0, NULL, recording, 0, NULL, event);
}

replayer_releaser *replayer_releaser_of(const struct replayer *replayer) {
    return replayer->recordable ? (replayer_releaser *)replayer->cl.clReleaseRecordingQCOM
                                : (replayer_releaser *)replayer->cl.clReleaseCommandBufferKHR;
}
