// Defines the OpenCL functions that reaching.c uses, as frameworks do. Like TVM's, each looks the
// real one up at every call. With -DAT_ONCE they are all looked up first, like MNN's.
#include <dlfcn.h>

// clang-format off
#define USED(X) \
    X(clGetPlatformIDs) X(clGetDeviceIDs) X(clCreateContext) X(clCreateCommandQueue) \
    X(clCreateProgramWithSource) X(clBuildProgram) X(clCreateKernel) X(clCreateBuffer) \
    X(clSetKernelArg) X(clEnqueueNDRangeKernel) X(clEnqueueReadBuffer) X(clFinish)
// clang-format on

typedef long function(long, long, long, long, long, long, long, long, long);

static function *find(const char *name) {
    return (function *)dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), name);
}

#ifdef AT_ONCE
#define DECLARE(name) static function *real_##name;
#define FIND(name) real_##name = find(#name);
#define REAL(name) real_##name
USED(DECLARE)

__attribute__((constructor)) static void find_all(void){USED(FIND)}
#else
#define REAL(name) find(#name)
#endif

#define DEFINE(name)                                                                    \
    long name(long a, long b, long c, long d, long e, long f, long g, long h, long i) { \
        return REAL(name)(a, b, c, d, e, f, g, h, i);                                   \
    }
USED(DEFINE)
