// OpenCL, bound at run time. The Khronos headers are not needed.
#pragma once

#include "system.h"

#include "functions.h"

typedef int32_t cl_int;
typedef uint32_t cl_uint;
typedef uint64_t cl_ulong;
typedef const void *ptr;

enum {
    CL_SUCCESS = 0,
    CL_COMPLETE = 0,
    CL_OUT_OF_HOST_MEMORY = -6,
    CL_INVALID_DEVICE = -33,
    CL_INVALID_OPERATION = -59,

    CL_MAP_READ = 1 << 0,
    CL_MEM_READ_WRITE = 1 << 0,
    CL_MEM_ALLOC_HOST_PTR = 1 << 4,
    CL_MEM_COPY_HOST_PTR = 1 << 5,
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0,
    CL_QUEUE_PROFILING_ENABLE = 1 << 1,
    CL_QUEUE_RECORDABLE_QCOM = 1 << 30,
    CL_QUEUE_THROTTLE_LOW_KHR = 1 << 2,

    CL_PLATFORM_NAME = 0x0902,
    CL_DEVICE_EXTENSIONS = 0x1030,
    CL_DEVICE_PLATFORM = 0x1031,
    CL_QUEUE_DEVICE = 0x1091,
    CL_QUEUE_PROPERTIES = 0x1093,
    CL_QUEUE_THROTTLE_KHR = 0x1097,
    CL_RGBA = 0x10B5,
    CL_HALF_FLOAT = 0x10DD,
    CL_FLOAT = 0x10DE,
    CL_IMAGE_ELEMENT_SIZE = 0x1111,
    CL_PROGRAM_BUILD_LOG = 0x1183,
    CL_KERNEL_FUNCTION_NAME = 0x1190,
    CL_EVENT_COMMAND_QUEUE = 0x11D0,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
    CL_EVENT_CONTEXT = 0x11D4,
    CL_PROFILING_COMMAND_QUEUED = 0x1280,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283,
};

enum function {
#define X(phase, result, name, ...) FUNCTION_##name,
    OPENCL_FUNCTIONS(X)
#undef X
        FUNCTION_COUNT
};

// The functions, by name or by number. Those that the library lacks are NULL.
extern union opencl {
    struct {
#define X(phase, result, name, ...) result (*name)(__VA_ARGS__);
        OPENCL_FUNCTIONS(X)
#undef X
    };
    ptr address[FUNCTION_COUNT];
} cl;

extern const char *const opencl_names[FUNCTION_COUNT];

// Notes a device's properties in the capture, as "device/<index>/<property>".
void opencl_describe(ptr device, const char *index);
