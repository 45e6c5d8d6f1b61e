// Hooks that make, change and free kernels.
#include "../cures/args.h"
#include "../cures/replay/replay.h"
#include "work.h"

static void remove_kernel(struct kernel *kernel) {
    if (kernel_remove(kernel).ends_pins)
        replay_forget();
}

static struct kernel *add_kernel(const struct call *call, cl_kernel handle, cl_program program,
                                 const char *name) {
    if (!handle)
        return NULL;
    struct kernel *stale = table_find(&kernel_table, handle);
    if (stale)
        remove_kernel(stale);
    if (call_is_recorded(call))
        census_made(&call->library->cl, call->function, handle, call->begin);
    return kernel_add(&call->library->cl, handle, program, name);
}

cl_kernel hook_clCreateKernel(const struct library *library, cl_program program, const char *name,
                              cl_int *status) {
    BEGIN(clCreateKernel, program, name, status);
    cl_kernel made = library->cl.clCreateKernel(program, name, status);
    add_kernel(&call, made, program, name);
    call_end(&call);
    return made;
}

// Drivers differ in what a clone inherits, so each of its arguments is unknown until it is set.
cl_kernel hook_clCloneKernel(const struct library *library, cl_kernel handle, cl_int *status) {
    BEGIN(clCloneKernel, handle, status);
    cl_kernel made = library->cl.clCloneKernel(handle, status);
    struct kernel *clone = add_kernel(&call, made, NULL, NULL);
    const struct kernel *original = table_find(&kernel_table, handle);
    if (clone)
        clone->opaque = !original || original->opaque;
    for (cl_uint i = 0; clone && original && kernel_setting(original, i); i++)
        kernel_lose_argument(clone, i, KIND_UNSET);
    call_end(&call);
    return made;
}

cl_int hook_clCreateKernelsInProgram(const struct library *library, cl_program program,
                                     cl_uint room, cl_kernel *made, cl_uint *count) {
    BEGIN(clCreateKernelsInProgram, program, room, made, count);
    cl_uint own_count = 0;
    count = count ?: &own_count;
    cl_int status = library->cl.clCreateKernelsInProgram(program, room, made, count);
    for (cl_uint i = 0; !status && made && i < MIN(room, *count); i++)
        add_kernel(&call, made[i], program, NULL);
    call_end(&call);
    return status;
}

cl_int hook_clRetainKernel(const struct library *library, cl_kernel handle) {
    BEGIN(clRetainKernel, handle);
    cl_int status = library->cl.clRetainKernel(handle);
    struct kernel *kernel = status ? NULL : kernel_find(&library->cl, handle);
    if (kernel)
        kernel->object.references++;
    if (kernel && call_is_recorded(&call))
        census_retain(handle);
    call_end(&call);
    return status;
}

cl_int hook_clReleaseKernel(const struct library *library, cl_kernel handle) {
    BEGIN(clReleaseKernel, handle);
    struct kernel *kernel = table_find(&kernel_table, handle);
    if (kernel && --kernel->object.references == 0)
        remove_kernel(kernel);
    if (call_is_recorded(&call))
        census_release(handle);
    cl_int status = library->cl.clReleaseKernel(handle);
    call_end(&call);
    return status;
}

cl_int hook_clSetKernelArg(const struct library *library, cl_kernel handle, cl_uint index,
                           size_t size, const void *value) {
    BEGIN(clSetKernelArg, handle, index, size, value);
    struct kernel *kernel = kernel_find(&library->cl, handle);
    bool unchanged = kernel && kernel_has_argument(kernel, index, size, value);
    if (unchanged && call_is_recorded(&call))
        count_add(COUNT_UNCHANGED_ARGUMENTS, 1);
    cl_int status = CL_SUCCESS;
    if (!args_drops(call.strategy, unchanged))
        status = library->cl.clSetKernelArg(handle, index, size, value);
    if (kernel && !status && !unchanged)
        kernel_set_argument(kernel, index, size, value);
    // After an error, drivers differ in what is left of the old value.
    if (kernel && status && status != CL_INVALID_ARG_INDEX)
        kernel_lose_argument(kernel, index, KIND_UNSET);
    call_end(&call);
    return status;
}

// Shared virtual memory can be freed or changed without a call that names it.

cl_int hook_clSetKernelArgSVMPointer(const struct library *library, cl_kernel handle, cl_uint index,
                                     const void *pointer) {
    BEGIN(clSetKernelArgSVMPointer, handle, index, pointer);
    cl_int status = library->cl.clSetKernelArgSVMPointer(handle, index, pointer);
    struct kernel *kernel = kernel_find(&library->cl, handle);
    if (kernel && status != CL_INVALID_ARG_INDEX)
        kernel_lose_argument(kernel, index, KIND_SHARED);
    call_end(&call);
    return status;
}

cl_int hook_clSetKernelExecInfo(const struct library *library, cl_kernel handle, cl_uint what,
                                size_t size, const void *value) {
    BEGIN(clSetKernelExecInfo, handle, what, size, value);
    cl_int status = library->cl.clSetKernelExecInfo(handle, what, size, value);
    struct kernel *kernel = kernel_find(&library->cl, handle);
    if (kernel)
        kernel->opaque = true;
    call_end(&call);
    return status;
}
