// Hooks that make and free buffers, images, samplers and shared virtual memory, and that keep
// programs.
#include "objects.h"

#include "../cures/replay/replay.h"
#include "../objects/memory.h"
#include "work.h"

// What an object is made as. A view also has a parent, and a hash of what else it was made with.
struct making {
    enum kind kind;
    cl_mem parent;
    uint64_t description;
};

static struct making as(enum kind kind) {
    return (struct making){.kind = kind};
}

static struct making as_sub_buffer(cl_mem parent, cl_ulong flags, cl_uint type, const void *info) {
    const size_t *region = info;
    if (type != CL_BUFFER_CREATE_TYPE_REGION)
        return as(KIND_OTHER);
    return (struct making){KIND_SUB_BUFFER, parent,
                           hash_mix(hash_mix(hash_mix(0, flags), region[0]), region[1])};
}

static struct making as_image(cl_ulong flags, const void *any_format, const void *any_shape) {
    const struct image_format *format = any_format;
    const struct image_shape *shape = any_shape;
    if (!format || !shape || shape->levels > 1 || shape->samples > 1)
        return as(KIND_OTHER);
    bool is_flat = shape->type == CL_MEM_OBJECT_IMAGE2D;
    if (!shape->buffer)
        return as(is_flat ? KIND_IMAGE : KIND_OTHER);
    // Vendors use the high flags for images whose meaning lies in other structures.
    const struct resource *parent = resource_find(shape->buffer);
    bool is_plain = parent && parent->kind <= KIND_SUB_BUFFER && flags < 1 << 16;
    if (!is_plain || !(is_flat || shape->type == CL_MEM_OBJECT_IMAGE1D_BUFFER))
        return (struct making){KIND_OTHER, shape->buffer, 0};
    uint64_t hash = hash_mix(hash_mix(hash_mix(0, flags), format->order), format->type);
    hash = hash_mix(hash, shape->width);
    if (is_flat) // a row's other sizes mean nothing, and programs leave them unset
        hash = hash_mix(hash_mix(hash, shape->height), shape->row_pitch);
    return (struct making){is_flat ? KIND_IMAGE_OF_BUFFER : KIND_ROW_OF_BUFFER, shape->buffer,
                           hash};
}

// The arguments are numbered backwards: see parameters.h.
#define MAKING_clCreateBuffer as(KIND_BUFFER)
#define MAKING_clCreateBufferWithProperties as(argument5 && *argument5 ? KIND_OTHER : KIND_BUFFER)
#define MAKING_clCreateSubBuffer as_sub_buffer(argument5, argument4, argument3, argument2)
#define MAKING_clCreateImage as_image(argument5, argument4, argument3)
#define MAKING_clCreateImageWithProperties \
    (argument6 && *argument6 ? as(KIND_OTHER) : MAKING_clCreateImage)
#define MAKING_clCreateImage2D as(KIND_IMAGE)
#define MAKING_clCreateImage3D as(KIND_OTHER)
#define MAKING_clCreateSampler as(KIND_SAMPLER)
#define MAKING_clCreateSamplerWithProperties as(KIND_SAMPLER)

static void add_resource(const struct call *call, const void *made, struct making making) {
    resource_add(&call->library->cl, made, making.kind, making.parent, making.description);
    if (call_is_recorded(call))
        census_made(&call->library->cl, call->function, made, call->begin);
}

#define X(phase, result, name, ...)                                              \
    result hook_##name(const struct library *library, PARAMETERS(__VA_ARGS__)) { \
        BEGIN(name, ARGUMENTS(__VA_ARGS__));                                     \
        result made = library->cl.name(ARGUMENTS(__VA_ARGS__));                  \
        if (made)                                                                \
            add_resource(&call, made, MAKING_##name);                            \
        call_end(&call);                                                         \
        return made;                                                             \
    }
OPENCL_MAKERS(X)
#undef X

static cl_int end_retain(struct call *call, const void *handle, cl_int status) {
    if (!status && call->function == FUNCTION_clRetainProgram)
        resource_of_program(&call->library->cl, (cl_program)handle);
    if (!status)
        resource_retain(handle);
    if (!status && call_is_recorded(call))
        census_retain(handle);
    call_end(call);
    return status;
}

// False if a recording has adopted the object, and will release it in the program's place.
static bool begin_release(const struct call *call, const void *handle) {
    if (call_is_recorded(call))
        census_release(handle);
    struct release release = resource_release(handle);
    if (release.ends_pins)
        replay_forget();
    return !release.is_adopted;
}

#define REFERENCE_HOOKS(retain, release, type)                                                   \
    cl_int hook_##retain(const struct library *library, type handle) {                           \
        BEGIN(retain, handle);                                                                   \
        return end_retain(&call, handle, library->cl.retain(handle));                            \
    }                                                                                            \
    cl_int hook_##release(const struct library *library, type handle) {                          \
        BEGIN(release, handle);                                                                  \
        cl_int status = begin_release(&call, handle) ? library->cl.release(handle) : CL_SUCCESS; \
        call_end(&call);                                                                         \
        return status;                                                                           \
    }
REFERENCE_HOOKS(clRetainMemObject, clReleaseMemObject, cl_mem)
REFERENCE_HOOKS(clRetainSampler, clReleaseSampler, cl_sampler)
REFERENCE_HOOKS(clRetainProgram, clReleaseProgram, cl_program)

cl_int hook_clSetMemObjectDestructorCallback(const struct library *library, cl_mem memory,
                                             cl_memory_callback function, void *data) {
    resource_watch(memory);
    return TIMED(clSetMemObjectDestructorCallback, memory, function, data);
}

void objects_before_build(cl_program program) {
    if (!resource_rebuild(program).ends_pins)
        return;
    gate_send_held();
    replay_forget();
}

void *hook_clSVMAlloc(const struct library *library, cl_context context, cl_ulong flags,
                      size_t size, cl_uint alignment) {
    BEGIN(clSVMAlloc, context, flags, size, alignment);
    void *memory = library->cl.clSVMAlloc(context, flags, size, alignment);
    if (memory)
        memory_add_shared(memory, size);
    if (memory && flags & CL_MEM_SVM_ATOMICS)
        queue_may_await_host++;
    if (call_is_recorded(&call))
        census_add(call.function, memory, size);
    call_end(&call);
    return memory;
}

void hook_clSVMFree(const struct library *library, cl_context context, void *memory) {
    BEGIN(clSVMFree, context, memory);
    memory_remove_shared(memory);
    if (call_is_recorded(&call))
        census_release(memory);
    library->cl.clSVMFree(context, memory);
    call_end(&call);
}
