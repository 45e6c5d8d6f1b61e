// A loop of frames with one habit that an average hides: story HABIT FRAMES.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char *source = "kernel void add_one(global int *x) { x[get_global_id(0)]++; }";
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;

static double now_ms(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static void compute(double ms) {
    for (double end = now_ms(CLOCK_THREAD_CPUTIME_ID) + ms; now_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
        continue;
}

static cl_program built(cl_program program) {
    if (clBuildProgram(program, 1, &device, "", NULL, NULL))
        exit(1);
    return program;
}

static cl_program from_source(void) {
    return built(clCreateProgramWithSource(context, 1, &source, NULL, NULL));
}

static void load_again(cl_program program) {
    size_t size;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    const unsigned char *binary = malloc(size);
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL);
    built(clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL));
}

static void launch(const size_t *local, cl_event *event) {
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){64}, local, 0, NULL, event);
}

static void tune(void) {
    double start = now_ms(CLOCK_MONOTONIC);
    for (int trial = 0; trial < 90; trial++) {
        launch(&(size_t){1 << trial % 3}, NULL);
        clFinish(queue);
    }
    printf("%f\n", now_ms(CLOCK_MONOTONIC) - start);
}

// Makes and releases one of everything. With `leaks`, the buffer keeps one reference too many.
static void make_objects(cl_program program, int leaks) {
    static char pixels[1000000];
    cl_event event;
    cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof pixels, pixels, NULL);
    cl_buffer_region half = {0, sizeof pixels / 2};
    clReleaseMemObject(clCreateSubBuffer(input, 0, CL_BUFFER_CREATE_TYPE_REGION, &half, NULL));
    clRetainMemObject(input);
    for (int references = 2; references > leaks; references--)
        clReleaseMemObject(input);
    clReleaseKernel(clCreateKernel(program, "add_one", NULL));
    launch(NULL, &event);
    clRetainEvent(event);
    clReleaseEvent(event);
    clReleaseEvent(event);
}

int main(int count, char **words) {
#define IS(habit) (!strcmp(words[1], habit))
    int frames = count == 3 ? atoi(words[2]) : 0, values[64] = {0};
    cl_platform_id platform;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = from_source();
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    kernel = clCreateKernel(program, "add_one", NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    if (IS("starts")) {
        for (int more = 0; more < 3; more++)
            from_source();
        load_again(program);
        tune();
    }
    for (int frame = 0; frame < frames; frame++) {
        if (IS("builds") && frame % 20 == 19)
            clReleaseProgram(from_source());
        if (IS("leaks") || IS("tidy"))
            make_objects(program, IS("leaks"));
        if (IS("slows"))
            compute(2 + 2.0 * frame / frames);
        if (IS("pauses") && frame == frames / 3) {
            printf("%f\n", now_ms(CLOCK_BOOTTIME));
            nanosleep(&(struct timespec){0, 300000000}, NULL);
        }
        for (int launches = 0; launches < 10; launches++)
            launch(NULL, NULL);
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
    }
    return 0;
}
