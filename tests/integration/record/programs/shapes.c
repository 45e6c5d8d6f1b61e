// Programs of the shapes that real applications have: `shapes SHAPE FRAMES`.
// At its end it prints, as JSON, what its own clocks say of its frames.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

#define CHECK(call) ((call) ? (fprintf(stderr, "%s failed\n", #call), exit(70)) : (void)0)
#define KERNEL(name) "kernel void " #name "(global int *x) { x[get_global_id(0)]++; }\n"

enum kernel { DETECT, TRACK, CLASSIFY, KERNELS };
enum { ITEMS = 64, MOST_THREADS = 16 };

static const char *const names[] = {"detect", "track", "classify"};
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernels[KERNELS];
static cl_mem buffer;
static int frames;
static atomic_int launches;
static double wall_before, cpu_before, latencies;
static sem_t asked[MOST_THREADS], answered;

static double now_ms(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static void start_clocks(void) {
    launches = 0;
    wall_before = now_ms(CLOCK_MONOTONIC);
    cpu_before = now_ms(CLOCK_PROCESS_CPUTIME_ID);
}

static void rest_until(double ms) {
    double left = wall_before + ms - now_ms(CLOCK_MONOTONIC);
    usleep(left > 0 ? left * 1000 : 0);
}

static cl_command_queue new_queue(cl_command_queue_properties properties) {
    return clCreateCommandQueue(context, device, properties, NULL);
}

static void launch(cl_command_queue on, enum kernel kernel, int count, size_t local) {
    for (launches += count; count > 0; count--)
        CHECK(clEnqueueNDRangeKernel(on, kernels[kernel], 1, NULL, &(size_t){ITEMS}, &local, 0,
                                     NULL, NULL));
}

static void collect(cl_command_queue on) {
    int output[ITEMS];
    CHECK(clEnqueueReadBuffer(on, buffer, CL_TRUE, 0, sizeof output, output, 0, NULL, NULL));
}

static void infer(cl_command_queue on, enum kernel kernel, int count) {
    launch(on, kernel, count, ITEMS);
    collect(on);
}

static pthread_t spawn(void *(*work)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, work, argument));
    return thread;
}

static void irregular(int frame) {
    if (frame * frame % 7 == 2) // two frames in seven, unevenly
        infer(queue, DETECT, 30);
    infer(queue, TRACK, 3);
}

static void cascade(int frame) {
    infer(queue, DETECT, 12);
    for (int found = (frame + rand()) % 4; found > 0; found--)
        infer(queue, CLASSIFY, 4);
}

static void phases(int frame) {
    frame < frames / 2 ? infer(queue, DETECT, 24) : infer(queue, CLASSIFY, 8);
}

static void changing_sizes(int frame) {
    launch(queue, DETECT, 12, (frame + rand()) % 2 ? ITEMS : ITEMS / 2);
    collect(queue);
}

// A long prompt, and then tokens whose sizes follow the length so far.
static void decoding(int frame) {
    if (frame == 0) {
        infer(queue, DETECT, 240);
        start_clocks();
    }
    for (int layer = 0; layer < 8; layer++) {
        launch(queue, TRACK, 2, ITEMS);
        launch(queue, CLASSIFY, 1, frame % 4 ? ITEMS / 2 : ITEMS);
    }
    collect(queue);
}

static void tuning(int frame) {
    cl_command_queue profiled = frame == 0 ? new_queue(CL_QUEUE_PROFILING_ENABLE) : NULL;
    for (int trial = 0; profiled && trial < 300; trial++) {
        launch(profiled, trial / 100, 1, trial % 2 ? ITEMS : ITEMS / 2);
        CHECK(clFinish(profiled));
        start_clocks();
    }
    infer(queue, DETECT, 12);
}

static void waiting_for_each(int frame) {
    (void)frame;
    for (int i = 0; i < 12; i++) {
        launch(queue, i % KERNELS, 1, ITEMS);
        CHECK(clFinish(queue));
    }
    collect(queue);
}

static void flat_out(int frame) {
    launch(queue, DETECT, 8, ITEMS);
    launch(queue, TRACK, 4, ITEMS);
    if (frame + 1 == frames)
        CHECK(clFinish(queue));
}

static void only_flushing(int frame) {
    flat_out(frame);
    CHECK(clFlush(queue));
    usleep(6000);
}

static void double_buffering(int frame) {
    static int input[ITEMS], outputs[2][ITEMS];
    static cl_event events[2];
    latencies -= now_ms(CLOCK_MONOTONIC);
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof input, input, 0, NULL, NULL));
    launch(queue, DETECT, 12, ITEMS);
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof input, outputs[frame % 2], 0, NULL,
                              &events[frame % 2]));
    CHECK(clFlush(queue));
    for (int due = frame ? frame - 1 : 1; due < frame + (frame + 1 == frames); due++) {
        CHECK(clWaitForEvents(1, &events[due % 2]));
        CHECK(clReleaseEvent(events[due % 2]));
        latencies += now_ms(CLOCK_MONOTONIC);
    }
}

// As in ffmpeg: the upload, each filter and the download have a queue of their own.
static void stages(int frame) {
    static cl_command_queue own[KERNELS + 2];
    static int input[ITEMS];
    for (int i = 0; frame == 0 && i < KERNELS + 2; i++)
        own[i] = new_queue(0);
    latencies -= now_ms(CLOCK_MONOTONIC);
    CHECK(
        clEnqueueWriteBuffer(own[KERNELS], buffer, CL_TRUE, 0, sizeof input, input, 0, NULL, NULL));
    for (enum kernel each = 0; each < KERNELS; each++) {
        launch(own[each], each, 3, ITEMS);
        CHECK(clFinish(own[each]));
    }
    collect(own[KERNELS + 1]);
    latencies += now_ms(CLOCK_MONOTONIC);
}

// Each stage's queue waits for the one before on the device, and the host only for the output.
static void chained_stages(int frame) {
    static cl_command_queue own[KERNELS];
    for (int i = 0; frame == 0 && i < KERNELS; i++)
        own[i] = new_queue(0);
    latencies -= now_ms(CLOCK_MONOTONIC);
    for (enum kernel each = 0; each < KERNELS; each++) {
        launch(own[each], each, 3, ITEMS);
        if (each + 1 < KERNELS) {
            cl_event done;
            CHECK(clEnqueueMarkerWithWaitList(own[each], 0, NULL, &done));
            CHECK(clFlush(own[each]));
            CHECK(clEnqueueBarrierWithWaitList(own[each + 1], 1, &done, NULL));
            CHECK(clReleaseEvent(done));
        }
    }
    collect(own[KERNELS - 1]);
    latencies += now_ms(CLOCK_MONOTONIC);
}

// It tries the device, and then runs its model on the CPU.
static void falling_back(int frame) {
    for (int i = 0; frame == 0 && i < 6; i++)
        infer(queue, TRACK, 1);
    burn(10000);
}

static void *infer_once(void *unused) {
    infer(queue, DETECT, 12);
    return unused;
}

static void new_threads(int frame) {
    pthread_join(spawn(infer_once, &frame), NULL);
}

static void *serve(void *request) {
    for (; sem_wait(request) == 0; sem_post(&answered))
        infer_once(NULL);
    return NULL;
}

// The main thread prepares each frame, and the next thread of a pool runs it.
static void pool(int frame) {
    if (frame < MOST_THREADS)
        spawn(serve, &asked[frame]);
    burn(2000);
    sem_post(&asked[frame % MOST_THREADS]);
    sem_wait(&answered);
    rest_until(12 * (frame + 1));
}

static void *only_launch(void *request) {
    for (; sem_wait(request) == 0; sem_post(&answered))
        launch(queue, DETECT, 12, ITEMS);
    return NULL;
}

static void handing_over(int frame) {
    if (frame == 0)
        spawn(only_launch, asked);
    sem_post(asked);
    sem_wait(&answered);
    collect(queue);
}

static void *keep_busy(void *unused) {
    for (;; usleep(9000))
        burn(3000);
    return unused;
}

static void *prepare(void *request) {
    for (; sem_wait(request) == 0; sem_post(&answered))
        burn(1000);
    return NULL;
}

// Two threads that never call OpenCL: one prepares each frame, and one keeps its own time.
static void helpers(int frame) {
    if (frame == 0) {
        spawn(keep_busy, NULL);
        spawn(prepare, asked);
    }
    sem_post(asked);
    sem_wait(&answered);
    infer(queue, DETECT, 12);
}

// A model on a thread and a queue of its own, which runs in every so many of the frames.
struct stream {
    enum kernel kernel;
    int count, every;
};

static void *run_stream(void *argument) {
    const struct stream *stream = argument;
    cl_command_queue own = new_queue(0);
    for (int frame = 0; frame < frames; frame += stream->every) {
        infer(own, stream->kernel, stream->count);
        rest_until(10 * (frame + stream->every));
    }
    return NULL;
}

static void two_threads(int frame) {
    if (frame > 0)
        return;
    pthread_t slow = spawn(run_stream, &(struct stream){DETECT, 18, 4});
    run_stream(&(struct stream){TRACK, 3, 1});
    pthread_join(slow, NULL);
}

#define SHAPE(name) {#name, name}
static const struct {
    const char *name;
    void (*frame)(int);
} shapes[] = {SHAPE(irregular),        SHAPE(cascade),      SHAPE(phases),
              SHAPE(changing_sizes),   SHAPE(decoding),     SHAPE(tuning),
              SHAPE(waiting_for_each), SHAPE(flat_out),     SHAPE(only_flushing),
              SHAPE(double_buffering), SHAPE(stages),       SHAPE(chained_stages),
              SHAPE(helpers),          SHAPE(falling_back), SHAPE(new_threads),
              SHAPE(handing_over),     SHAPE(two_threads),  SHAPE(pool)};

// Each kernel runs once at each size, since PoCL compiles it then.
static void set_up(void) {
    const char *source = KERNEL(detect) KERNEL(track) KERNEL(classify);
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = new_queue(0);
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, ITEMS * sizeof(int), NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    for (enum kernel each = 0; each < KERNELS; each++) {
        kernels[each] = clCreateKernel(program, names[each], NULL);
        CHECK(clSetKernelArg(kernels[each], 0, sizeof buffer, &buffer));
        launch(queue, each, 1, ITEMS);
        launch(queue, each, 1, ITEMS / 2);
    }
    collect(queue);
    for (int i = 0; i < MOST_THREADS; i++)
        sem_init(&asked[i], 0, 0);
    sem_init(&answered, 0, 0);
}

int main(int count, char **arguments) {
    CHECK(count != 3);
    size_t shape = 0;
    while (strcmp(shapes[shape].name, arguments[1]))
        CHECK(++shape == sizeof shapes / sizeof *shapes);
    frames = atoi(arguments[2]);

    set_up();
    start_clocks();
    for (int frame = 0; frame < frames; frame++)
        shapes[shape].frame(frame);
    printf("{\"cpu_ms\": %f, \"period_ms\": %f, \"latency_ms\": %f, \"launches\": %d}\n",
           (now_ms(CLOCK_PROCESS_CPUTIME_ID) - cpu_before) / frames,
           (now_ms(CLOCK_MONOTONIC) - wall_before) / frames, latencies / frames, launches);
}
