// Launches kernels as fast as it can, through a library that it loads by dlopen as MNN does:
//     launcher LIBRARY THREADS FRAMES KERNELS
// Prints CPU nanoseconds and a count: for the launches, then for readings of the monotonic clock.
#include "../../native/clock.h"
#include "../../native/opencl.h"

union opencl cl;
static long frames, kernels;

static void *run_frames(void *result) {
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    cl_kernel all[128];
    cl_int status = 0;
    cl.clGetPlatformIDs(1, &platform, NULL);
    cl.clGetDeviceIDs(platform, 0xFFFFFFFF, 1, &device, NULL);
    cl_context context = cl.clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    cl_command_queue queue = cl.clCreateCommandQueue(context, device, 0, &status);
    cl_program program =
        cl.clCreateProgramWithSource(context, 1, &(const char *){""}, NULL, &status);
    cl_mem buffer = cl.clCreateBuffer(context, CL_MEM_READ_WRITE, 64, NULL, &status);
    for (size_t i = 0; i < COUNT(all); i++)
        all[i] = cl.clCreateKernel(program, "nothing", &status);

    size_t global[] = {64, 64}, local[] = {8, 8};
    char output[64] = "";
    int64_t start = clock_cpu();
    for (long frame = 0; frame < frames; frame++) {
        for (long i = 0; i < kernels; i++)
            cl.clEnqueueNDRangeKernel(queue, all[i % COUNT(all)], 2, NULL, global, local, 0, 0, 0);
        cl.clEnqueueReadBuffer(queue, buffer, true, 0, sizeof output, output, 0, NULL, NULL);
    }
    *(int64_t *)result = clock_cpu() - start;
    return NULL;
}

int main(int count, char **words) {
    void *library = count == 5 ? dlopen(words[1], RTLD_NOW) : NULL;
    if (!library)
        return 2;
#define X(phase, result, name, ...) cl.address[FUNCTION_##name] = dlsym(library, #name);
    OPENCL_FUNCTIONS(X)
    frames = (long)strtoll(words[3], NULL, 10);
    kernels = (long)strtoll(words[4], NULL, 10);

    // The main thread runs frames beside each group of others.
    int64_t cpu[8] = {0};
    for (long left = (long)strtoll(words[2], NULL, 10); left > 0; left -= (long)COUNT(cpu)) {
        pthread_t threads[COUNT(cpu)];
        long group = MIN(left, (long)COUNT(cpu));
        for (long i = 1; i < group; i++)
            if (pthread_create(&threads[i], NULL, run_frames, &cpu[i]))
                return 1;
        run_frames(&cpu[0]);
        for (long i = 1; i < group; i++)
            pthread_join(threads[i], NULL);
    }

    enum { READINGS = 200000 };
    int64_t start = clock_cpu();
    for (int i = 0; i < READINGS; i++)
        clock_wall();
    char line[96];
    snprintf(line, sizeof line, "%lld %ld %lld %d\n", (long long)cpu[0], frames * kernels,
             (long long)(clock_cpu() - start), READINGS);
    return !system_write(1, line, strlen(line));
}
