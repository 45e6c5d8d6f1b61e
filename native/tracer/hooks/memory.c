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
        BEGIN_TRANSFER(name, .facts = {.phase = direction, .bytes = size, .host = host});      \
        cl_int status = library->cl.name(queue, buffer, transfer.blocking, offset, size, host, \
                                         EVENT_ARGUMENTS);                                     \
        return transfer_end(&transfer, status);                                                \
    }

#define RECTANGLE_HOOK(name, direction, host_type)                                               \
    cl_int hook_##name(const struct library *library, cl_command_queue queue, cl_mem buffer,     \
                       cl_uint blocking, const size_t *origin, const size_t *host_origin,        \
                       const size_t *region, size_t row, size_t slice, size_t host_row,          \
                       size_t host_slice, host_type host, EVENT_PARAMETERS) {                    \
        BEGIN_TRANSFER(name, .facts = {.phase = direction,                                       \
                                       .host = host,                                             \
                                       .region = region,                                         \
                                       .host_origin = host_origin,                               \
                                       .row_pitch = host_row,                                    \
                                       .slice_pitch = host_slice});                              \
        cl_int status =                                                                          \
            library->cl.name(queue, buffer, transfer.blocking, origin, host_origin, region, row, \
                             slice, host_row, host_slice, host, EVENT_ARGUMENTS);                \
        return transfer_end(&transfer, status);                                                  \
    }

#define IMAGE_HOOK(name, direction, host_type)                                                   \
    cl_int hook_##name(const struct library *library, cl_command_queue queue, cl_mem image,      \
                       cl_uint blocking, const size_t *origin, const size_t *region, size_t row, \
                       size_t slice, host_type host, EVENT_PARAMETERS) {                         \
        BEGIN_TRANSFER(name, .facts = {.phase = direction,                                       \
                                       .host = host,                                             \
                                       .image = image,                                           \
                                       .region = region,                                         \
                                       .row_pitch = row,                                         \
                                       .slice_pitch = slice});                                   \
        cl_int status = library->cl.name(queue, image, transfer.blocking, origin, region, row,   \
                                         slice, host, EVENT_ARGUMENTS);                          \
        return transfer_end(&transfer, status);                                                  \
    }

BUFFER_HOOK(clEnqueueReadBuffer, PHASE_READBACK, void *)
BUFFER_HOOK(clEnqueueWriteBuffer, PHASE_UPLOAD, const void *)
RECTANGLE_HOOK(clEnqueueReadBufferRect, PHASE_READBACK, void *)
RECTANGLE_HOOK(clEnqueueWriteBufferRect, PHASE_UPLOAD, const void *)
IMAGE_HOOK(clEnqueueReadImage, PHASE_READBACK, void *)
IMAGE_HOOK(clEnqueueWriteImage, PHASE_UPLOAD, const void *)

// A map with no flag at all is for reading and writing.
#define MAP_FACTS(flags)                                          \
    .phase = flags & CL_MAP_READ ? PHASE_READBACK : PHASE_UPLOAD, \
    .map_flags = flags ?: CL_MAP_READ | CL_MAP_WRITE

static void *end_map(struct transfer *transfer, void *mapped, cl_int status,
                     cl_int *program_status) {
    transfer->facts.host = mapped;
    status = transfer_end(transfer, status);
    if (program_status)
        *program_status = status;
    return status == CL_SUCCESS ? mapped : NULL;
}

void *hook_clEnqueueMapBuffer(const struct library *library, cl_command_queue queue, cl_mem buffer,
                              cl_uint blocking, cl_ulong flags, size_t offset, size_t size,
                              EVENT_PARAMETERS, cl_int *program_status) {
    BEGIN_TRANSFER(clEnqueueMapBuffer, .facts = {MAP_FACTS(flags), .bytes = size},
                   .memory = buffer);
    cl_int status = CL_SUCCESS;
    void *mapped = library->cl.clEnqueueMapBuffer(queue, buffer, transfer.blocking, flags, offset,
                                                  size, EVENT_ARGUMENTS, &status);
    return end_map(&transfer, mapped, status, program_status);
}

void *hook_clEnqueueMapImage(const struct library *library, cl_command_queue queue, cl_mem image,
                             cl_uint blocking, cl_ulong flags, const size_t *origin,
                             const size_t *region, size_t *row, size_t *slice, EVENT_PARAMETERS,
                             cl_int *program_status) {
    BEGIN_TRANSFER(clEnqueueMapImage, .facts = {MAP_FACTS(flags), .image = image, .region = region},
                   .memory = image);
    cl_int status = CL_SUCCESS;
    void *mapped = library->cl.clEnqueueMapImage(queue, image, transfer.blocking, flags, origin,
                                                 region, row, slice, EVENT_ARGUMENTS, &status);
    transfer.facts.row_pitch = mapped && row ? *row : 0;
    transfer.facts.slice_pitch = mapped && slice ? *slice : 0;
    return end_map(&transfer, mapped, status, program_status);
}

cl_int hook_clEnqueueSVMMap(const struct library *library, cl_command_queue queue, cl_uint blocking,
                            cl_ulong flags, void *memory, size_t size, EVENT_PARAMETERS) {
    BEGIN_TRANSFER(clEnqueueSVMMap, .facts = {MAP_FACTS(flags), .bytes = size, .host = memory});
    cl_int status =
        library->cl.clEnqueueSVMMap(queue, transfer.blocking, flags, memory, size, EVENT_ARGUMENTS);
    return transfer_end(&transfer, status);
}

cl_int hook_clEnqueueSVMMemcpy(const struct library *library, cl_command_queue queue,
                               cl_uint blocking, void *to, const void *from, size_t size,
                               EVENT_PARAMETERS) {
    enum phase inward = memory_is_shared(from) ? PHASE_ENQUEUE : PHASE_UPLOAD;
    enum phase phase = memory_is_shared(to) ? inward : PHASE_READBACK;
    BEGIN_TRANSFER(
        clEnqueueSVMMemcpy,
        .facts = {.phase = phase, .bytes = size, .host = phase == PHASE_READBACK ? to : from});
    cl_int status =
        library->cl.clEnqueueSVMMemcpy(queue, transfer.blocking, to, from, size, EVENT_ARGUMENTS);
    return transfer_end(&transfer, status);
}

cl_int hook_clEnqueueUnmapMemObject(const struct library *library, cl_command_queue handle,
                                    cl_mem memory, void *mapped, EVENT_PARAMETERS) {
    BEGIN(clEnqueueUnmapMemObject, handle, memory, mapped, waits, wait_list, event);
    struct queue *queue = transfer_begin_unmap(&call, handle, mapped, waits, wait_list);
    return transfer_end_unmap(
        &call, queue, mapped, event,
        library->cl.clEnqueueUnmapMemObject(handle, memory, mapped, waits, wait_list, event));
}

cl_int hook_clEnqueueSVMUnmap(const struct library *library, cl_command_queue handle, void *memory,
                              EVENT_PARAMETERS) {
    BEGIN(clEnqueueSVMUnmap, handle, memory, waits, wait_list, event);
    struct queue *queue = transfer_begin_unmap(&call, handle, memory, waits, wait_list);
    return transfer_end_unmap(
        &call, queue, memory, event,
        library->cl.clEnqueueSVMUnmap(handle, memory, waits, wait_list, event));
}
