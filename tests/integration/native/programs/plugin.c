// Reads a buffer for reaching.c. The build defines READ as one of the functions in `ways`, and
// without it, this has nothing to do with OpenCL. With -DVENDOR it is a vendor's library instead.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>

#define PARAMETERS                                                                               \
    cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size, void *to, \
        cl_uint waits, const cl_event *list, cl_event *event
#define ARGUMENTS queue, buffer, blocks, offset, size, to, waits, list, event

typedef cl_int reader(PARAMETERS);
reader clEnqueuePeekVENDOR;

// The ways.
#define linked clEnqueueReadBuffer
#define vendors clEnqueuePeekVENDOR
#define by_name (reader *)dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clEnqueueReadBuffer")
#define by_next (reader *)dlsym(RTLD_NEXT, "clEnqueueReadBuffer")
#define by_version \
    (reader *)dlvsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clEnqueueReadBuffer", "OPENCL_1.0")

#if defined(VENDOR)
cl_int clEnqueuePeekVENDOR(PARAMETERS) {
    return (*(cl_icd_dispatch **)queue)->clEnqueueReadBuffer(ARGUMENTS);
}
#elif defined(READ)
cl_int plugin_read(PARAMETERS) {
    return (READ)(ARGUMENTS);
}

extern reader *read_output __attribute__((weak));

__attribute__((constructor)) static void offer(void) {
    if (&read_output)
        read_output = plugin_read;
}
#endif
