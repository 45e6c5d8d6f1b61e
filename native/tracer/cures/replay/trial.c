#include "trial.h"

#include "../../../replayer.h"
#include "../../recorder/process.h"
#include "../../shipped/shipped.h"

// The memory is small, because one driver has been seen to keep a copy of a small buffer in a
// recording. The sum depends on the order of the launches, and on all of each one's arguments.
enum { ITEMS = 64, GROUP = 8, LAUNCHES = 3, FRAMES = 3, REPLAYS_A_FRAME = 2, ALIGNMENT = 4096 };
enum { LONGEST_RECORDING = 512 };
static const char *source =
    "#define I (get_global_id(0) - 64)\n"
    "#define ADD(value) sum[I] = sum[I] * 3 + (value).x + step\n"
    "kernel void clprobe_buffer(global uint *sum, constant uint4 *in, uint step) { ADD(in[I]); }\n"
    "kernel void clprobe_local(global uint *sum, global uint4 *in, uint step, local uint4 *own) {\n"
    "    own[get_local_id(0)] = in[I];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    ADD(own[get_local_id(0)]);\n"
    "}\n"
    "#if defined(__IMAGE_SUPPORT__) && __OPENCL_C_VERSION__ >= 120\n"
    "kernel void clprobe_image(global uint *sum, read_only image2d_t in, uint step,\n"
    "                          write_only image2d_t copy) {\n"
    "    ADD(read_imageui(in, (int2)(I, 0)));\n"
    "    write_imageui(copy, (int2)(I, 0), (uint4)(sum[I]));\n"
    "}\n"
    "kernel void clprobe_row(global uint *sum, read_only image1d_buffer_t in, uint step) {\n"
    "    ADD(read_imageui(in, (int)I));\n"
    "}\n"
    "#endif\n";

typedef cl_uint pixels[ITEMS][4];
static const size_t items = ITEMS, group = GROUP, corner[3] = {0}, region[3] = {ITEMS, 1, 1};

// What all tests on a device share. The queue is its own, so it never waits for the program's work.
struct bench {
    struct replayer replayer;
    cl_device_id device;
    cl_program program;
};

struct test {
    enum kind kind; // of the input; KIND_LOCAL is a buffer that is read through local memory
    uint32_t length;
    bool has_updates, has_events;

    const struct replayer *replayer;
    cl_mem sum, store, input, copy; // the input is `store`, or a view of it
    struct range *launches;
    void *recording;
};

static cl_mem make_image(const struct replayer *replayer, cl_uint type, cl_mem buffer) {
    struct image_format format = {CL_RGBA, CL_UNSIGNED_INT32};
    struct image_shape shape = {type, .width = ITEMS, .height = 1, .buffer = buffer};
    return replayer->cl.clCreateImage(replayer->context, CL_MEM_READ_WRITE, (const void *)&format,
                                      (const void *)&shape, NULL, NULL);
}

static bool make_memory(struct test *test) {
    static cl_uint zeros[ITEMS];
    const struct replayer *replayer = test->replayer;
    const union opencl *cl = &replayer->cl;
    size_t part[] = {test->kind == KIND_SUB_BUFFER ? ALIGNMENT : 0, sizeof(pixels)};
    test->sum =
        cl->clCreateBuffer(replayer->context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    test->store = test->kind == KIND_IMAGE
                      ? make_image(replayer, CL_MEM_OBJECT_IMAGE2D, NULL)
                      : cl->clCreateBuffer(replayer->context, 0, part[0] + part[1], NULL, NULL);
    if (!test->sum || !test->store)
        return false;
    if (test->kind == KIND_SUB_BUFFER)
        test->input =
            cl->clCreateSubBuffer(test->store, 0, CL_BUFFER_CREATE_TYPE_REGION, part, NULL);
    else if (test->kind == KIND_IMAGE_OF_BUFFER)
        test->input = make_image(replayer, CL_MEM_OBJECT_IMAGE2D, test->store);
    else if (test->kind == KIND_ROW_OF_BUFFER)
        test->input = make_image(replayer, CL_MEM_OBJECT_IMAGE1D_BUFFER, test->store);
    else
        test->input = test->store;
    if (test->kind != KIND_IMAGE && test->kind != KIND_IMAGE_OF_BUFFER)
        return test->input;
    return (test->copy = make_image(replayer, CL_MEM_OBJECT_IMAGE2D, NULL)) && test->input;
}

static bool record(struct test *test, cl_program program) {
    const union opencl *cl = &test->replayer->cl;
    if (!make_memory(test) || !(test->launches = calloc(test->length, sizeof *test->launches)))
        return false;
    const char *name = test->copy                         ? "clprobe_image"
                       : test->kind == KIND_ROW_OF_BUFFER ? "clprobe_row"
                       : test->kind == KIND_LOCAL         ? "clprobe_local"
                                                          : "clprobe_buffer";
    for (cl_uint step = 0; step < test->length; step++) {
        cl_kernel kernel = cl->clCreateKernel(program, name, NULL);
        test->launches[step] = (struct range){kernel, 1, &items, &items, &group};
        if (!kernel || cl->clSetKernelArg(kernel, 0, sizeof test->sum, &test->sum) ||
            cl->clSetKernelArg(kernel, 1, sizeof test->input, &test->input) ||
            cl->clSetKernelArg(kernel, 2, sizeof step, &step) ||
            (test->copy && cl->clSetKernelArg(kernel, 3, sizeof test->copy, &test->copy)) ||
            (test->kind == KIND_LOCAL &&
             cl->clSetKernelArg(kernel, 3, GROUP * sizeof(cl_uint[4]), NULL)))
            return false;
    }
    return !replayer_record(test->replayer, test->launches, test->length, &test->recording);
}

static bool upload(const struct test *test, const void *input) {
    const union opencl *cl = &test->replayer->cl;
    cl_command_queue queue = test->replayer->queue;
    size_t offset = test->kind == KIND_SUB_BUFFER ? ALIGNMENT : 0;
    if (test->kind == KIND_IMAGE)
        return !cl->clEnqueueWriteImage(queue, test->store, true, corner, region, 0, 0, input, 0,
                                        NULL, NULL);
    return !cl->clEnqueueWriteBuffer(queue, test->store, true, offset, sizeof(pixels), input, 0,
                                     NULL, NULL);
}

static bool has_result(const struct test *test, const cl_uint *expected) {
    const union opencl *cl = &test->replayer->cl;
    cl_command_queue queue = test->replayer->queue;
    cl_uint sum[ITEMS];
    pixels copy;
    if (cl->clEnqueueReadBuffer(queue, test->sum, true, 0, sizeof sum, sum, 0, NULL, NULL) ||
        (test->copy && cl->clEnqueueReadImage(queue, test->copy, true, corner, region, 0, 0, copy,
                                              0, NULL, NULL)))
        return false;
    for (size_t i = 0; i < ITEMS; i++)
        if (sum[i] != expected[i] || (test->copy && copy[i][0] != expected[i]))
            return false;
    return true;
}

// No callback is set here: on some drivers the first one starts a thread that spins ever after.
static bool completes(const union opencl *cl, cl_event event) {
    cl_int status = CL_INVALID_EVENT;
    if (event && cl->clWaitForEvents(1, &event) == CL_SUCCESS)
        cl->clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return status == CL_COMPLETE;
}

// The first launch's step is changed to this, where there are updates.
static bool replay(const struct test *test, cl_uint first_step) {
    const union opencl *cl = &test->replayer->cl;
    struct update update = {0, 2, sizeof first_step, &first_step};
    cl_event event = NULL;
    if (replayer_replay(test->replayer, test->recording, test->has_updates, &update,
                        test->has_events ? &event : NULL))
        return false;
    bool passed = !test->has_events || completes(cl, event);
    if (event)
        cl->clReleaseEvent(event);
    return passed;
}

static bool replays_rightly(const struct test *test) {
    cl_uint expected[ITEMS] = {0};
    pixels input = {{0}};
    for (cl_uint frame = 1; frame <= (test->length > LAUNCHES ? 1 : FRAMES); frame++) {
        for (cl_uint i = 0; i < ITEMS; i++)
            input[i][0] = frame * 1000 + i;
        if (!upload(test, input))
            return false;
        for (cl_uint turn = 0; turn < REPLAYS_A_FRAME; turn++) {
            cl_uint first_step = test->has_updates ? 10 * frame + turn : 0;
            if (!replay(test, first_step)) {
                // A driver may refuse a recording that is still running. Such launches go out live.
                if (turn == 0 || test->has_events)
                    return false;
                break;
            }
            for (cl_uint step = 0; step < test->length; step++)
                for (cl_uint i = 0; i < ITEMS; i++)
                    expected[i] = expected[i] * 3 + input[i][0] + (step ?: first_step);
        }
        if (!has_result(test, expected))
            return false;
    }
    return true;
}

static void clean_up(struct test *test) {
    const union opencl *cl = &test->replayer->cl;
    cl->clFinish(test->replayer->queue);
    if (test->recording)
        replayer_releaser_of(test->replayer)(test->recording);
    for (uint32_t i = 0; test->launches && i < test->length && test->launches[i].kernel; i++)
        cl->clReleaseKernel(test->launches[i].kernel);
    free(test->launches);
    cl_mem all[] = {test->input == test->store ? NULL : test->input, test->store, test->sum,
                    test->copy};
    for (size_t i = 0; i < COUNT(all); i++)
        if (all[i])
            cl->clReleaseMemObject(all[i]);
}

static enum count run_test(const struct bench *bench, struct test test) {
    test.replayer = &bench->replayer;
    test.length = test.length ?: MIN(LAUNCHES, bench->replayer.most_launches ?: LAUNCHES);
    enum count verdict = !record(&test, bench->program) ? COUNT_REPLAY_REFUSED
                         : !replays_rightly(&test)      ? COUNT_REPLAY_FAILED_TEST
                                                        : COUNT_REPLAY_APPLIED;
    clean_up(&test);
    return verdict;
}

static bool passes(const struct bench *bench, struct test test) {
    return run_test(bench, test) == COUNT_REPLAY_APPLIED;
}

// The CPU that the caller spends on one launch, live or replayed: the least of a few.
static int64_t cost_of(const struct test *test, bool is_replayed) {
    const struct replayer *replayer = test->replayer;
    int64_t least = SECOND;
    for (int i = 0; i < 3; i++) {
        int64_t start = clock_cpu();
        if (is_replayed)
            replayer_enqueue(replayer, test->recording);
        else
            replayer->cl.clEnqueueNDRangeKernel(replayer->queue, test->launches->kernel, 1, &items,
                                                &items, &group, 0, NULL, NULL);
        int64_t cost = clock_cpu() - start;
        least = MIN(least, cost);
        replayer->cl.clFinish(replayer->queue);
    }
    return least;
}

// A launch also costs the driver's threads something, so it is never taken for very cheap.
static uint32_t shortest_that_pays(const struct bench *bench) {
    struct test test = {KIND_BUFFER, 1, .replayer = &bench->replayer};
    uint32_t shortest = 2;
    if (record(&test, bench->program)) {
        int64_t launch = cost_of(&test, false), replay = cost_of(&test, true);
        while (shortest * MAX(launch, 20 * MICROSECOND) <= replay)
            shortest++;
    }
    clean_up(&test);
    return shortest;
}

// A driver may refuse a long recording, which does no harm. Or it may lose its later launches.
// Under `trace` that is left to check.c, whose verdict on the program's own data is reported.
static enum count try_lengths(const struct bench *bench, uint32_t *longest) {
    *longest = MIN(bench->replayer.most_launches ?: LONGEST_RECORDING, LONGEST_RECORDING);
    for (; !process_will_record() && *longest > LAUNCHES; *longest /= 2) {
        enum count verdict = run_test(bench, (struct test){KIND_BUFFER, .length = *longest});
        if (verdict != COUNT_REPLAY_REFUSED)
            return verdict;
    }
    return COUNT_REPLAY_APPLIED;
}

static bool has_user_events(const struct replayer *replayer) {
    const union opencl *cl = &replayer->cl;
    if (!cl->clCreateUserEvent || !cl->clSetUserEventStatus || !cl->clSetEventCallback ||
        !cl->clGetEventInfo || !cl->clWaitForEvents || !cl->clRetainEvent || !cl->clReleaseEvent)
        return false;
    cl_event event = cl->clCreateUserEvent(replayer->context, NULL);
    bool passed = event && !cl->clSetUserEventStatus(event, CL_COMPLETE) && completes(cl, event);
    if (event)
        cl->clReleaseEvent(event);
    return passed;
}

static bool device_has(const struct bench *bench, cl_uint query) {
    cl_uint value = 0;
    bench->replayer.cl.clGetDeviceInfo(bench->device, query, sizeof value, &value, NULL);
    return value;
}

static uint32_t kinds_that_pass(const struct bench *bench) {
    const union opencl *cl = &bench->replayer.cl;
    bool has_images = cl->clCreateImage && cl->clEnqueueWriteImage && cl->clEnqueueReadImage &&
                      device_has(bench, CL_DEVICE_IMAGE_SUPPORT);
    const bool can_try[] = {
        [KIND_LOCAL] = true,
        [KIND_SUB_BUFFER] = cl->clCreateSubBuffer,
        [KIND_IMAGE] = has_images,
        [KIND_IMAGE_OF_BUFFER] = has_images && device_has(bench, CL_DEVICE_IMAGE_PITCH_ALIGNMENT),
        [KIND_ROW_OF_BUFFER] = has_images,
    };
    uint32_t kinds = 1 << KIND_VALUE | 1 << KIND_BUFFER;
    for (enum kind kind = 0; kind < COUNT(can_try); kind++)
        if (can_try[kind] && passes(bench, (struct test){.kind = kind}))
            kinds |= 1 << kind;
    return kinds;
}

static bool has_what_it_takes(const union opencl *cl) {
    return cl->clGetCommandQueueInfo && cl->clGetDeviceInfo && cl->clCreateCommandQueue &&
           cl->clReleaseCommandQueue && cl->clCreateProgramWithSource && cl->clBuildProgram &&
           cl->clReleaseProgram && cl->clCreateKernel && cl->clGetKernelInfo &&
           cl->clSetKernelArg && cl->clReleaseKernel && cl->clCreateBuffer &&
           cl->clReleaseMemObject && cl->clEnqueueWriteBuffer && cl->clEnqueueReadBuffer &&
           cl->clEnqueueNDRangeKernel && cl->clFlush && cl->clFinish;
}

static enum count open_bench(struct bench *bench, const struct queue *queue) {
    const union opencl *cl = DRIVER(queue_functions(queue));
    cl_context context = NULL;
    cl_command_queue own = NULL;
    *bench = (struct bench){.device = queue->facts.device};
    if (has_what_it_takes(cl) && replayer_is_offered(cl, bench->device) &&
        !cl->clGetCommandQueueInfo(queue_handle(queue), CL_QUEUE_CONTEXT, sizeof context, &context,
                                   NULL))
        own = cl->clCreateCommandQueue(context, bench->device, 0, NULL);
    if (!own || replayer_open(&bench->replayer, cl, own, NULL))
        return COUNT_REPLAY_NO_EXTENSION;
    bench->program = cl->clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    if (!bench->program || cl->clBuildProgram(bench->program, 1, &bench->device, "", NULL, NULL))
        return COUNT_REPLAY_REFUSED;
    return COUNT_REPLAY_APPLIED;
}

static void close_bench(struct bench *bench) {
    const union opencl *cl = &bench->replayer.cl;
    if (bench->program)
        cl->clReleaseProgram(bench->program);
    replayer_close(&bench->replayer);
    if (bench->replayer.queue)
        cl->clReleaseCommandQueue(bench->replayer.queue);
}

static struct abilities try_device(const struct queue *queue) {
    struct bench bench;
    struct abilities abilities = {.verdict = open_bench(&bench, queue)};
    if (abilities.verdict == COUNT_REPLAY_APPLIED)
        abilities.verdict = run_test(&bench, (struct test){.kind = KIND_BUFFER});
    if (abilities.verdict == COUNT_REPLAY_APPLIED)
        abilities.verdict = try_lengths(&bench, &abilities.longest);
    if (abilities.verdict == COUNT_REPLAY_APPLIED) {
        abilities.kinds = kinds_that_pass(&bench);
        abilities.events = has_user_events(&bench.replayer) &&
                           passes(&bench, (struct test){KIND_BUFFER, .has_events = true});
        abilities.updates = bench.replayer.recordable &&
                            passes(&bench, (struct test){KIND_BUFFER, .has_updates = true});
        abilities.shortest = shortest_that_pays(&bench);
    }
    close_bench(&bench);
    return abilities;
}

bool trial_of_length(const struct queue *queue, uint32_t length) {
    struct bench bench;
    bool is_open = open_bench(&bench, queue) == COUNT_REPLAY_APPLIED;
    bool failed = is_open && run_test(&bench, (struct test){KIND_BUFFER, .length = length}) ==
                                 COUNT_REPLAY_FAILED_TEST;
    close_bench(&bench);
    return !failed;
}

static void explain(enum count verdict) {
    if (verdict == COUNT_REPLAY_NO_EXTENSION)
        system_warn("replay stays off: this driver cannot record launches.");
    if (verdict == COUNT_REPLAY_REFUSED)
        system_warn("replay stays off: this driver refused a test recording.");
    if (verdict == COUNT_REPLAY_FAILED_TEST)
        system_warn("replay stays off: a test recording gave wrong results on this driver.");
}

// Two threads that come at once may both try the device, which does no harm.
struct abilities trial_of(const struct queue *queue) {
    static struct {
        _Atomic(cl_device_id) device;
        struct abilities abilities;
    } tried[16];
    static atomic_uint used;
    for (size_t i = 0; i < COUNT(tried); i++)
        if (tried[i].device && tried[i].device == queue->facts.device)
            return tried[i].abilities;

    struct abilities abilities = try_device(queue);
    if (!shipped_is_in_charge) // which says it in its own way
        explain(abilities.verdict);
    if (abilities.verdict == COUNT_REPLAY_REFUSED)
        abilities.verdict = COUNT_REPLAY_NO_EXTENSION;
    unsigned slot = used++;
    if (slot < COUNT(tried)) {
        tried[slot].abilities = abilities;
        tried[slot].device = queue->facts.device;
    }
    return abilities;
}
