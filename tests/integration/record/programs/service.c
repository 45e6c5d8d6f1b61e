// A model that runs at a camera's pace, as a service's does:
//     service FRAMES [PERIOD_US [untitled]]
// With 0 frames it never ends. It sets every argument in each frame and checks each output. With
// SERVICE_FLUSHES set, it flushes after each launch.
// `untitled` wipes its own environment from /proc, as programs that set their title do.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { KERNELS = 12, ITEMS = 64 };

extern char **environ;

static const char *source = "kernel void add(global int *x, int n) { x[get_global_id(0)] += n; }";

static void wipe_environment(void) {
    for (char **each = environ; *each; each++) {
        char *original = *each;
        *each = strdup(original);
        memset(original, 0, strlen(original));
    }
}

static void sleep_until_next(struct timespec *due, long period_us) {
    due->tv_nsec += period_us * 1000;
    due->tv_sec += due->tv_nsec / 1000000000;
    due->tv_nsec %= 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, due, NULL);
}

int main(int count, char **words) {
    long frames = count > 1 ? atol(words[1]) : 0, period_us = count > 2 ? atol(words[2]) : 0;
    cl_platform_id platform;
    cl_device_id device;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 70;
    if (count > 3)
        wipe_environment();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, ITEMS * sizeof(int), NULL, NULL);
    cl_kernel kernels[KERNELS];
    for (int i = 0; i < KERNELS; i++)
        kernels[i] = clCreateKernel(program, "add", NULL);

    struct timespec due;
    for (long frame = 0; frame < frames || !frames; frame++) {
        int data[ITEMS] = {(int)frame};
        clock_gettime(CLOCK_MONOTONIC, &due);
        clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof data, data, 0, NULL, NULL);
        for (int i = 0; i < KERNELS; i++) {
            size_t items = ITEMS;
            clSetKernelArg(kernels[i], 0, sizeof buffer, &buffer);
            clSetKernelArg(kernels[i], 1, sizeof i, &i);
            clEnqueueNDRangeKernel(queue, kernels[i], 1, NULL, &items, &items, 0, NULL, NULL);
            if (getenv("SERVICE_FLUSHES"))
                clFlush(queue);
        }
        if (clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL) ||
            data[0] != frame + KERNELS * (KERNELS - 1) / 2)
            return 71;
        if (frame == 9)
            puts("running"), fflush(stdout);
        sleep_until_next(&due, period_us);
    }
    puts("finished");
}
