// What the device says that it is, and which extensions it has.
#include "known.h"

#include <stdio.h>

enum { MOST_RECORDED_QCOM = 0x41DE };
static const char KHR[] = "cl_khr_command_buffer";

static bool has_qcom(void) {
    return knobs.extensions || is(knobs.recording, "qcom");
}

static bool has_khr(void) {
    return !knobs.recording || is(knobs.recording, "khr");
}

#define QUERY size_t size, void *value, size_t *needed

static cl_int answer(const void *data, size_t length, QUERY) {
    if (needed)
        *needed = length;
    if (value && size >= length)
        memcpy(value, data, length);
    return value && size < length ? CL_INVALID_VALUE : CL_SUCCESS;
}

static cl_int answer_extensions(cl_device_id device, QUERY) {
    char own[8192] = "", list[sizeof own + 64], *rest;
    pocl.clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof own, own, NULL);
    bool qcom = has_qcom() || is(knobs.recording, "advertised");
    char *end = list + sprintf(list, "%s%s", qcom ? "cl_qcom_recordable_queues " : "",
                               knobs.throttle ? "cl_khr_throttle_hints " : "");
    for (char *each = strtok_r(own, " ", &rest); each; each = strtok_r(NULL, " ", &rest))
        if (has_khr() || strncmp(each, KHR, strlen(KHR)))
            end += sprintf(end, "%s ", each);
    return answer(list, strlen(list) + 1, size, value, needed);
}

static cl_int device_info(cl_device_id device, cl_device_info query, QUERY) {
    const char *text = query == CL_DEVICE_NAME      ? knobs.name
                       : query == CL_DEVICE_VENDOR  ? knobs.vendor
                       : query == CL_DEVICE_VERSION ? knobs.version
                                                    : NULL;
    if (text)
        return answer(text, strlen(text) + 1, size, value, needed);
    if (query == CL_DEVICE_TYPE && knobs.name)
        return answer(&(cl_device_type){CL_DEVICE_TYPE_GPU}, 8, size, value, needed);
    if (query == MOST_RECORDED_QCOM && has_qcom())
        return answer(&(cl_uint){(cl_uint)knobs.most_recorded}, 4, size, value, needed);
    if (query == CL_DEVICE_EXTENSIONS)
        return answer_extensions(device, size, value, needed);
    return pocl.clGetDeviceInfo(device, query, size, value, needed);
}

static cl_int platform_info(cl_platform_id platform, cl_platform_info query, QUERY) {
    if (query == CL_PLATFORM_NAME && knobs.platform)
        return answer(knobs.platform, strlen(knobs.platform) + 1, size, value, needed);
    return pocl.clGetPlatformInfo(platform, query, size, value, needed);
}

static cl_device_type type_for_pocl(cl_device_type type) {
    return knobs.name && type & CL_DEVICE_TYPE_GPU ? CL_DEVICE_TYPE_ALL : type;
}

static cl_int device_ids(cl_platform_id platform, cl_device_type type, cl_uint room,
                         cl_device_id *devices, cl_uint *count) {
    return pocl.clGetDeviceIDs(platform, type_for_pocl(type), room, devices, count);
}

static cl_context context_from_type(const cl_context_properties *list, cl_device_type type,
                                    void (*notify)(const char *, const void *, size_t, void *),
                                    void *data, cl_int *status) {
    return pocl.clCreateContextFromType(list, type_for_pocl(type), notify, data, status);
}

static void *extension_function(cl_platform_id platform, const char *name) {
    if (strstr(name, "QCOM"))
        return has_qcom() ? qcom_function(name) : NULL;
    if (strstr(name, "Command") && strstr(name, "KHR"))
        return has_khr() ? khr_function(platform, name) : NULL;
    return pocl.clGetExtensionFunctionAddressForPlatform(platform, name);
}

void take_identity(cl_icd_dispatch *table) {
    table->clCreateContextFromType = context_from_type;
    table->clGetDeviceIDs = device_ids;
    table->clGetDeviceInfo = device_info;
    table->clGetExtensionFunctionAddressForPlatform = extension_function;
    table->clGetPlatformInfo = platform_info;
}
