// Hooks that make, change and free kernels and what their arguments refer to.
#include "../cures/args.h"
#include "../cures/replay.h"
#include "../objects/memory.h"
#include "work.h"

// Whatever is known by this handle is about to be freed, or has just been made. False if a queue
// may still hold launches that use it: it must then not be freed.
static bool forget(const void *handle) {
    ++*memory_generation(handle);
    if (!strategies.any_replay)
        return true;
    FOR_EACH_QUEUE(queue) {
        if (!queue->replay)
            continue;
        // In a callback, waiting for the lock could hold up the very call that has it.
        if (!lock_within(&queue->lock, SECOND)) {
            call_lose_track();
            return false;
        }
        replay_forget(queue, handle);
        lock_release(&queue->lock);
    }
    return true;
}

#define X(phase, result, name, ...)                                              \
    result hook_##name(const struct library *library, PARAMETERS(__VA_ARGS__)) { \
        BEGIN(name, ARGUMENTS(__VA_ARGS__));                                     \
        result made = library->cl.name(ARGUMENTS(__VA_ARGS__));                  \
        if (made)                                                                \
            forget(made);                                                        \
        call_end(&call);                                                         \
        return made;                                                             \
    }
OPENCL_MAKERS(X)
#undef X

// Some drivers free memory only once the kernels that may use it have finished, and wait for that.
static struct split begin_release(struct call *call) {
    struct split split = {call->thread->last_queue, call->function + 1, SPLIT_OTHER, false};
    if (split.queue && call_is_recorded(call) && lock_try(&split.queue->lock)) {
        split.busy = split.queue->last_launch > split.queue->finished;
        lock_release(&split.queue->lock);
    }
    split.queue = split.busy ? split.queue : NULL;
    call_book_lap(call, PHASE_OTHER);
    call_begin_split(call, &split);
    return split;
}

#define REFERENCE_HOOKS(retain, release, type)                                \
    cl_int hook_##retain(const struct library *library, type handle) {        \
        BEGIN(retain, handle);                                                \
        cl_int status = library->cl.retain(handle);                           \
        if (status == CL_SUCCESS)                                             \
            memory_retain(handle);                                            \
        call_end(&call);                                                      \
        return status;                                                        \
    }                                                                         \
    cl_int hook_##release(const struct library *library, type handle) {       \
        BEGIN(release, handle);                                               \
        bool may_free = !handle || !memory_release(handle) || forget(handle); \
        struct split split = begin_release(&call);                            \
        cl_int status = may_free ? library->cl.release(handle) : CL_SUCCESS;  \
        call_end_split(&call, &split, PHASE_OTHER, call_lap(&call));          \
        call_end(&call);                                                      \
        return status;                                                        \
    }
REFERENCE_HOOKS(clRetainMemObject, clReleaseMemObject, cl_mem)
REFERENCE_HOOKS(clRetainSampler, clReleaseSampler, cl_sampler)

void *hook_clSVMAlloc(const struct library *library, cl_context context, cl_ulong flags,
                      size_t size, cl_uint alignment) {
    BEGIN(clSVMAlloc, context, flags, size, alignment);
    void *memory = library->cl.clSVMAlloc(context, flags, size, alignment);
    if (memory)
        memory_add_shared(memory, size);
    if (memory && flags & CL_MEM_SVM_ATOMICS)
        queue_may_await_host = true;
    call_end(&call);
    return memory;
}

void hook_clSVMFree(const struct library *library, cl_context context, void *memory) {
    BEGIN(clSVMFree, context, memory);
    memory_remove_shared(memory);
    library->cl.clSVMFree(context, memory);
    call_end(&call);
}

// Kernels.

static struct kernel *add_kernel(const struct call *call, cl_kernel handle) {
    if (!handle)
        return NULL;
    forget(handle);
    struct kernel *stale = table_find(&kernel_table, handle);
    if (stale)
        table_remove(&stale->object);
    return kernel_add(&call->library->cl, handle);
}

cl_kernel hook_clCreateKernel(const struct library *library, cl_program program, const char *name,
                              cl_int *status) {
    BEGIN(clCreateKernel, program, name, status);
    cl_kernel made = library->cl.clCreateKernel(program, name, status);
    add_kernel(&call, made);
    call_end(&call);
    return made;
}

cl_kernel hook_clCloneKernel(const struct library *library, cl_kernel handle, cl_int *status) {
    BEGIN(clCloneKernel, handle, status);
    cl_kernel made = library->cl.clCloneKernel(handle, status);
    struct kernel *clone = add_kernel(&call, made), *original = table_find(&kernel_table, handle);
    if (clone && original)
        kernel_copy_arguments(clone, original);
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
        add_kernel(&call, made[i]);
    call_end(&call);
    return status;
}

cl_int hook_clRetainKernel(const struct library *library, cl_kernel handle) {
    BEGIN(clRetainKernel, handle);
    cl_int status = library->cl.clRetainKernel(handle);
    struct kernel *kernel = status ? NULL : kernel_find(&library->cl, handle);
    if (kernel)
        kernel->object.references++;
    call_end(&call);
    return status;
}

cl_int hook_clReleaseKernel(const struct library *library, cl_kernel handle) {
    BEGIN(clReleaseKernel, handle);
    struct kernel *kernel = table_find(&kernel_table, handle);
    bool may_free = true;
    if (kernel && --kernel->object.references == 0) {
        may_free = forget(handle);
        table_remove(&kernel->object);
    }
    cl_int status = may_free ? library->cl.clReleaseKernel(handle) : CL_SUCCESS;
    call_end(&call);
    return status;
}

cl_int hook_clSetKernelArg(const struct library *library, cl_kernel handle, cl_uint index,
                           size_t size, const void *value) {
    BEGIN(clSetKernelArg, handle, index, size, value);
    struct kernel *kernel = kernel_find(&library->cl, handle);
    bool unchanged =
        kernel && !call_track_is_lost && kernel_has_argument(kernel, index, size, value);
    if (unchanged)
        count_add(COUNT_UNCHANGED_ARGUMENTS, 1);
    cl_int status = CL_SUCCESS;
    if (!args_drops(call.strategy, unchanged))
        status = library->cl.clSetKernelArg(handle, index, size, value);
    // After an error, drivers differ in what is left of the old value.
    enum argument_kind kind = status ? ARGUMENT_UNKNOWN : value ? ARGUMENT_VALUE : ARGUMENT_NULL;
    if (kernel && (!unchanged || status) && status != CL_INVALID_ARG_INDEX)
        kernel_set_argument(kernel, index, kind, size, value);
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
        kernel_set_argument(kernel, index, ARGUMENT_UNKNOWN, 0, NULL);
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
