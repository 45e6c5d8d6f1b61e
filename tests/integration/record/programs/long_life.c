// A camera's loop at 30 frames a second, on a clock that it winds forward itself, so that an hour
// takes seconds. Link it with -rdynamic, so that the tracer reads this clock too.
//     long_life NULL_DRIVER MINUTES WAITS_A_FRAME
// A frame has 84 launches and 2 ms of the program's own CPU, and 6 ms in the last quarter.
#include "../../../../native/opencl.h"

#define MS 1000000ll

union opencl cl;
static _Atomic(int64_t) skipped_wall, skipped_cpu;
static int (*read_clock)(clockid_t, struct timespec *);

// A thread's or a process's clock has its id in all but the lowest three bits, and 0 for one's own.
static bool is_main_thread_s(clockid_t clock) {
    if (clock == CLOCK_THREAD_CPUTIME_ID)
        return gettid() == getpid();
    return clock < 0 && (~(clock >> 3) == getpid() || ~(clock >> 3) == 0);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (!read_clock)
        read_clock = dlsym(RTLD_NEXT, "clock_gettime");
    if (read_clock(clock, time))
        return -1;
    int64_t now = time->tv_sec * 1000 * MS + time->tv_nsec;
    now += clock == CLOCK_MONOTONIC ? skipped_wall : is_main_thread_s(clock) ? skipped_cpu : 0;
    *time = (struct timespec){now / (1000 * MS), now % (1000 * MS)};
    return 0;
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

// The tracer looks at the clock only after 20 microseconds have really passed.
static void work_and_rest(int64_t cpu, int64_t until) {
    for (int64_t start = now(); now() - start < 22000;)
        continue;
    int64_t rest = until - now();
    skipped_wall += MAX(rest, cpu);
    skipped_cpu += cpu;
}

int main(int count, char **words) {
    void *library = count == 4 ? dlopen(words[1], RTLD_NOW) : NULL;
    if (!library)
        return 2;
#define X(phase, result, name, ...) cl.address[FUNCTION_##name] = dlsym(library, #name);
    OPENCL_FUNCTIONS(X)
    cl_device_id device;
    cl_int status;
    cl.clGetDeviceIDs(NULL, 0, 1, &device, NULL);
    cl_command_queue queue = cl.clCreateCommandQueue(NULL, device, 0, &status);
    cl_kernel kernel = cl.clCreateKernel(NULL, "nothing", &status);
    char picture[64] = "";
    cl_mem buffer = cl.clCreateBuffer(NULL, 0, sizeof picture, NULL, &status);

    long frames = atol(words[2]) * 60 * 30, between_waits = 84 / atol(words[3]);
    int64_t start = now();
    for (long frame = 0; frame < frames; frame++) {
        cl.clEnqueueWriteBuffer(queue, buffer, true, 0, sizeof picture, picture, 0, NULL, NULL);
        for (long i = 1; i <= 84; i++) {
            cl.clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){64}, NULL, 0, NULL, NULL);
            if (i % between_waits == 0)
                cl.clFinish(queue);
        }
        cl.clEnqueueReadBuffer(queue, buffer, true, 0, sizeof picture, picture, 0, NULL, NULL);
        work_and_rest(frame < frames / 4 * 3 ? 2 * MS : 6 * MS, start + (frame + 1) * 100 * MS / 3);
    }
    return 0;
}
