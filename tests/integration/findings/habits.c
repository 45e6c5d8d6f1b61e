// A program with one bad habit, or with the cure that clprobe advises for it.
//
//     habits HABIT FRAMES [cured]
//
// Each frame launches KERNELS kernels and checks its output.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_gl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

enum { KERNELS = 24, ITEMS = 16, NAP_US = 300 };

static const char *source = "kernel void layer(global int *x) { x[get_global_id(0)]++; }"
                            "kernel void tail(global int *x) { x[get_global_id(0)]++; }"
                            "kernel void numbered(global int *x, int n) { x[get_global_id(0)]++; }";

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel layer, tail;
static cl_mem counts;
static int launched, output[ITEMS];
static bool cured, first_frame = true;

static void must(bool holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "habits: %s failed\n", what);
        exit(1);
    }
}

#define CL(call) must((call) == CL_SUCCESS, #call)

static cl_kernel make_kernel(const char *name) {
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    CL(clSetKernelArg(kernel, 0, sizeof counts, &counts));
    return kernel;
}

static void compile(void) {
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CL(clBuildProgram(program, 1, &device, "", NULL, NULL));
    layer = make_kernel("layer");
    tail = make_kernel("tail");
}

// The last launch of a frame is `tail`, and all the others are `layer`.
static void launch_one(cl_event *event) {
    cl_kernel kernel = ++launched % KERNELS ? layer : tail;
    CL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, event));
}

static void launch(int count) {
    while (count--)
        launch_one(NULL);
}

static void download(void) {
    CL(clEnqueueReadBuffer(queue, counts, CL_TRUE, 0, sizeof output, output, 0, NULL, NULL));
    must(output[0] == launched, "the output");
}

static void upload(void) {
    CL(clEnqueueWriteBuffer(queue, counts, CL_TRUE, 0, sizeof output, output, 0, NULL, NULL));
}

static int *map(cl_map_flags flags) {
    return clEnqueueMapBuffer(queue, counts, CL_TRUE, flags, 0, sizeof output, 0, NULL, NULL, NULL);
}

// Launches, then looks at the last launch's event until it has finished.
static void launch_and_poll(int count, bool napping) {
    cl_event last;
    launch(count - 1);
    launch_one(&last);
    CL(clFlush(queue));
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE;) {
        if (napping)
            usleep(NAP_US);
        CL(clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    }
    CL(clReleaseEvent(last));
}

static void plain(void) {
    launch(KERNELS);
    download();
}

static void polling(void) {
    launch_and_poll(KERNELS, cured);
    download();
}

static void gl_release(void) {
    cured ? launch_and_poll(KERNELS, true) : launch(KERNELS);
    CL(clEnqueueReleaseGLObjects(queue, 1, &counts, 0, NULL, NULL));
    CL(clFinish(queue));
}

static void async_read(void) {
    cured ? launch_and_poll(KERNELS, true) : launch(KERNELS);
    CL(clEnqueueReadBuffer(queue, counts, CL_FALSE, 0, sizeof output, output, 0, NULL, NULL));
    CL(clFinish(queue));
}

static void deep_queue(void) {
    for (int part = 0; part < 4; part++)
        cured ? launch_and_poll(KERNELS / 4, true) : launch(KERNELS / 4);
    download();
}

static void waits(void) {
    for (int i = 0; i < KERNELS; i++) {
        launch(1);
        if (!cured)
            CL(clFinish(queue));
    }
    download();
}

static void flushes(void) {
    for (int i = 1; i <= KERNELS; i++) {
        launch(1);
        if (!cured || i % 10 == 0)
            CL(clFlush(queue));
    }
    download();
}

static void arguments(void) {
    for (int i = 0; i < KERNELS; i++) {
        for (int again = 0; again < 8 && !cured; again++)
            CL(clSetKernelArg(layer, 0, sizeof counts, &counts));
        launch(1);
    }
    download();
}

static void local_sizes(void) {
    launch(KERNELS - 1);
    size_t local = ++launched / KERNELS % 2 || cured ? ITEMS : ITEMS / 2;
    CL(clEnqueueNDRangeKernel(queue, tail, 1, NULL, &(size_t){ITEMS}, &local, 0, NULL, NULL));
    download();
}

static void events(void) {
    for (int i = 0; i < KERNELS; i++) {
        cl_event event;
        launch_one(&event);
        if (cured)
            CL(clReleaseEvent(event));
    }
    download();
}

static void profiling(void) {
    if (first_frame && !cured)
        queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    plain();
}

static void spare_queue(void) {
    if (first_frame && !cured)
        must(clCreateCommandQueue(context, device, 0, NULL), "a second queue");
    plain();
}

static void buffers(void) {
    for (int i = 0; i < 4 && (first_frame || !cured); i++)
        CL(clReleaseMemObject(clCreateBuffer(context, CL_MEM_READ_WRITE, 1024, NULL, NULL)));
    plain();
}

static void kernels(void) {
    if (!cured) {
        CL(clReleaseKernel(layer));
        layer = make_kernel("layer");
    }
    plain();
}

static void builds(void) {
    if (!cured) {
        CL(clReleaseKernel(layer));
        CL(clReleaseKernel(tail));
        CL(clReleaseProgram(program));
        compile();
    }
    plain();
}

static void queries(void) {
    static char text[4 << 20];
    static cl_program long_program;
    if (first_frame) {
        memset(text, ' ', sizeof text - 1);
        long_program = clCreateProgramWithSource(context, 1, &(const char *){text}, NULL, NULL);
    }
    for (int64_t end = cpu_now() + 5000000; cpu_now() < end && (first_frame || !cured);)
        CL(clGetProgramInfo(long_program, CL_PROGRAM_SOURCE, sizeof text, text, NULL));
    plain();
}

static void round_trips(void) {
    launch(KERNELS / 3);
    for (int trip = 0; trip < 2; trip++) {
        if (!cured) {
            download();
            burn(2000);
            upload();
        }
        launch(KERNELS / 3 + (trip ? 1 : -1));
    }
    download();
}

static void uploads(void) {
    if (cured) {
        int *input = map(CL_MAP_WRITE_INVALIDATE_REGION);
        memcpy(input, output, sizeof output);
        CL(clEnqueueUnmapMemObject(queue, counts, input, 0, NULL, NULL));
    } else {
        upload();
    }
    plain();
}

static void fetching_map(void) {
    int *input = map(cured ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_WRITE);
    memcpy(input, output, sizeof output);
    CL(clEnqueueUnmapMemObject(queue, counts, input, 0, NULL, NULL));
    plain();
}

// The burn stands for code that is slow on uncached memory, and quick on a copy.
static void mapped_work(void) {
    launch(KERNELS);
    if (cured) {
        download();
        return;
    }
    int *mapped = map(CL_MAP_READ);
    burn(6000);
    CL(clEnqueueUnmapMemObject(queue, counts, mapped, 0, NULL, NULL));
}

static void async_upload(void) {
    static char pixels[4 << 20];
    static cl_mem input;
    if (first_frame)
        input = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, sizeof pixels, NULL, NULL);
    if (cured) {
        void *mapped = clEnqueueMapBuffer(queue, input, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0,
                                          sizeof pixels, 0, NULL, NULL, NULL);
        CL(clEnqueueUnmapMemObject(queue, input, mapped, 0, NULL, NULL));
    } else {
        CL(clEnqueueWriteBuffer(queue, input, CL_FALSE, 0, sizeof pixels, pixels, 0, NULL, NULL));
    }
    plain();
}

// The cure passes only what is the same in each frame, as if the rest came in a buffer.
static void changing_argument(void) {
    static cl_kernel numbered;
    if (first_frame)
        numbered = make_kernel("numbered");
    for (int i = 0; i < KERNELS; i++, launched++) {
        CL(clSetKernelArg(numbered, 1, sizeof(int), cured ? &i : &launched));
        CL(clEnqueueNDRangeKernel(queue, numbered, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, NULL));
    }
    download();
}

static void paced(void) {
    plain();
    usleep(15000);
}

static void outputs(void) {
    plain();
    for (int more = 0; more < 7 && !cured; more++)
        download();
}

static void own_work(void) {
    burn(cured ? 0 : 6000);
    plain();
}

static sem_t jobs;

static void *worker(void *unused) {
    pthread_setname_np(pthread_self(), "resizer");
    for (;;)
        if ((cured ? sem_wait : sem_trywait)(&jobs) == 0)
            burn(100);
    return unused;
}

static void pool(void) {
    pthread_t thread;
    if (first_frame)
        must(!sem_init(&jobs, 0, 0) && !pthread_create(&thread, NULL, worker, NULL), "a thread");
    sem_post(&jobs);
    plain();
}

static void *brief_job(void *unused) {
    burn(200);
    return unused;
}

static void new_threads(void) {
    for (int i = 0; i < 25 && !cured; i++) {
        pthread_t thread;
        must(!pthread_create(&thread, NULL, brief_job, NULL), "a thread");
        pthread_join(thread, NULL);
    }
    plain();
}

// clang-format off
#define HABITS(X) \
    X(plain) X(paced) X(polling) X(gl_release) X(async_read) X(deep_queue) X(waits) X(flushes) \
    X(arguments) X(changing_argument) X(local_sizes) X(events) X(profiling) X(spare_queue) \
    X(buffers) X(kernels) X(builds) X(queries) X(round_trips) X(uploads) X(async_upload) \
    X(fetching_map) X(mapped_work) X(outputs) X(own_work) X(pool) X(new_threads)
// clang-format on

int main(int count, char **words) {
    must(count >= 3, "reading the arguments");
    void (*frame)(void) = NULL;
#define X(name) frame = strcmp(words[1], #name) ? frame : name;
    HABITS(X)
    must(frame, "finding the habit");
    cured = count > 3;

    cl_platform_id platform;
    CL(clGetPlatformIDs(1, &platform, NULL));
    CL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    counts = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof output, output, NULL);
    compile();
    for (int left = atoi(words[2]); left > 0; left--) {
        frame();
        first_frame = false;
    }
    CL(clFinish(queue));
    return 0;
}
