// A lane: queues, kernels and buffers of its own, and a digest of all that they have given.
#include "../common.h"

#include <stdatomic.h>

enum { KERNELS = 3, BUFFERS = 4 };

// Each result depends on every argument, on the range, and on the order of the launches.
static const char *lane_source =
    "kernel void blend(global uint *to, global uint *from, uint n) {"
    "    size_t i = get_global_id(0);"
    "    to[i] = to[i] * 31 + from[i] + n + get_local_size(0);"
    "}"
    "kernel void count(global uint *counter) { *counter += 1; }"
    "kernel void paint(write_only image2d_t to, global uint *from) {"
    "    int i = get_global_id(0);"
    "    write_imageui(to, (int2)(i, 0), (uint4)(from[i]));"
    "}"
    "kernel void sample(global uint *to, read_only image2d_t from, sampler_t how) {"
    "    int i = get_global_id(0);"
    "    to[i] = to[i] * 7 + read_imageui(from, how, (int2)(i * 2, 0)).x;"
    "}"
    "kernel void view(global uint *to, read_only image1d_buffer_t from) {"
    "    int i = get_global_id(0);"
    "    to[i] = to[i] * 5 + read_imageui(from, i / 4).y;"
    "}";

struct step {
    unsigned action, kernel, buffer, number;
};

struct lane {
    uint64_t random, digest;
    cl_uint frame;
    cl_program program;
    cl_command_queue queue, other_queue;
    cl_mem buffers[BUFFERS];
    cl_kernel kernels[KERNELS];
    unsigned uses[KERNELS][2]; // the buffers that each kernel has been given
    pthread_mutex_t lock;      // the program's own, which its callbacks take too
    struct events *events;
    struct objects *objects;
};

static unsigned below(struct lane *lane, unsigned limit) {
    lane->random = lane->random * 6364136223846793005 + 1442695040888963407;
    return (unsigned)(lane->random >> 33) % limit;
}

static void note(struct lane *lane, cl_int status) {
    lane->digest = digest(lane->digest, (cl_uint *)&status, 1);
}

#define SET(kernel, index, value) note(lane, clSetKernelArg(kernel, index, sizeof(value), &(value)))

static void set_buffer(struct lane *lane, unsigned kernel, unsigned index, unsigned buffer) {
    lane->uses[kernel][index] = buffer;
    SET(lane->kernels[kernel], index, lane->buffers[buffer]);
}

static void make_kernel(struct lane *lane, unsigned kernel, cl_uint number) {
    lane->kernels[kernel] = clCreateKernel(lane->program, "blend", NULL);
    set_buffer(lane, kernel, 0, kernel);
    set_buffer(lane, kernel, 1, kernel + 1);
    SET(lane->kernels[kernel], 2, number);
}

static void launch_on(struct lane *lane, cl_command_queue queue, struct step step, cl_event *after,
                      cl_event *event) {
    size_t global = step.number % 3 ? 48 : 32, local = step.number == 4 ? 16 : 8, offset = 16;
    note(lane, clEnqueueNDRangeKernel(queue, lane->kernels[step.kernel], 1,
                                      step.number == 5 ? &offset : NULL, &global, &local,
                                      after != NULL, after, event));
}

// Over half of a buffer.
static void launch_kernel(struct lane *lane, cl_kernel kernel) {
    note(lane, clEnqueueNDRangeKernel(lane->queue, kernel, 1, NULL, &(size_t){ITEMS / 2},
                                      &(size_t){8}, 0, NULL, NULL));
}

static void read_buffer(struct lane *lane, unsigned buffer) {
    cl_uint values[ITEMS];
    note(lane, clEnqueueReadBuffer(lane->queue, lane->buffers[buffer], true, 0, SIZE, values, 0,
                                   NULL, NULL));
    lane->digest = digest(lane->digest, values, ITEMS);
}

static void *read_all(void *lane) {
    for (unsigned buffer = 0; buffer < BUFFERS; buffer++)
        read_buffer(lane, buffer);
    return NULL;
}

#define ACTION(name) static void name(struct lane *lane, __attribute__((unused)) struct step step)
