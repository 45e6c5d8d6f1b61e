// As much of OpenCL as the known-cost driver and its client use, so that the tests of accuracy
// need no system package. A test holds it against Khronos's headers.
#pragma once

#include "../../native/functions.h"
#include "../../native/types.h"

typedef cl_uint cl_bool, cl_command_type, cl_device_info, cl_platform_info, cl_profiling_info;
typedef cl_ulong cl_command_queue_properties, cl_device_type, cl_map_flags, cl_mem_flags,
    cl_queue_properties;
typedef intptr_t cl_context_properties;

#define CL_COMMAND_NDRANGE_KERNEL 0x11F0
#define CL_COMPLETE 0
#define CL_CONTEXT_DEVICES 0x1081
#define CL_DEVICE_EXTENSIONS 0x1030
#define CL_DEVICE_NAME 0x102B
#define CL_DEVICE_TYPE 0x1000
#define CL_DEVICE_TYPE_ALL 0xFFFFFFFF
#define CL_DEVICE_TYPE_GPU 4
#define CL_DEVICE_VENDOR 0x102C
#define CL_DEVICE_VERSION 0x102F
#define CL_EVENT_COMMAND_EXECUTION_STATUS 0x11D3
#define CL_EVENT_COMMAND_QUEUE 0x11D0
#define CL_EVENT_COMMAND_TYPE 0x11D1
#define CL_INVALID_COMMAND_QUEUE -36
#define CL_INVALID_OPERATION -59
#define CL_INVALID_VALUE -30
#define CL_INVALID_WORK_DIMENSION -53
#define CL_KERNEL_FUNCTION_NAME 0x1190
#define CL_MAP_READ 1
#define CL_MAP_WRITE 2
#define CL_MEM_CONTEXT 0x1106
#define CL_MEM_READ_WRITE 1
#define CL_MEM_SIZE 0x1102
#define CL_OUT_OF_HOST_MEMORY -6
#define CL_PLATFORM_NAME 0x0902
#define CL_PROFILING_COMMAND_END 0x1283
#define CL_PROFILING_COMMAND_START 0x1282
#define CL_PROGRAM_SOURCE 0x1164
#define CL_QUEUED 3
#define CL_QUEUE_CONTEXT 0x1090
#define CL_QUEUE_PROFILING_ENABLE 2
#define CL_QUEUE_PROPERTIES 0x1093
#define CL_QUEUE_THROTTLE_KHR 0x1097
#define CL_QUEUE_THROTTLE_LOW_KHR 4
#define CL_SUCCESS 0

#define X(phase, result, name, ...) result name(__VA_ARGS__);
OPENCL_FUNCTIONS(X)
#undef X
cl_int clGetContextInfo(cl_context, QUERY);

// The driver has these names for parameters with names.
#undef CHANGES
#undef EVENTS
#undef QUERY
#undef RANGE
#undef REGION

// A driver's table of functions, which every handle starts with a pointer to.
#define SLOT(place, name)           \
    struct {                        \
        void *before_##name[place]; \
        __typeof__(name) *name;     \
    }
typedef union {
    SLOT(1, clGetPlatformInfo);
    SLOT(2, clGetDeviceIDs);
    SLOT(3, clGetDeviceInfo);
    SLOT(5, clCreateContextFromType);
    SLOT(8, clGetContextInfo);
    SLOT(9, clCreateCommandQueue);
    SLOT(11, clReleaseCommandQueue);
    SLOT(12, clGetCommandQueueInfo);
    SLOT(14, clCreateBuffer);
    SLOT(18, clReleaseMemObject);
    SLOT(20, clGetMemObjectInfo);
    SLOT(26, clCreateProgramWithSource);
    SLOT(30, clBuildProgram);
    SLOT(32, clGetProgramInfo);
    SLOT(34, clCreateKernel);
    SLOT(37, clReleaseKernel);
    SLOT(38, clSetKernelArg);
    SLOT(39, clGetKernelInfo);
    SLOT(41, clWaitForEvents);
    SLOT(42, clGetEventInfo);
    SLOT(43, clRetainEvent);
    SLOT(44, clReleaseEvent);
    SLOT(45, clGetEventProfilingInfo);
    SLOT(46, clFlush);
    SLOT(47, clFinish);
    SLOT(48, clEnqueueReadBuffer);
    SLOT(49, clEnqueueWriteBuffer);
    SLOT(50, clEnqueueCopyBuffer);
    SLOT(51, clEnqueueReadImage);
    SLOT(52, clEnqueueWriteImage);
    SLOT(56, clEnqueueMapBuffer);
    SLOT(57, clEnqueueMapImage);
    SLOT(58, clEnqueueUnmapMemObject);
    SLOT(59, clEnqueueNDRangeKernel);
    SLOT(61, clEnqueueNativeKernel);
    SLOT(72, clEnqueueAcquireGLObjects);
    SLOT(73, clEnqueueReleaseGLObjects);
    SLOT(81, clSetEventCallback);
    SLOT(84, clCreateUserEvent);
    SLOT(85, clSetUserEventStatus);
    SLOT(105, clEnqueueMarkerWithWaitList);
    SLOT(106, clEnqueueBarrierWithWaitList);
    SLOT(107, clGetExtensionFunctionAddressForPlatform);
    SLOT(123, clCreateCommandQueueWithProperties);
    SLOT(137, clCloneKernel);
} cl_icd_dispatch;
