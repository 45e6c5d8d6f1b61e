// What the programs that test the preloaded library share.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../../driver/check.h"

enum { ITEMS = 64, SIZE = ITEMS * sizeof(cl_uint) };

// The result depends on every argument, on the range, and on the order of the launches.
static const char *source = "kernel void blend(global uint *to, global uint *from, uint n) {"
                            "    size_t i = get_global_id(0);"
                            "    to[i] = to[i] * 31 + from[i] + n + get_local_size(0);"
                            "}";
static cl_platform_id platform;
static cl_device_id device;
static cl_context context;

static inline void open_device(void) {
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
}

static inline cl_program build(void) {
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    return program;
}

static inline cl_mem make_buffer(cl_uint first) {
    cl_uint values[ITEMS];
    for (cl_uint i = 0; i < ITEMS; i++)
        values[i] = first + i;
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, SIZE, values, NULL);
}

static inline uint64_t digest(uint64_t hash, const cl_uint *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ values[i]) * 0x100000001B3;
    return hash;
}
