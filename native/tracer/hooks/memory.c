// Hooks for reading, writing and mapping buffers, images and shared virtual memory.
#include "../objects/memory.h"
#include "transfer.h"

#define EVENT_PARAMETERS cl_uint waits, const cl_event *wait_list, cl_event *event
#define EVENT_ARGUMENTS waits, wait_list, transfer.event

// Declares `transfer` from a hook's parameters, which must have these names.
#define BEGIN_TRANSFER(name, ...)                       \
    struct transfer transfer = {.handle = queue,        \
                                .blocking = blocking,   \
                                .waits = waits,         \
                                .wait_list = wait_list, \
                                .event = event,         \
                                __VA_ARGS__};           \
    transfer_begin(&transfer, library, FUNCTION_##name)

#define BUFFER_HOOK(name, direction, host_type)                                                \
    cl_int hook_##name(const struct library *library, cl_command_queue queue, cl_mem buffer,   \
                       cl_uint blocking, size_t offset, size_t size, host_type host,           \
                       EVENT_PARAMETERS) {                                                     \
        BEGIN_TRANSFER(name, .phase = direction, .bytes = size);                               \
        cl_int status = library->cl.name(queue, buffer, transfer.blocking, offset, size, host, \
                                         EVENT_ARGUMENTS);                                     \
        return transfer_end(&transfer, status, NULL);                                          \
    }

#define RECTANGLE_HOOK(name, direction, host_type)                                               \
    cl_int hook_##name(const struct library *library, cl_command_queue queue, cl_mem buffer,     \
                       cl_uint blocking, const size_t *origin, const size_t *host_origin,        \
                       const size_t *region, size_t row, size_t slice, size_t host_row,          \
                       size_t host_slice, host_type host, EVENT_PARAMETERS) {                    \
        BEGIN_TRANSFER(name, .phase = direction, .bytes = volume(region));                       \
        cl_int status =                                                                          \
            library->cl.name(queue, buffer, transfer.blocking, origin, host_origin, region, row, \
                             slice, host_row, host_slice, host, EVENT_ARGUMENTS);                \
        return transfer_end(&transfer, status, NULL);                                            \
    }

#define IMAGE_HOOK(name, direction, host_type)                                                   \
    cl_int hook_##name(const struct library *library, cl_command_queue queue, cl_mem image,      \
                       cl_uint blocking, const size_t *origin, const size_t *region, size_t row, \
                       size_t slice, host_type host, EVENT_PARAMETERS) {                         \
        BEGIN_TRANSFER(name, .phase = direction, .bytes = volume(region), .image = image);       \
        cl_int status = library->cl.name(queue, image, transfer.blocking, origin, region, row,   \
                                         slice, host, EVENT_ARGUMENTS);                          \
        return transfer_end(&transfer, status, NULL);                                            \
    }

static uint64_t volume(const size_t *region) {
    return region ? (uint64_t)region[0] * region[1] * region[2] : 0;
}

BUFFER_HOOK(clEnqueueReadBuffer, PHASE_READBACK, void *)
BUFFER_HOOK(clEnqueueWriteBuffer, PHASE_UPLOAD, const void *)
RECTANGLE_HOOK(clEnqueueReadBufferRect, PHASE_READBACK, void *)
RECTANGLE_HOOK(clEnqueueWriteBufferRect, PHASE_UPLOAD, const void *)
IMAGE_HOOK(clEnqueueReadImage, PHASE_READBACK, void *)
IMAGE_HOOK(clEnqueueWriteImage, PHASE_UPLOAD, const void *)

#define MAP_DIRECTION(flags, mapped_memory)                       \
    .phase = flags & CL_MAP_READ ? PHASE_READBACK : PHASE_UPLOAD, \
    .either_way = flags & CL_MAP_READ && flags != CL_MAP_READ, .memory = mapped_memory

static void *end_map(struct transfer *transfer, void *mapped, cl_int status,
                     cl_int *program_status) {
    status = transfer_end(transfer, status, mapped);
    if (program_status)
        *program_status = status;
    return status == CL_SUCCESS ? mapped : NULL;
}

void *hook_clEnqueueMapBuffer(const struct library *library, cl_command_queue queue, cl_mem buffer,
                              cl_uint blocking, cl_ulong flags, size_t offset, size_t size,
                              EVENT_PARAMETERS, cl_int *program_status) {
    BEGIN_TRANSFER(clEnqueueMapBuffer, MAP_DIRECTION(flags, buffer), .bytes = size);
    cl_int status = CL_SUCCESS;
    void *mapped = library->cl.clEnqueueMapBuffer(queue, buffer, transfer.blocking, flags, offset,
                                                  size, EVENT_ARGUMENTS, &status);
    return end_map(&transfer, mapped, status, program_status);
}

void *hook_clEnqueueMapImage(const struct library *library, cl_command_queue queue, cl_mem image,
                             cl_uint blocking, cl_ulong flags, const size_t *origin,
                             const size_t *region, size_t *row, size_t *slice, EVENT_PARAMETERS,
                             cl_int *program_status) {
    BEGIN_TRANSFER(clEnqueueMapImage, MAP_DIRECTION(flags, image), .bytes = volume(region),
                   .image = image);
    cl_int status = CL_SUCCESS;
    void *mapped = library->cl.clEnqueueMapImage(queue, image, transfer.blocking, flags, origin,
                                                 region, row, slice, EVENT_ARGUMENTS, &status);
    return end_map(&transfer, mapped, status, program_status);
}

cl_int hook_clEnqueueSVMMap(const struct library *library, cl_command_queue queue, cl_uint blocking,
                            cl_ulong flags, void *memory, size_t size, EVENT_PARAMETERS) {
    BEGIN_TRANSFER(clEnqueueSVMMap, MAP_DIRECTION(flags, NULL), .bytes = size);
    cl_int status =
        library->cl.clEnqueueSVMMap(queue, transfer.blocking, flags, memory, size, EVENT_ARGUMENTS);
    return transfer_end(&transfer, status, memory);
}

cl_int hook_clEnqueueSVMMemcpy(const struct library *library, cl_command_queue queue,
                               cl_uint blocking, void *to, const void *from, size_t size,
                               EVENT_PARAMETERS) {
    enum phase inward = memory_is_shared(from) ? PHASE_ENQUEUE : PHASE_UPLOAD;
    BEGIN_TRANSFER(clEnqueueSVMMemcpy, .phase = memory_is_shared(to) ? inward : PHASE_READBACK,
                   .bytes = size);
    cl_int status =
        library->cl.clEnqueueSVMMemcpy(queue, transfer.blocking, to, from, size, EVENT_ARGUMENTS);
    return transfer_end(&transfer, status, NULL);
}

cl_int hook_clEnqueueUnmapMemObject(const struct library *library, cl_command_queue handle,
                                    cl_mem memory, void *mapped, EVENT_PARAMETERS) {
    BEGIN(clEnqueueUnmapMemObject, handle, memory, mapped, waits, wait_list, event);
    struct queue *queue = queue_find(library, handle);
    work_settle(&call, queue);
    return transfer_end_unmap(
        &call, queue, mapped, event,
        library->cl.clEnqueueUnmapMemObject(handle, memory, mapped, waits, wait_list, event));
}

cl_int hook_clEnqueueSVMUnmap(const struct library *library, cl_command_queue handle, void *memory,
                              EVENT_PARAMETERS) {
    BEGIN(clEnqueueSVMUnmap, handle, memory, waits, wait_list, event);
    struct queue *queue = queue_find(library, handle);
    work_settle(&call, queue);
    return transfer_end_unmap(
        &call, queue, memory, event,
        library->cl.clEnqueueSVMUnmap(handle, memory, waits, wait_list, event));
}
