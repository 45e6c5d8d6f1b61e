// OpenCL, bound at run time. The Khronos headers are not needed.
#pragma once

#include "system.h"

#include "functions.h"
#include "types.h"

enum {
    CL_SUCCESS = 0,
    CL_COMPLETE = 0,
    CL_OUT_OF_HOST_MEMORY = -6,
    CL_PROFILING_INFO_NOT_AVAILABLE = -7,
    CL_INVALID_VALUE = -30,
    CL_INVALID_DEVICE = -33,
    CL_INVALID_ARG_INDEX = -49,
    CL_INVALID_KERNEL_ARGS = -52,
    CL_INVALID_EVENT = -58,
    CL_INVALID_OPERATION = -59,
    CL_PLATFORM_NOT_FOUND_KHR = -1001,

    CL_MAP_READ = 1 << 0,
    CL_MEM_READ_WRITE = 1 << 0,
    CL_MEM_WRITE_ONLY = 1 << 1,
    CL_MEM_READ_ONLY = 1 << 2,
    CL_MEM_ALLOC_HOST_PTR = 1 << 4,
    CL_MEM_COPY_HOST_PTR = 1 << 5,
    CL_MEM_SVM_ATOMICS = 1 << 11,
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1 << 0,
    CL_QUEUE_PROFILING_ENABLE = 1 << 1,
    CL_QUEUE_ON_DEVICE = 1 << 2,
    CL_QUEUE_RECORDABLE_QCOM = 1 << 30,
    CL_QUEUE_THROTTLE_LOW_KHR = 1 << 2,

    CL_PLATFORM_NAME = 0x0902,
    CL_DEVICE_IMAGE_SUPPORT = 0x1016,
    CL_DEVICE_EXTENSIONS = 0x1030,
    CL_DEVICE_PLATFORM = 0x1031,
    CL_DEVICE_IMAGE_PITCH_ALIGNMENT = 0x104A,
    CL_QUEUE_CONTEXT = 0x1090,
    CL_QUEUE_DEVICE = 0x1091,
    CL_QUEUE_PROPERTIES = 0x1093,
    CL_QUEUE_THROTTLE_KHR = 0x1097,
    CL_QUEUE_PROPERTIES_ARRAY = 0x1098,
    CL_RGBA = 0x10B5,
    CL_UNSIGNED_INT32 = 0x10DC,
    CL_HALF_FLOAT = 0x10DD,
    CL_FLOAT = 0x10DE,
    CL_MEM_OBJECT_IMAGE2D = 0x10F1,
    CL_MEM_OBJECT_IMAGE1D_BUFFER = 0x10F6,
    CL_MEM_FLAGS = 0x1101,
    CL_MEM_SIZE = 0x1102,
    CL_IMAGE_ELEMENT_SIZE = 0x1111,
    CL_IMAGE_WIDTH = 0x1114,
    CL_IMAGE_HEIGHT = 0x1115,
    CL_PROGRAM_BUILD_LOG = 0x1183,
    CL_KERNEL_FUNCTION_NAME = 0x1190,
    CL_KERNEL_NUM_ARGS = 0x1191,
    CL_KERNEL_PROGRAM = 0x1194,
    CL_EVENT_COMMAND_QUEUE = 0x11D0,
    CL_EVENT_COMMAND_TYPE = 0x11D1,
    CL_EVENT_REFERENCE_COUNT = 0x11D2,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
    CL_EVENT_CONTEXT = 0x11D4,
    CL_COMMAND_NDRANGE_KERNEL = 0x11F0,
    CL_BUFFER_CREATE_TYPE_REGION = 0x1220,
    CL_PROFILING_COMMAND_QUEUED = 0x1280,
    CL_PROFILING_COMMAND_START = 0x1282,
    CL_PROFILING_COMMAND_END = 0x1283,
    CL_COMMAND_BUFFER_FLAGS_KHR = 0x1293,
    CL_DEVICE_RECORDABLE_QUEUE_MAX_SIZE_QCOM = 0x41DE,
};

enum function {
#define X(phase, result, name, ...) FUNCTION_##name,
    OPENCL_FUNCTIONS(X)
#undef X
        FUNCTION_COUNT
};

// One OpenCL library's functions, by name or by number. Those that it lacks are NULL.
union opencl {
    struct {
#define X(phase, result, name, ...) result (*name)(__VA_ARGS__);
        OPENCL_FUNCTIONS(X)
#undef X
    };
    void *address[FUNCTION_COUNT];
};

// A kernel, and the range of work-items that it is launched over.
struct range {
    cl_kernel kernel;
    cl_uint dimensions;
    const size_t *offset, *global, *local;
};

extern const char *const opencl_names[FUNCTION_COUNT];

bool opencl_has_extension(const union opencl *cl, cl_device_id device, const char *name);

// Notes a device's properties in the capture, as "device/<index>/<property>".
void opencl_describe(const union opencl *cl, cl_device_id device, const char *index);
