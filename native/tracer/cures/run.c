#include "run.h"

#include "../objects/memory.h"

// The kernel's arguments follow.
struct launch {
    _Alignas(8) cl_kernel kernel;
    const struct kernel_name *name;
    uint32_t generation, argument_bytes;
    uint16_t dimensions;
    bool has_offset, has_local;
    size_t offset[3], global[3], local[3];
};

bool run_append(struct run *run, const struct kernel *kernel, const struct range *range) {
    struct launch *launch = bytes_extend(&run->bytes, sizeof *launch + kernel->arguments.size);
    if (!launch)
        return false;
    memset(launch, 0, sizeof *launch); // the padding is compared too
    launch->kernel = range->kernel;
    launch->name = kernel->name;
    launch->generation = *memory_generation(range->kernel);
    launch->argument_bytes = (uint32_t)kernel->arguments.size;
    launch->dimensions = (uint16_t)range->dimensions;
    launch->has_offset = range->offset;
    launch->has_local = range->local;
    for (cl_uint i = 0; i < range->dimensions; i++) {
        launch->offset[i] = range->offset ? range->offset[i] : 0;
        launch->global[i] = range->global[i];
        launch->local[i] = range->local ? range->local[i] : 0;
    }
    if (launch->argument_bytes)
        memcpy(launch + 1, kernel->arguments.at, launch->argument_bytes);
    run->launches++;
    return true;
}

uint64_t run_hash(const struct run *run) {
    uint64_t hash = 1, word;
    for (size_t at = 0; at < run->bytes.size; at += sizeof word) {
        __builtin_memcpy(&word, run->bytes.at + at, sizeof word);
        hash = hash_mix(hash, word);
    }
    return hash;
}

// A number that happens to equal the handle counts too, which errs on the safe side.
bool run_mentions(const struct run *run, const void *handle) {
    const void *word;
    for (size_t at = 0; at < run->bytes.size; at += sizeof word) {
        __builtin_memcpy(&word, run->bytes.at + at, sizeof word);
        if (word == handle)
            return true;
    }
    return false;
}

static cl_int set_arguments(const union opencl *cl, cl_kernel copy, const struct launch *launch) {
    const uint8_t *at = (const uint8_t *)(launch + 1), *end = at + launch->argument_bytes;
    cl_uint index = 0, wanted = 0;
    cl_int status = cl->clGetKernelInfo(copy, CL_KERNEL_NUM_ARGS, sizeof wanted, &wanted, NULL);
    for (; !status && at < end; at += argument_length((const struct argument *)at)) {
        const struct argument *argument = (const struct argument *)at;
        const void *value = argument->kind == ARGUMENT_VALUE ? argument + 1 : NULL;
        status = cl->clSetKernelArg(copy, index++, argument->size, value);
    }
    return status ?: index == wanted ? CL_SUCCESS : CL_INVALID_KERNEL_ARGS;
}

// Not clCloneKernel, which OpenCL 2.0 lacks, and which would copy the latest arguments.
static cl_int copy_launch(const union opencl *cl, const struct launch *launch,
                          struct range *range) {
    cl_program program = NULL;
    cl_int status =
        cl->clGetKernelInfo(launch->kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    if (status)
        return status;
    *range = (struct range){cl->clCreateKernel(program, launch->name->text, &status),
                            launch->dimensions, launch->has_offset ? launch->offset : NULL,
                            launch->global, launch->has_local ? launch->local : NULL};
    return status ?: set_arguments(cl, range->kernel, launch);
}

bool run_save(struct saved_run *saved, const struct run *run, const struct replayer *replayer) {
    *saved = (struct saved_run){.run.launches = run->launches,
                                .ranges = calloc(run->launches, sizeof *saved->ranges)};
    uint8_t *at = bytes_extend(&saved->run.bytes, run->bytes.size);
    cl_int status = at && saved->ranges ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    if (!status)
        memcpy(at, run->bytes.at, run->bytes.size);
    for (uint32_t i = 0; !status && i < run->launches; i++) {
        const struct launch *launch = (const struct launch *)at;
        status = copy_launch(&replayer->cl, launch, &saved->ranges[i]);
        at += sizeof *launch + launch->argument_bytes;
    }
    status = status ?: replayer_record(replayer, saved->ranges, run->launches, &saved->recording);
    if (status)
        run_discard(saved, replayer);
    return !status;
}

void run_discard(struct saved_run *saved, const struct replayer *replayer) {
    if (saved->recording)
        replayer_release(replayer, saved->recording);
    for (uint32_t i = 0; saved->ranges && i < saved->run.launches; i++)
        if (saved->ranges[i].kernel)
            replayer->cl.clReleaseKernel(saved->ranges[i].kernel);
    free(saved->ranges);
    free(saved->run.bytes.at);
    *saved = (struct saved_run){0};
}

cl_int run_send_live(const struct saved_run *saved, uint32_t count,
                     const struct replayer *replayer) {
    cl_int first_error = CL_SUCCESS;
    for (const struct range *each = saved->ranges; each < saved->ranges + count; each++) {
        cl_int status =
            replayer->cl.clEnqueueNDRangeKernel(replayer->queue, each->kernel, each->dimensions,
                                                each->offset, each->global, each->local, 0, 0, 0);
        first_error = first_error ?: status;
    }
    return first_error;
}
