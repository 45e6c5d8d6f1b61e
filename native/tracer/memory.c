// Hooks for reading, writing and mapping buffers, images and shared virtual memory.
#include "call.h"
#include "transfer.h"

// Sets up `real` and `transfer` from a hook's parameters, which must have these names.
#define BEGIN(name, direction, ...)                          \
    __auto_type real = REAL(name);                           \
    struct transfer transfer = {.function = FUNCTION_##name, \
                                .phase = direction,          \
                                .queue = queue,              \
                                .blocking = blocking,        \
                                .waits = waits,              \
                                .wait_list = wait_list,      \
                                .event = event,              \
                                __VA_ARGS__};                \
    transfer_begin(&transfer)

#define BUFFER_HOOK(name, direction)                                                              \
    cl_int name(ptr queue, ptr buffer, cl_uint blocking, size_t offset, size_t size, ptr host,    \
                cl_uint waits, ptr wait_list, ptr event) {                                        \
        BEGIN(name, direction, .bytes = size);                                                    \
        return transfer_end(&transfer, real(queue, buffer, transfer.blocking, offset, size, host, \
                                            waits, wait_list, transfer.event));                   \
    }

#define RECTANGLE_HOOK(name, direction)                                                            \
    cl_int name(ptr queue, ptr buffer, cl_uint blocking, ptr origin, ptr host_origin, ptr region,  \
                size_t row, size_t slice, size_t host_row, size_t host_slice, ptr host,            \
                cl_uint waits, ptr wait_list, ptr event) {                                         \
        BEGIN(name, direction, .bytes = volume(region));                                           \
        return transfer_end(&transfer, real(queue, buffer, transfer.blocking, origin, host_origin, \
                                            region, row, slice, host_row, host_slice, host, waits, \
                                            wait_list, transfer.event));                           \
    }

#define IMAGE_HOOK(name, direction)                                                               \
    cl_int name(ptr queue, ptr image, cl_uint blocking, ptr origin, ptr region, size_t row,       \
                size_t slice, ptr host, cl_uint waits, ptr wait_list, ptr event) {                \
        BEGIN(name, direction, .bytes = volume(region), .image = image);                          \
        return transfer_end(&transfer, real(queue, image, transfer.blocking, origin, region, row, \
                                            slice, host, waits, wait_list, transfer.event));      \
    }

static uint64_t volume(const size_t *region) {
    return region ? (uint64_t)region[0] * region[1] * region[2] : 0;
}

BUFFER_HOOK(clEnqueueReadBuffer, PHASE_READBACK)
BUFFER_HOOK(clEnqueueWriteBuffer, PHASE_UPLOAD)
RECTANGLE_HOOK(clEnqueueReadBufferRect, PHASE_READBACK)
RECTANGLE_HOOK(clEnqueueWriteBufferRect, PHASE_UPLOAD)
IMAGE_HOOK(clEnqueueReadImage, PHASE_READBACK)
IMAGE_HOOK(clEnqueueWriteImage, PHASE_UPLOAD)

// Remembered, so that the unmap is booked as its map was.
static enum phase map_direction(cl_ulong flags) {
    struct thread *thread = thread_current();
    enum phase phase = flags & CL_MAP_READ ? PHASE_READBACK : PHASE_UPLOAD;
    if (thread)
        thread->map_phase = phase;
    return phase;
}

static ptr end_map(struct transfer *transfer, ptr mapped, cl_int status, ptr program_status) {
    status = transfer_end(transfer, status);
    if (program_status)
        *(cl_int *)program_status = status;
    return status == CL_SUCCESS ? mapped : NULL;
}

static cl_int end_unmap(struct thread *thread, enum function function, cl_int status) {
    if (thread) {
        call_book(thread, thread->map_phase ? thread->map_phase : PHASE_READBACK,
                  thread_lap(thread));
        call_leave(thread, function);
    }
    return status;
}

ptr clEnqueueMapBuffer(ptr queue, ptr buffer, cl_uint blocking, cl_ulong flags, size_t offset,
                       size_t size, cl_uint waits, ptr wait_list, ptr event, ptr program_status) {
    BEGIN(clEnqueueMapBuffer, map_direction(flags), .bytes = size);
    cl_int status = CL_SUCCESS;
    ptr mapped = real(queue, buffer, transfer.blocking, flags, offset, size, waits, wait_list,
                      transfer.event, &status);
    return end_map(&transfer, mapped, status, program_status);
}

ptr clEnqueueMapImage(ptr queue, ptr image, cl_uint blocking, cl_ulong flags, ptr origin,
                      ptr region, ptr row, ptr slice, cl_uint waits, ptr wait_list, ptr event,
                      ptr program_status) {
    BEGIN(clEnqueueMapImage, map_direction(flags), .bytes = volume(region), .image = image);
    cl_int status = CL_SUCCESS;
    ptr mapped = real(queue, image, transfer.blocking, flags, origin, region, row, slice, waits,
                      wait_list, transfer.event, &status);
    return end_map(&transfer, mapped, status, program_status);
}

cl_int clEnqueueUnmapMemObject(ptr queue, ptr memory, ptr mapped, cl_uint waits, ptr wait_list,
                               ptr event) {
    __auto_type real = REAL(clEnqueueUnmapMemObject);
    struct thread *thread = call_begin();
    return end_unmap(thread, FUNCTION_clEnqueueUnmapMemObject,
                     real(queue, memory, mapped, waits, wait_list, event));
}

cl_int clEnqueueSVMMap(ptr queue, cl_uint blocking, cl_ulong flags, ptr memory, size_t size,
                       cl_uint waits, ptr wait_list, ptr event) {
    BEGIN(clEnqueueSVMMap, map_direction(flags), .bytes = size);
    return transfer_end(&transfer, real(queue, transfer.blocking, flags, memory, size, waits,
                                        wait_list, transfer.event));
}

cl_int clEnqueueSVMUnmap(ptr queue, ptr memory, cl_uint waits, ptr wait_list, ptr event) {
    __auto_type real = REAL(clEnqueueSVMUnmap);
    struct thread *thread = call_begin();
    return end_unmap(thread, FUNCTION_clEnqueueSVMUnmap,
                     real(queue, memory, waits, wait_list, event));
}

// An SVM copy's direction shows only in its addresses, so the allocations are remembered.
static struct {
    _Atomic(uintptr_t) start, size;
} shared[4096];
static atomic_size_t shared_used;

static bool is_shared(ptr address) {
    for (size_t i = 0; i < shared_used; i++)
        if ((uintptr_t)address - shared[i].start < shared[i].size)
            return true;
    return false;
}

ptr clSVMAlloc(ptr context, cl_ulong flags, size_t size, cl_uint alignment) {
    ptr memory = TIMED(clSVMAlloc, context, flags, size, alignment);
    for (size_t i = 0; memory && i < COUNT(shared); i++) {
        if (atomic_compare_exchange_strong(&shared[i].start, &(uintptr_t){0}, (uintptr_t)memory)) {
            shared[i].size = size;
            for (size_t used = shared_used; used <= i;)
                atomic_compare_exchange_weak(&shared_used, &used, i + 1);
            break;
        }
    }
    return memory;
}

void clSVMFree(ptr context, ptr memory) {
    for (size_t i = 0; memory && i < shared_used; i++) {
        if (shared[i].start == (uintptr_t)memory) {
            shared[i].size = 0;
            shared[i].start = 0;
        }
    }
    __auto_type real = REAL(clSVMFree);
    struct thread *thread = call_begin();
    real(context, memory);
    call_end(thread, FUNCTION_clSVMFree);
}

cl_int clEnqueueSVMMemcpy(ptr queue, cl_uint blocking, ptr to, ptr from, size_t size, cl_uint waits,
                          ptr wait_list, ptr event) {
    enum phase inward = is_shared(from) ? PHASE_ENQUEUE : PHASE_UPLOAD;
    BEGIN(clEnqueueSVMMemcpy, is_shared(to) ? inward : PHASE_READBACK, .bytes = size);
    return transfer_end(&transfer, real(queue, transfer.blocking, to, from, size, waits, wait_list,
                                        transfer.event));
}
