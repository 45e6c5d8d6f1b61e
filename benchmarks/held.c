// Run it under `replay`. Prints the nanoseconds that a held launch takes with its event, and
// then those of a reading of the monotonic clock. The last launch of each frame sends the replay,
// and is not timed.
#include "../tests/integration/native/programs/common.h"

#include <time.h>

enum { LEARNING = 10, FRAMES = 500, LAUNCHES = 82, READINGS = 100000 };

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

int main(void) {
    open_device();
    cl_program program = build();
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem buffers[] = {make_buffer(0), make_buffer(1)};
    cl_kernel kernels[LAUNCHES];
    for (cl_uint i = 0; i < LAUNCHES; i++) {
        kernels[i] = clCreateKernel(program, "blend", NULL);
        CHECK(clSetKernelArg(kernels[i], 0, sizeof(cl_mem), &buffers[0]));
        CHECK(clSetKernelArg(kernels[i], 1, sizeof(cl_mem), &buffers[1]));
        CHECK(clSetKernelArg(kernels[i], 2, sizeof i, &i));
    }

    int64_t held = 0;
    for (int frame = -LEARNING; frame < FRAMES; frame++) {
        int64_t start = now();
        for (int i = 0; i < LAUNCHES; i++) {
            if (frame >= 0 && i == LAUNCHES - 1)
                held += now() - start;
            cl_event event;
            CHECK(clEnqueueNDRangeKernel(queue, kernels[i], 1, NULL, &(size_t){ITEMS}, &(size_t){8},
                                         0, NULL, &event));
            CHECK(clReleaseEvent(event));
        }
        CHECK(clFinish(queue));
    }
    int64_t start = now();
    for (int i = 0; i < READINGS; i++)
        now();
    printf("%f %f\n", (double)held / FRAMES / (LAUNCHES - 1), (double)(now() - start) / READINGS);
}
