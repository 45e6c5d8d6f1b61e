// The least that passes for an OpenCL library. Buffers hold what is written; kernels do nothing.
// It builds for Android too, and has no cost of its own to hide the tracer's.
#include "../../native/opencl.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC visibility push(default)

typedef const void *ptr; // any handle

#define EVENT_LIST cl_uint waits, ptr wait_list, ptr *event
#undef QUERY
#define QUERY ptr object, cl_uint query, size_t size, void *value, size_t *needed

static char objects[64]; // the platform, the device and every event

// A program may set `null_takes_time`. Each event then runs until someone asks for a callback.
bool null_takes_time;
atomic_int null_callbacks;
static bool running;

static ptr made(cl_int *status) {
    if (status)
        *status = CL_SUCCESS;
    return calloc(1, 8);
}

static cl_int enqueued(ptr *event) {
    if (event)
        *event = objects;
    if (event && null_takes_time)
        running = true;
    return CL_SUCCESS;
}

static cl_int found(ptr *list, cl_uint *count) {
    if (count)
        *count = 1;
    return enqueued(list);
}

static cl_int answer(ptr data, size_t length, size_t size, void *value, size_t *needed) {
    if (needed)
        *needed = length;
    if (value)
        memcpy(value, data, MIN(length, size));
    return CL_SUCCESS;
}

#define TEXT(text) answer(text, sizeof text, size, value, needed)
#define NUMBER(number) answer(&(cl_ulong){number}, MIN(size ?: 8, 8), size, value, needed)

// clang-format off
cl_int clGetDeviceInfo(QUERY) {
    switch (query) {
    case 0x102B: return TEXT("Null device");
    case 0x102C: case 0x102D: case 0x102F: case CL_DEVICE_EXTENSIONS: return TEXT("OpenCL 1.2 null");
    case 0x1000: return NUMBER(4);
    case 0x1004: return NUMBER(256);
    case 0x1010: case 0x101F: return NUMBER(1 << 30);
    case CL_DEVICE_PLATFORM: return NUMBER((uintptr_t)objects);
    default: return NUMBER(0);
    }
}
cl_int clGetPlatformInfo(QUERY) { return TEXT("OpenCL 1.2 null"); }
cl_int clGetKernelInfo(QUERY) { return query == CL_KERNEL_FUNCTION_NAME ? TEXT("nothing") : NUMBER(0); }
cl_int clGetCommandQueueInfo(QUERY) { return NUMBER(query == CL_QUEUE_DEVICE ? (uintptr_t)objects : 0); }
cl_int clGetEventInfo(QUERY) { return NUMBER(query == CL_EVENT_COMMAND_EXECUTION_STATUS && running); }
cl_int clGetEventProfilingInfo(QUERY) { return NUMBER(0); }
cl_int clGetPlatformIDs(cl_uint room, ptr *list, cl_uint *count) { return found(list, count); }
cl_int clGetDeviceIDs(ptr platform, cl_ulong type, cl_uint room, ptr *list, cl_uint *count) { return found(list, count); }
ptr clCreateContext(ptr list, cl_uint count, ptr devices, ptr notify, ptr data, cl_int *status) { return made(status); }
ptr clCreateCommandQueue(ptr context, ptr device, cl_ulong flags, cl_int *status) { return made(status); }
ptr clCreateProgramWithSource(ptr context, cl_uint count, ptr text, ptr lengths, cl_int *status) { return made(status); }
ptr clCreateKernel(ptr program, ptr name, cl_int *status) { return made(status); }
ptr clCreateBuffer(ptr context, cl_ulong flags, size_t size, ptr host, cl_int *status) { return free((void *)made(status)), calloc(1, size); }
cl_int clBuildProgram(ptr program, cl_uint count, ptr devices, ptr options, ptr notify, ptr data) { return CL_SUCCESS; }
cl_int clSetKernelArg(ptr kernel, cl_uint index, size_t size, ptr value) { return CL_SUCCESS; }
cl_int clFlush(ptr queue) { return CL_SUCCESS; }
cl_int clFinish(ptr queue) { return CL_SUCCESS; }
cl_int clWaitForEvents(cl_uint count, ptr list) { return CL_SUCCESS; }
cl_int clReleaseEvent(ptr event) { return CL_SUCCESS; }
cl_int clEnqueueMarkerWithWaitList(ptr queue, EVENT_LIST) { return enqueued(event); }
// clang-format on

cl_int clSetEventCallback(ptr event, cl_int status, void (*notify)(ptr, cl_int, ptr), ptr data) {
    null_callbacks++;
    if (null_takes_time)
        running = false;
    notify(event, CL_COMPLETE, data);
    return CL_SUCCESS;
}

cl_int clEnqueueNDRangeKernel(ptr queue, ptr kernel, cl_uint dimensions, ptr offset, ptr global,
                              ptr local, EVENT_LIST) {
    return enqueued(event);
}

cl_int clEnqueueWriteBuffer(ptr queue, char *buffer, cl_uint blocking, size_t offset, size_t size,
                            ptr host, EVENT_LIST) {
    memcpy(buffer + offset, host, size);
    return enqueued(event);
}

cl_int clEnqueueReadBuffer(ptr queue, char *buffer, cl_uint blocking, size_t offset, size_t size,
                           void *host, EVENT_LIST) {
    memcpy(host, buffer + offset, size);
    return enqueued(event);
}
