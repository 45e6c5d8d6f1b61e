// An ordinary OpenCL program with a loop of frames, for the tracer's tests.
// Its arguments are name=value; `option` calls below list them. It prints a sum of its outputs.
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api.h"
#include "burn.h"
#include "check.h"

enum { ITEMS = 256, SIZE = ITEMS * sizeof(int) };

static const char *source = "kernel void grow(global int *x, int n) { x[get_global_id(0)] += n; }"
                            "kernel void flip(global int *x, int n) { x[get_global_id(0)] ^= n; }";
static char **arguments;
static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_program program;
static atomic_long total;

struct pipeline {
    cl_command_queue queue;
    cl_mem buffer;
    cl_kernel kernels[2];
    void *recording;
    int input[ITEMS], output[ITEMS];
};

static const char *text_option(const char *name, const char *otherwise) {
    for (char **each = arguments; *each; each++)
        if (!strncmp(*each, name, strlen(name)) && (*each)[strlen(name)] == '=')
            return *each + strlen(name) + 1;
    return otherwise;
}

static long option(const char *name, long otherwise) {
    return text_option(name, NULL) ? atol(text_option(name, NULL)) : otherwise;
}

static bool is(const char *name, const char *value) {
    return !strcmp(text_option(name, ""), value);
}

static void *extension(const char *name) {
    return clGetExtensionFunctionAddressForPlatform(platform, name);
}

static void launch(struct pipeline *p, cl_command_queue queue, int number, size_t local) {
    cl_kernel kernel = p->kernels[number % 2];
    CHECK(clSetKernelArg(kernel, 1, sizeof number, &number));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, &local, 0, NULL, NULL));
}

static void record(struct pipeline *p, long count) {
    cl_int status;
    if (is("replay", "qcom")) {
        cl_command_queue queue = clCreateCommandQueue(context, device, 1 << 30, &status);
        p->recording =
            ((void *(*)(void *, cl_int *))extension("clNewRecordingQCOM"))(queue, &status);
        for (int i = 0; i < count; i++)
            launch(p, queue, i, 64);
        CHECK(((cl_int (*)(void *))extension("clEndRecordingQCOM"))(p->recording));
        return;
    }
    p->recording = ((void *(*)(cl_uint, void *, void *, cl_int *))extension(
        "clCreateCommandBufferKHR"))(1, &p->queue, NULL, &status);
    cl_int (*add)(void *, void *, void *, cl_kernel, cl_uint, void *, size_t *, size_t *, cl_uint,
                  cl_uint *, cl_uint *, void *) = extension("clCommandNDRangeKernelKHR");
    CHECK(clSetKernelArg(p->kernels[0], 1, sizeof(int), &(int){1}));
    for (cl_uint i = 0, previous = 0, next = 0; i < count; i++, previous = next)
        CHECK(add(p->recording, NULL, NULL, p->kernels[0], 1, NULL, &(size_t){ITEMS}, &(size_t){64},
                  i > 0, i ? &previous : NULL, &next, NULL));
    CHECK(((cl_int (*)(void *))extension("clFinalizeCommandBufferKHR"))(p->recording));
}

static void replay(struct pipeline *p) {
    typedef cl_int khr(cl_uint, void *, void *, cl_uint, void *, void *);
    typedef cl_int qcom(void *, void *, size_t, void *, size_t, void *, size_t, void *, size_t,
                        void *, cl_uint, void *, void *);
    if (is("replay", "qcom"))
        CHECK(((qcom *)extension("clEnqueueRecordingQCOM"))(p->queue, p->recording, 0, 0, 0, 0, 0,
                                                            0, 0, 0, 0, 0, 0));
    else
        CHECK(((khr *)extension("clEnqueueCommandBufferKHR"))(0, 0, p->recording, 0, 0, 0));
}

static void *collect(void *pipeline) {
    struct pipeline *p = pipeline;
    bool asynchronous = is("wait", "event") || is("wait", "poll");
    cl_event event;
    cl_int status = CL_SUCCESS;
    if (is("wait", "finish"))
        CHECK(clFinish(p->queue));
    if (is("wait", "map")) {
        void *mapped = clEnqueueMapBuffer(p->queue, p->buffer, true, CL_MAP_READ, 0, SIZE, 0, NULL,
                                          &event, &status);
        CHECK(status);
        memcpy(p->output, mapped, SIZE);
        CHECK(clEnqueueUnmapMemObject(p->queue, p->buffer, mapped, 0, NULL, NULL));
    } else {
        CHECK(clEnqueueReadBuffer(p->queue, p->buffer, !asynchronous, 0, SIZE, p->output, 0, NULL,
                                  &event));
    }
    if (is("wait", "poll")) {
        CHECK(clFlush(p->queue));
        for (status = CL_QUEUED; status > CL_COMPLETE; burn(5))
            CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                                 0));
    }
    if (asynchronous)
        CHECK(clWaitForEvents(1, &event));
    CHECK(clReleaseEvent(event));
    total += p->output[0] + p->output[ITEMS - 1];
    return NULL;
}

static void run_frame(struct pipeline *p, int frame) {
    burn(option("app_us", 0));
    for (int i = 0; i < ITEMS; i++)
        p->input[i] = frame + i;
    CHECK(clEnqueueWriteBuffer(p->queue, p->buffer, false, 0, SIZE, p->input, 0, NULL, NULL));
    long kernels = option("kernels", 10), finish_every = option("finish_every", 0);
    for (int i = 0; i < kernels && !p->recording; i++) {
        launch(p, p->queue, i, 64);
        if (finish_every && (i + 1) % finish_every == 0)
            CHECK(clFinish(p->queue));
    }
    if (p->recording)
        replay(p);
    for (long i = option("outputs", 1); i > 0; i--) {
        pthread_t thread;
        if (!option("handover", 0))
            collect(p);
        else if (!pthread_create(&thread, NULL, collect, p))
            pthread_join(thread, NULL);
    }
}

static void *run_frames(void *unused) {
    cl_int status;
    struct pipeline p = {.queue = clCreateCommandQueue(context, device, 0, &status)};
    p.buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, SIZE, NULL, &status);
    for (int i = 0; i < 2; i++) {
        p.kernels[i] = clCreateKernel(program, i ? "flip" : "grow", &status);
        CHECK(clSetKernelArg(p.kernels[i], 0, sizeof p.buffer, &p.buffer));
    }
    for (int i = 0; i < option("tune", 0); i++) {
        launch(&p, p.queue, 0, i < option("tune", 0) / 2 ? 32 : 64);
        CHECK(clFinish(p.queue));
    }
    if (text_option("replay", NULL))
        record(&p, option("kernels", 10));
    for (int frame = 0, frames = (int)option("frames", 20); frame < frames; frame++) {
        run_frame(&p, frame);
        if (frame + 1 == option("announce", 0))
            puts("running"), fflush(stdout);
    }
    return unused;
}

// A child that exits, and one that becomes another program.
static void have_children(void) {
    for (int execs = 0; execs < 2; execs++) {
        if (fork() == 0)
            exit(execs ? execlp("true", "true", NULL) : 0);
        int status;
        wait(&status);
        CHECK(status);
    }
}

int main(int count, char **words) {
    arguments = words + (count > 0);
    cl_int status;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    if (option("fork", 0))
        have_children();

    pthread_t threads[8];
    for (long i = 1; i < option("threads", 1); i++)
        pthread_create(&threads[i], NULL, run_frames, NULL);
    run_frames(NULL);
    for (long i = 1; i < option("threads", 1); i++)
        pthread_join(threads[i], NULL);

    printf("sum %ld\n", (long)total);
    fflush(stdout);
    if (option("signal", 0)) {
        signal((int)option("signal", 0), SIG_DFL); // PoCL's compiler has installed handlers
        raise((int)option("signal", 0));
    }
    return (int)option("exit", 0);
}
