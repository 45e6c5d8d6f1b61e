// The least that passes for a frame, on the null driver. It builds for Android too.
#pragma once

#include "../../../native/clock.h"
#include "../../../native/inside/signals.h"

#define OPENCL(result, name, ...) ((result (*)(__VA_ARGS__))dlsym(opencl, #name))

static void *opencl, *queue, *kernel;
static int (*launch)(void *, void *, int, void *, void *, void *, int, void *, void *);
static int (*finish)(void *);

static inline void open_device(const char *library) {
    void *platform, *device;
    opencl = dlopen(library, RTLD_NOW);
    OPENCL(int, clGetPlatformIDs, int, void *, void *)(1, &platform, NULL);
    OPENCL(int, clGetDeviceIDs, void *, int64_t, int, void *, void *)(platform, 4, 1, &device,
                                                                      NULL);
    queue = OPENCL(void *, clCreateCommandQueue, void *, void *, int64_t, void *)(platform, device,
                                                                                  0, NULL);
    kernel =
        OPENCL(void *, clCreateKernel, void *, const char *, void *)(platform, "nothing", NULL);
    launch = (__typeof__(launch))dlsym(opencl, "clEnqueueNDRangeKernel");
    finish = (__typeof__(finish))dlsym(opencl, "clFinish");
}

static inline void run_frame(void) {
    launch(queue, kernel, 1, NULL, &(size_t){64}, NULL, 0, NULL, NULL);
    finish(queue);
}

// Spends CPU in the caller's own code, with few readings of the clock.
ALWAYS_INLINE void work(int64_t duration) {
    for (int64_t end = clock_cpu() + duration; clock_cpu() < end;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}
