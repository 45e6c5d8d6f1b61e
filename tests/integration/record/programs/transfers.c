// Moves data in each way that OpenCL has: transfers SCENE [NUMBER [NUMBER]]. The scenes are below.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

enum { SIDE = 16, SIZE = 4 * SIDE * SIDE, FRAMES = 24 };
#define NO_EVENTS 0, NULL, NULL

static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem buffer;
static unsigned char input[SIZE];
static int changed, junk;

static void launch(cl_event *event) {
    if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, event))
        exit(70);
}

// Each output has the same contents, but for one bit in those that are set in `changed`. Memory
// that the driver does not write holds `junk`, and so does an output once the program has seen it.
static unsigned char *prepare(void) {
    static int number;
    static unsigned char hosts[16][4 * SIZE];
    for (int i = 0; i < SIZE; i++)
        input[i] = i % 251;
    input[SIZE - 1] ^= changed >> number & 1;
    clEnqueueWriteBuffer(queue, buffer, true, 0, SIZE, input, NO_EVENTS);
    return memset(hosts[number++], junk, sizeof *hosts);
}

static sem_t called;

static void use_up(cl_event event, cl_int status, void *host) {
    (void)event, (void)status;
    memset(host, junk, SIZE);
    sem_post(&called);
}

static void read_buffers(void) {
    cl_event event;
    unsigned char *host = prepare();
    clEnqueueReadBuffer(queue, buffer, true, 0, SIZE, host, NO_EVENTS);

    clEnqueueReadBuffer(queue, buffer, false, 0, SIZE, host = prepare(), NO_EVENTS);
    clFinish(queue);
    memset(host, junk, SIZE);

    clEnqueueReadBuffer(queue, buffer, false, 0, SIZE, host = prepare(), 0, NULL, &event);
    clFlush(queue);
    for (cl_int status = CL_QUEUED; status > CL_COMPLETE;)
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    memset(host, junk, SIZE);

    clEnqueueReadBuffer(queue, buffer, false, 0, SIZE, host = prepare(), 0, NULL, &event);
    clSetEventCallback(event, CL_COMPLETE, use_up, host);
    clFlush(queue);
    sem_wait(&called);

    clEnqueueReadBufferRect(queue, buffer, true, (size_t[]){0, 0, 0}, (size_t[]){3, 2, 0},
                            (size_t[]){4 * SIDE, SIDE / 2, 2}, 0, 0, 5 * SIDE, 5 * SIDE * SIDE,
                            prepare(), NO_EVENTS);
    for (int blocking = 0; blocking < 2; blocking++) {
        prepare();
        host =
            clEnqueueMapBuffer(queue, buffer, blocking, CL_MAP_READ, 0, SIZE, 0, NULL, &event, 0);
        clWaitForEvents(1, &event);
        clEnqueueUnmapMemObject(queue, buffer, host, NO_EVENTS);
    }
}

static void read_images(void) {
    size_t origin[] = {0, 0, 0}, region[] = {SIDE, SIDE, 1}, row;
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, SIDE, SIDE};
    cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &shape,
                                 NULL, NULL);
    unsigned char *host = prepare();
    clEnqueueCopyBufferToImage(queue, buffer, image, 0, origin, region, NO_EVENTS);
    clEnqueueReadImage(queue, image, true, origin, region, 6 * SIDE, 0, host, NO_EVENTS);

    prepare();
    clEnqueueCopyBufferToImage(queue, buffer, image, 0, origin, region, NO_EVENTS);
    host = clEnqueueMapImage(queue, image, true, CL_MAP_READ, origin, region, &row, NULL, NO_EVENTS,
                             NULL);
    clEnqueueUnmapMemObject(queue, image, host, NO_EVENTS);
}

static void read_shared_memory(void) {
    void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, SIZE, 0), *host = prepare();
    clEnqueueSVMMemcpy(queue, true, shared, input, SIZE, NO_EVENTS);
    clEnqueueSVMMemcpy(queue, true, host, shared, SIZE, NO_EVENTS);

    prepare();
    clEnqueueSVMMemcpy(queue, true, shared, input, SIZE, NO_EVENTS);
    clEnqueueSVMMap(queue, true, CL_MAP_READ, shared, SIZE, NO_EVENTS);
    clEnqueueSVMUnmap(queue, shared, NO_EVENTS);
}

// outputs CHANGED JUNK: eleven outputs, each made in another way.
static void outputs(void) {
    read_buffers();
    read_images();
    read_shared_memory();
}

// Spends 1 ms on a map for writing and 2 ms on one for reading. Of two uploads that do not block,
// one is from memory that stays mapped.
static void maps(void) {
    cl_mem staging = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, SIZE, NULL, NULL);
    void *pinned = clEnqueueMapBuffer(queue, staging, true, CL_MAP_WRITE, 0, SIZE, NO_EVENTS, NULL);
    for (int frame = 0; frame < FRAMES; frame++) {
        void *map = clEnqueueMapBuffer(queue, buffer, true, CL_MAP_WRITE, 0, SIZE, NO_EVENTS, NULL);
        burn(1000);
        clEnqueueUnmapMemObject(queue, buffer, map, NO_EVENTS);
        clEnqueueWriteBuffer(queue, buffer, false, 0, 100, input, NO_EVENTS);
        clEnqueueWriteBuffer(queue, buffer, false, 0, SIZE, pinned, NO_EVENTS);
        launch(NULL);
        map = clEnqueueMapBuffer(queue, buffer, true, CL_MAP_READ, 0, SIZE, NO_EVENTS, NULL);
        burn(2000);
        clEnqueueUnmapMemObject(queue, buffer, map, NO_EVENTS);
        burn(500);
    }
    clEnqueueUnmapMemObject(queue, staging, pinned, NO_EVENTS);
}

// Releases a buffer in each frame, while its kernels run.
static void releases(void) {
    for (int frame = 0; frame < FRAMES; frame++) {
        cl_mem scratch = clCreateBuffer(context, 0, SIZE, NULL, NULL);
        clEnqueueWriteBuffer(queue, buffer, false, 0, SIZE, input, NO_EVENTS);
        for (int i = 0; i < 4; i++)
            launch(NULL);
        clReleaseMemObject(scratch);
        clFinish(queue);
    }
}

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static void pass_mutex(cl_event event, cl_int status, void *unused) {
    (void)event, (void)status, (void)unused;
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

// Makes every kind of call that does not block while it holds a mutex which its callback takes. A
// wait that anyone adds there never ends.
static void under_mutex(void) {
    for (int frame = 0; frame < FRAMES; frame++) {
        cl_mem scratch = clCreateBuffer(context, 0, SIZE, NULL, NULL);
        cl_event event;
        pthread_mutex_lock(&mutex);
        launch(&event);
        clSetEventCallback(event, CL_COMPLETE, pass_mutex, NULL);
        launch(NULL);
        clEnqueueWriteBuffer(queue, buffer, false, 0, SIZE, input, NO_EVENTS);
        clEnqueueReadBuffer(queue, buffer, false, 0, SIZE, input, NO_EVENTS);
        clReleaseMemObject(scratch);
        pthread_mutex_unlock(&mutex);
        clFinish(queue);
    }
}

int main(int count, char **words) {
    alarm(20);
    changed = count > 2 ? atoi(words[2]) : 0;
    junk = count > 3 ? atoi(words[3]) : 0;
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    buffer = clCreateBuffer(context, 0, SIZE, NULL, NULL);
    sem_init(&called, 0, 0);
    if (!strcmp(words[1], "outputs"))
        return outputs(), clFinish(queue);

    const char *source = "kernel void count(global int *x) { ++*x; }";
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 1, &device, "", NULL, NULL);
    kernel = clCreateKernel(program, "count", NULL);
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    (!strcmp(words[1], "maps") ? maps : !strcmp(words[1], "releases") ? releases : under_mutex)();
    return clFinish(queue);
}
