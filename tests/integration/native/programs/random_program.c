// A random OpenCL program: `random_program SEED...`. For each seed it prints a digest of all its
// outputs and error codes, which no cure may change.
//
// A lane is a pair of queues with kernels and buffers of its own. It repeats a script, which now
// and then changes. Two lanes run side by side, and some steps are handed to a third thread.
#include "common.h"

enum { KERNELS = 3, BUFFERS = 4, LONGEST_SCRIPT = 24, FRAMES = 40 };

// clang-format off
enum action {
    LAUNCH, SET_NUMBER, SET_BUFFER, FLUSH, RETAIN_AND_RELEASE, // common; the rest are rare
    COPY, WRITE, READ, MAP, FINISH, LAUNCH_WITH_EVENT, ON_OTHER_QUEUE, ON_OTHER_THREAD,
    REMAKE_BUFFER, REMAKE_KERNEL, REMAKE_QUEUE, BAD_LAUNCH, BAD_ARGUMENT, PAUSE, ACTIONS
};
// clang-format on

struct step {
    enum action action;
    unsigned kernel, buffer, number;
};

struct lane {
    uint64_t random, digest;
    cl_program program;
    cl_command_queue queue, other_queue;
    cl_mem buffers[BUFFERS];
    cl_kernel kernels[KERNELS];
    unsigned uses[KERNELS][2]; // the buffers that each kernel has been given
};

static unsigned below(struct lane *lane, unsigned limit) {
    lane->random = lane->random * 6364136223846793005 + 1442695040888963407;
    return (unsigned)(lane->random >> 33) % limit;
}

static void note(struct lane *lane, cl_int status) {
    lane->digest = digest(lane->digest, (cl_uint *)&status, 1);
}

static struct step random_step(struct lane *lane, unsigned rare_in_ten) {
    enum action action = below(lane, 10) < rare_in_ten ? COPY + below(lane, ACTIONS - COPY)
                         : below(lane, 2)              ? LAUNCH
                                                       : below(lane, COPY);
    unsigned kernel = below(lane, KERNELS), buffer = below(lane, BUFFERS);
    return (struct step){action, kernel, buffer, below(lane, 6)};
}

static void set_buffer(struct lane *lane, unsigned kernel, unsigned index, unsigned buffer) {
    lane->uses[kernel][index] = buffer;
    note(lane,
         clSetKernelArg(lane->kernels[kernel], index, sizeof(cl_mem), &lane->buffers[buffer]));
}

static void make_kernel(struct lane *lane, unsigned kernel, cl_uint number) {
    lane->kernels[kernel] = clCreateKernel(lane->program, "blend", NULL);
    set_buffer(lane, kernel, 0, kernel);
    set_buffer(lane, kernel, 1, kernel + 1);
    note(lane, clSetKernelArg(lane->kernels[kernel], 2, sizeof number, &number));
}

static void launch(struct lane *lane, cl_command_queue queue, struct step step, cl_event *after,
                   cl_event *event) {
    size_t global = step.number % 3 ? 48 : 32, local = step.number == 4 ? 16 : 8, offset = 16;
    note(lane, clEnqueueNDRangeKernel(queue, lane->kernels[step.kernel], 1,
                                      step.number == 5 ? &offset : NULL, &global, &local,
                                      after != NULL, after, event));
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

// The new buffer often gets the old one's address, and then the kernels' arguments look unchanged.
static void remake_buffer(struct lane *lane, struct step step) {
    if (step.number % 2)
        note(lane, clFinish(lane->queue));
    note(lane, clReleaseMemObject(lane->buffers[step.buffer]));
    lane->buffers[step.buffer] = make_buffer(below(lane, 1000));
    for (unsigned kernel = 0; kernel < KERNELS; kernel++)
        for (unsigned index = 0; index < 2; index++)
            if (lane->uses[kernel][index] == step.buffer)
                set_buffer(lane, kernel, index, step.buffer);
}

static void take(struct lane *lane, struct step step) {
    cl_kernel kernel = lane->kernels[step.kernel];
    cl_mem buffer = lane->buffers[step.buffer];
    cl_event before, after;
    cl_uint values[ITEMS] = {0}, *mapped;
    pthread_t thread;
    switch (step.action) {
    case LAUNCH:
        return launch(lane, lane->queue, step, NULL, NULL);
    case SET_NUMBER:
        return note(lane, clSetKernelArg(kernel, 2, sizeof step.number, &step.number));
    case SET_BUFFER:
        return set_buffer(lane, step.kernel, step.number % 2, step.buffer);
    case FLUSH:
        return note(lane, clFlush(lane->queue));
    case RETAIN_AND_RELEASE:
        note(lane, clRetainKernel(kernel) | clRetainMemObject(buffer));
        return note(lane, clReleaseKernel(kernel) | clReleaseMemObject(buffer));
    case COPY:
        return note(lane, clEnqueueCopyBuffer(lane->queue, buffer, lane->buffers[step.kernel], 0, 0,
                                              SIZE, 0, NULL, NULL)); // fails if they are the same
    case WRITE:
        values[step.number] = below(lane, 1000);
        return note(lane,
                    clEnqueueWriteBuffer(lane->queue, buffer, true, 0, SIZE, values, 0, 0, 0));
    case READ:
        return read_buffer(lane, step.buffer);
    case MAP:
        mapped = clEnqueueMapBuffer(lane->queue, buffer, true, CL_MAP_READ | CL_MAP_WRITE, 0, SIZE,
                                    0, NULL, NULL, NULL);
        lane->digest = digest(lane->digest, mapped, ITEMS);
        mapped[0] = below(lane, 1000);
        return note(lane, clEnqueueUnmapMemObject(lane->queue, buffer, mapped, 0, NULL, NULL));
    case FINISH:
        return note(lane, clFinish(lane->queue));
    case LAUNCH_WITH_EVENT:
        launch(lane, lane->queue, step, NULL, &after);
        note(lane, clWaitForEvents(1, &after));
        return note(lane, clReleaseEvent(after));
    case ON_OTHER_QUEUE:
        note(lane, clEnqueueMarkerWithWaitList(lane->queue, 0, NULL, &before));
        note(lane, clFlush(lane->queue));
        launch(lane, lane->other_queue, step, &before, &after);
        note(lane, clFlush(lane->other_queue));
        note(lane, clEnqueueBarrierWithWaitList(lane->queue, 1, &after, NULL));
        return note(lane, clReleaseEvent(before) | clReleaseEvent(after));
    case ON_OTHER_THREAD:
        CHECK(pthread_create(&thread, NULL, read_all, lane));
        return note(lane, pthread_join(thread, NULL));
    case REMAKE_BUFFER:
        return remake_buffer(lane, step);
    case REMAKE_KERNEL:
        note(lane, clReleaseKernel(kernel));
        return make_kernel(lane, step.kernel, below(lane, 2));
    case REMAKE_QUEUE:
        note(lane, clFinish(lane->queue) ?: clReleaseCommandQueue(lane->queue));
        lane->queue = clCreateCommandQueue(context, device, 0, NULL);
        return;
    case BAD_LAUNCH:
        return note(lane, clEnqueueNDRangeKernel(lane->queue, kernel, step.number % 2 ? 1 : 4, NULL,
                                                 (size_t[4]){48}, (size_t[4]){7}, 0, NULL, NULL));
    case BAD_ARGUMENT:
        return note(lane, clSetKernelArg(kernel, 2 + step.number % 2, 64, values));
    case PAUSE: // long enough for held launches to be sent unasked
        usleep(below(lane, 16) ? 0 : 12000);
        return;
    case ACTIONS:
        abort();
    }
}

static void *run_lane(void *state) {
    struct lane *lane = state;
    lane->queue = clCreateCommandQueue(context, device, 0, NULL);
    lane->other_queue = clCreateCommandQueue(context, device, 0, NULL);
    for (unsigned i = 0; i < BUFFERS; i++)
        lane->buffers[i] = make_buffer(i * 100);
    for (unsigned i = 0; i < KERNELS; i++)
        make_kernel(lane, i, i);

    struct step script[LONGEST_SCRIPT];
    unsigned length = 4 + below(lane, LONGEST_SCRIPT - 4);
    for (unsigned i = 0; i < length; i++)
        script[i] = random_step(lane, 1);
    for (int frame = 0; frame < FRAMES; frame++) {
        take(lane, (struct step){.action = WRITE, .buffer = BUFFERS - 1});
        unsigned surprise = below(lane, 4 * length);
        for (unsigned i = 0; i < length; i++) {
            if (i == surprise)
                take(lane, random_step(lane, 7));
            take(lane, script[i]);
        }
        read_all(lane);
        if (!below(lane, 12)) {
            struct step step = random_step(lane, 2);
            script[below(lane, length)] = step;
        }
    }
    for (unsigned i = 0; i < KERNELS; i++)
        note(lane, clReleaseKernel(lane->kernels[i]));
    for (unsigned i = 0; i < BUFFERS; i++)
        note(lane, clReleaseMemObject(lane->buffers[i]));
    note(lane, clReleaseCommandQueue(lane->queue) | clReleaseCommandQueue(lane->other_queue));
    return NULL;
}

int main(int count, char **seeds) {
    open_device();
    cl_program program = build();
    for (int i = 1; i < count; i++) {
        uint64_t seed = strtoull(seeds[i], NULL, 10);
        struct lane lanes[] = {{.random = 2 * seed, .program = program},
                               {.random = 2 * seed + 1, .program = program}};
        pthread_t second;
        CHECK(pthread_create(&second, NULL, run_lane, &lanes[1]));
        run_lane(&lanes[0]);
        pthread_join(second, NULL);
        printf("%s: %lx %lx\n", seeds[i], lanes[0].digest, lanes[1].digest);
    }
}
