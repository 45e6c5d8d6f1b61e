#include "replay.h"

#include "host.h"

static ptr recordable_queue; // set if Qualcomm's extension is in use

static void bind(const struct device *device, enum function function) {
    ptr platform = NULL;
    CALL(clGetDeviceInfo, device->id, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    host_doing(opencl_names[function]);
    if (!cl.address[function])
        cl.address[function] =
            cl.clGetExtensionFunctionAddressForPlatform(platform, opencl_names[function]);
    host_check(cl.address[function] ? CL_SUCCESS : CL_INVALID_OPERATION);
}

static bool has_extension(const struct device *device, const char *name) {
    size_t size = 0;
    CALL(clGetDeviceInfo, device->id, CL_DEVICE_EXTENSIONS, 0, NULL, &size);
    char *extensions = host_allocate(size + 1, 1);
    CALL(clGetDeviceInfo, device->id, CL_DEVICE_EXTENSIONS, size, extensions, NULL);
    bool found = strstr(extensions, name);
    free(extensions);
    return found;
}

static ptr record_qcom(const struct device *device, numbers launches) {
    bind(device, FUNCTION_clNewRecordingQCOM);
    bind(device, FUNCTION_clEndRecordingQCOM);
    bind(device, FUNCTION_clEnqueueRecordingQCOM);
    if (!recordable_queue)
        recordable_queue =
            CREATE(clCreateCommandQueue, device->context, device->id, CL_QUEUE_RECORDABLE_QCOM);
    ptr recording = CREATE(clNewRecordingQCOM, recordable_queue);
    for (uint32_t i = 0; i < launches.count; i++)
        device_launch(device, recordable_queue, launches.at[i], NULL);
    CALL(clEndRecordingQCOM, recording);
    return recording;
}

// Version 0.9.5 changed the signatures of the copy and fill commands. The four functions used
// here are the same in every version, so no version is turned away.
static ptr record_khr(const struct device *device, ptr queue, numbers launches) {
    bind(device, FUNCTION_clCreateCommandBufferKHR);
    bind(device, FUNCTION_clCommandNDRangeKernelKHR);
    bind(device, FUNCTION_clFinalizeCommandBufferKHR);
    bind(device, FUNCTION_clEnqueueCommandBufferKHR);
    ptr buffer = CREATE(clCreateCommandBufferKHR, 1, &queue, NULL);
    // Early versions order commands only by their sync points, even on an in-order queue.
    cl_uint previous = 0, next = 0;
    for (uint32_t i = 0; i < launches.count; i++, previous = next) {
        const struct launch *launch = &device->plan->launches.at[launches.at[i]];
        CALL(clCommandNDRangeKernelKHR, buffer, NULL, NULL, device->kernels[launches.at[i]], 2,
             NULL, launch->global, launch->local[0] ? launch->local : NULL, i ? 1 : 0,
             i ? &previous : NULL, &next, NULL);
    }
    CALL(clFinalizeCommandBufferKHR, buffer);
    return buffer;
}

ptr replay_record(const struct device *device, const struct step *step) {
    if (has_extension(device, "cl_qcom_recordable_queues"))
        return record_qcom(device, step->launches);
    return record_khr(device, device->queues[step->queue], step->launches);
}

void replay_enqueue(ptr queue, ptr recording) {
    if (recordable_queue)
        CALL(clEnqueueRecordingQCOM, queue, recording, 0, NULL, 0, NULL, 0, NULL, 0, NULL, 0, NULL,
             NULL);
    else
        CALL(clEnqueueCommandBufferKHR, 0, NULL, recording, 0, NULL, NULL);
}
