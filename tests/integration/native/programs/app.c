// An app's native library, which runs a few frames on the null driver. Like MNN, it asks for only
// the functions that it calls. With -DLINKED it links to them instead.
//
// Its result is the number of callbacks that the driver was asked for.
#include "../../../../native/opencl.h"

// clang-format off
#define USED(X) \
    X(clGetPlatformIDs) X(clGetDeviceIDs) X(clCreateContext) X(clCreateCommandQueue) \
    X(clCreateBuffer) X(clCreateKernel) X(clEnqueueNDRangeKernel) X(clEnqueueReadBuffer)
// clang-format on

#ifdef LINKED
#define X(name) EXPORT __typeof__(*((union opencl *)0)->name) name;
USED(X)
#undef X
#define FIND(name) cl.name = name;
#else
#define FIND(name) cl.name = dlsym(driver, #name);
#endif

EXPORT int app_run(const char *driver_name) {
    void *driver = dlopen(driver_name, RTLD_NOW);
    if (!driver)
        return -1;
    union opencl cl = {0};
    USED(FIND)
    *(bool *)dlsym(driver, "null_takes_time") = true;

    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    cl.clGetPlatformIDs(1, &platform, NULL);
    cl.clGetDeviceIDs(platform, 0xFFFFFFFF, 1, &device, NULL);
    cl_context context = cl.clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = cl.clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffer = cl.clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, NULL);
    cl_kernel kernel = cl.clCreateKernel(NULL, "nothing", NULL);
    char output[64];
    for (int frame = 0; frame < 20; frame++) {
        for (int i = 0; i < 5; i++)
            cl.clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){64}, NULL, 0, NULL, NULL);
        cl.clEnqueueReadBuffer(queue, buffer, true, 0, sizeof output, output, 0, NULL, NULL);
    }
    return *(int *)dlsym(driver, "null_callbacks");
}
