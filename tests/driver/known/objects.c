// Buffers, programs, kernels and their arguments.
#include "known.h"

static bool *is_buffer(cl_mem memory) {
    return record_for(memory, 'b', sizeof(bool));
}

static cl_mem *arguments_of(cl_kernel kernel) {
    return record_for(kernel, 'k', sizeof(cl_mem[MOST_ARGUMENTS]));
}

const cl_mem *buffers_given_to(cl_kernel kernel) {
    return arguments_of(kernel);
}

static bool follows_arguments(void) {
    return is(knobs.fault, "stale-replay");
}

static cl_mem make_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                          cl_int *status) {
    charge('O', knobs.allocate_us);
    send_ioctls(KGSL_GPUOBJ_ALLOC, knobs.allocate_ioctls);
    cl_mem buffer = pocl.clCreateBuffer(context, flags, size, host, status);
    if (buffer && follows_arguments())
        *is_buffer(buffer) = true;
    return buffer;
}

static cl_int release_memory(cl_mem memory) {
    struct queue *queue = device_latest_queue;
    if (knobs.release_waits && queue)
        SPEND('D', wait_for_queue(queue));
    charge('O', knobs.allocate_us);
    return pocl.clReleaseMemObject(memory);
}

static cl_kernel make_kernel(cl_program program, const char *name, cl_int *status) {
    charge('O', knobs.create_kernel_us);
    cl_kernel kernel = pocl.clCreateKernel(program, name, status);
    if (kernel && follows_arguments())
        memset(arguments_of(kernel), 0, sizeof(cl_mem[MOST_ARGUMENTS]));
    return kernel;
}

// The size of each argument that was given without a value, and otherwise 0.
static size_t *local_sizes_of(cl_kernel kernel) {
    return record_for(kernel, 'z', sizeof(size_t[MOST_ARGUMENTS]));
}

// PoCL 3.1's clone takes local memory for a value of that size, and reads past its end.
cl_kernel copy_kernel(cl_kernel original, cl_int *status) {
    cl_kernel kernel = pocl.clCloneKernel(original, status);
    for (cl_uint i = 0; kernel && i < MOST_ARGUMENTS; i++)
        if ((local_sizes_of(kernel)[i] = local_sizes_of(original)[i]))
            pocl.clSetKernelArg(kernel, i, local_sizes_of(kernel)[i], NULL);
    return kernel;
}

static cl_kernel clone_kernel(cl_kernel original, cl_int *status) {
    cl_kernel kernel = copy_kernel(original, status);
    if (kernel && follows_arguments())
        memcpy(arguments_of(kernel), arguments_of(original), sizeof(cl_mem[MOST_ARGUMENTS]));
    return kernel;
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    charge('A', knobs.arg_us);
    if (index < MOST_ARGUMENTS)
        local_sizes_of(kernel)[index] = value ? 0 : size;
    if (follows_arguments() && index < MOST_ARGUMENTS) {
        cl_mem memory = NULL;
        if (value && size == sizeof memory)
            memcpy(&memory, value, size);
        arguments_of(kernel)[index] = *is_buffer(memory) ? memory : NULL;
    }
    return pocl.clSetKernelArg(kernel, index, size, value);
}

static void subtract_at(char *source, const char *addition) {
    while ((source = strstr(source, addition)))
        *strchr(source, '+') = '-';
}

static cl_program make_wrong_program(cl_context context, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *status) {
    char *wrong[count];
    for (cl_uint i = 0; i < count; i++) {
        wrong[i] = strndup(texts[i], lengths && lengths[i] ? lengths[i] : strlen(texts[i]));
        subtract_at(wrong[i], "sum +=");
        subtract_at(wrong[i], "] +=");
    }
    cl_program program =
        pocl.clCreateProgramWithSource(context, count, (const char **)wrong, NULL, status);
    for (cl_uint i = 0; i < count; i++)
        free(wrong[i]);
    return program;
}

static cl_int fail_to_build(cl_program program, cl_uint count, const cl_device_id *devices,
                            const char *options, void (*notify)(cl_program, void *), void *data) {
    options = "-Dturns=planted_fault[turns]";
    return pocl.clBuildProgram(program, count, devices, options, notify, data);
}

static cl_int build_slowly(cl_program program, cl_uint count, const cl_device_id *devices,
                           const char *options, void (*notify)(cl_program, void *), void *data) {
    size_t source_size = 0;
    pocl.clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &source_size);
    charge('O', source_size > 1 ? knobs.build_us : 0);
    return pocl.clBuildProgram(program, count, devices, options, notify, data);
}

void take_objects(cl_icd_dispatch *table) {
    table->clCloneKernel = clone_kernel;
    table->clCreateBuffer = make_buffer;
    table->clCreateKernel = make_kernel;
    table->clReleaseMemObject = release_memory;
    table->clSetKernelArg = set_argument;
    if (knobs.build_us)
        table->clBuildProgram = build_slowly;
    if (is(knobs.fault, "arithmetic"))
        table->clCreateProgramWithSource = make_wrong_program;
    if (is(knobs.fault, "build"))
        table->clBuildProgram = fail_to_build;
}
