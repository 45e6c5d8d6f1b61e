#include "trial.h"

#include "../../replayer.h"

// The buffers are small, because one driver has been seen to keep a copy of a small buffer in a
// recording. The step depends on the order of the launches, and on each one's own argument.
enum { ITEMS = 16, LAUNCHES = 3, FRAMES = 3, REPLAYS_A_FRAME = 2 };
static const char *source =
    "kernel void clprobe_trial(global uint *sum, constant uint *input, uint step) {"
    "    size_t i = get_global_id(0);"
    "    sum[i] = sum[i] * 3 + input[i] + step;"
    "}";

struct trial {
    struct replayer replayer;
    cl_program program;
    cl_mem sum, input;
    struct range launches[LAUNCHES];
    void *recording;
};

static cl_int record(struct trial *trial, cl_context context, cl_device_id device) {
    static const size_t items = ITEMS;
    const union opencl *cl = &trial->replayer.cl;
    cl_uint zeros[ITEMS] = {0};
    cl_ulong copied = CL_MEM_COPY_HOST_PTR;
    cl_int status = CL_SUCCESS;
    if (!(trial->program = cl->clCreateProgramWithSource(context, 1, &source, NULL, &status)) ||
        !(trial->sum = cl->clCreateBuffer(context, copied, sizeof zeros, zeros, &status)) ||
        !(trial->input =
              cl->clCreateBuffer(context, copied | CL_MEM_READ_ONLY, sizeof zeros, zeros, &status)))
        return status ?: CL_INVALID_OPERATION;

    status = cl->clBuildProgram(trial->program, 1, &device, "", NULL, NULL);
    for (cl_uint step = 0; !status && step < LAUNCHES; step++) {
        cl_kernel kernel = cl->clCreateKernel(trial->program, "clprobe_trial", &status);
        trial->launches[step] = (struct range){kernel, 1, NULL, &items, NULL};
        status = status
                     ?: cl->clSetKernelArg(kernel, 0, sizeof trial->sum, &trial->sum)
                     ?: cl->clSetKernelArg(kernel, 1, sizeof trial->input, &trial->input)
                     ?: cl->clSetKernelArg(kernel, 2, sizeof step, &step);
    }
    return status
               ?: replayer_record(&trial->replayer, trial->launches, LAUNCHES, &trial->recording);
}

static bool replays_rightly(const struct trial *trial) {
    const union opencl *cl = &trial->replayer.cl;
    cl_command_queue queue = trial->replayer.queue;
    cl_uint input[ITEMS], expected[ITEMS] = {0}, sum[ITEMS];
    for (cl_uint frame = 1; frame <= FRAMES; frame++) {
        for (cl_uint i = 0; i < ITEMS; i++)
            input[i] = frame * 1000 + i;
        if (cl->clEnqueueWriteBuffer(queue, trial->input, true, 0, sizeof input, input, 0, 0, 0))
            return false;
        for (int replay = 0; replay < REPLAYS_A_FRAME; replay++) {
            // A driver may refuse a recording that is still running. Such launches go out live.
            if (replayer_enqueue(&trial->replayer, trial->recording)) {
                if (replay == 0)
                    return false;
                break;
            }
            for (cl_uint step = 0; step < LAUNCHES; step++)
                for (cl_uint i = 0; i < ITEMS; i++)
                    expected[i] = expected[i] * 3 + input[i] + step;
        }
        if (cl->clEnqueueReadBuffer(queue, trial->sum, true, 0, sizeof sum, sum, 0, 0, 0) ||
            memcmp(sum, expected, sizeof sum))
            return false;
    }
    return true;
}

static void clean_up(struct trial *trial) {
    const union opencl *cl = &trial->replayer.cl;
    cl->clFinish(trial->replayer.queue);
    if (trial->recording)
        replayer_release(&trial->replayer, trial->recording);
    for (int i = 0; i < LAUNCHES && trial->launches[i].kernel; i++)
        cl->clReleaseKernel(trial->launches[i].kernel);
    if (trial->input)
        cl->clReleaseMemObject(trial->input);
    if (trial->sum)
        cl->clReleaseMemObject(trial->sum);
    if (trial->program)
        cl->clReleaseProgram(trial->program);
    replayer_close(&trial->replayer);
    cl->clReleaseCommandQueue(trial->replayer.queue);
}

static bool has_what_it_takes(const union opencl *cl) {
    return cl->clGetCommandQueueInfo && cl->clGetDeviceInfo && cl->clCreateCommandQueue &&
           cl->clReleaseCommandQueue && cl->clCreateProgramWithSource && cl->clBuildProgram &&
           cl->clReleaseProgram && cl->clCreateKernel && cl->clGetKernelInfo &&
           cl->clSetKernelArg && cl->clReleaseKernel && cl->clCreateBuffer &&
           cl->clReleaseMemObject && cl->clEnqueueWriteBuffer && cl->clEnqueueReadBuffer &&
           cl->clEnqueueNDRangeKernel && cl->clFlush && cl->clFinish;
}

// It runs on a queue of its own, so that it never waits for the program's work.
static enum count try_device(const struct queue *queue) {
    const union opencl *cl = queue_functions(queue);
    cl_context context = NULL;
    cl_command_queue own = NULL;
    if (has_what_it_takes(cl) && !cl->clGetCommandQueueInfo(queue_handle(queue), CL_QUEUE_CONTEXT,
                                                            sizeof context, &context, NULL))
        own = cl->clCreateCommandQueue(context, queue->facts.device, 0, NULL);
    if (!own)
        return COUNT_REPLAY_NO_EXTENSION;

    struct trial trial = {0};
    enum count verdict = COUNT_REPLAY_APPLIED;
    if (replayer_open(&trial.replayer, cl, own, NULL))
        verdict = COUNT_REPLAY_NO_EXTENSION;
    else if (record(&trial, context, queue->facts.device))
        verdict = COUNT_REPLAY_REFUSED;
    else if (!replays_rightly(&trial))
        verdict = COUNT_REPLAY_FAILED_TEST;
    clean_up(&trial);
    return verdict;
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
enum count trial_verdict(const struct queue *queue) {
    static struct {
        _Atomic(cl_device_id) device;
        enum count verdict;
    } tried[16];
    static atomic_uint used;
    for (size_t i = 0; i < COUNT(tried); i++)
        if (tried[i].device && tried[i].device == queue->facts.device)
            return tried[i].verdict;

    enum count verdict = try_device(queue);
    explain(verdict);
    unsigned slot = used++;
    if (slot < COUNT(tried)) {
        tried[slot].verdict = verdict;
        tried[slot].device = queue->facts.device;
    }
    return verdict;
}
