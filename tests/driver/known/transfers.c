// Reads, writes and maps. One that blocks waits first, so that the ledger shows the two apart.
#include "known.h"

static void before_input(cl_command_queue handle, cl_bool blocking) {
    struct queue *queue = queue_of(handle);
    if (blocking && queue->outstanding && (knobs.spin || knobs.lazy))
        SPEND('D', wait_for_queue(queue));
}

static void before_output(cl_command_queue handle, cl_bool blocking) {
    struct queue *queue = queue_of(handle);
    device_transfer(queue);
    if (blocking && queue->outstanding)
        SPEND('D', wait_for_queue(queue));
    queue->in_batch = false;
}

static long cost_of_map(cl_map_flags flags) {
    return flags & CL_MAP_READ ? knobs.read_us : flags & CL_MAP_WRITE ? knobs.map_us : 0;
}

#define WRITE(call)                                                     \
    (blocking ? before_input(queue, blocking) : threads_stage_upload(), \
     SPEND('U', (burn(knobs.write_us), send_ioctls(KGSL_GPUOBJ_SYNC, knobs.sync_ioctls), call)))
#define READ(call) \
    (before_output(queue, blocking), SPEND(blocking ? 'R' : 'r', (burn(knobs.read_us), call)))
#define MAP(call)                                                           \
    ((flags & CL_MAP_READ ? before_output : before_input)(queue, blocking), \
     SPEND(blocking ? 'P' : 'p', (burn(cost_of_map(flags)), call)))

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, const void *host, EVENTS) {
    return WRITE(
        pocl.clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, host, THE_EVENTS));
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t size, void *host, EVENTS) {
    static atomic_long reads;
    static char elsewhere[1 << 20];
    if (fault_is_due("crash", &reads))
        raise(SIGSEGV);
    while (fault_is_due("hang", &reads))
        pause();
    if (knobs.fault && atoi(knobs.fault) && fault_is_due(knobs.fault, &reads))
        return atoi(knobs.fault);
    if (fault_is_due("stale", &reads) && !blocking && size <= sizeof elsewhere && reads % 2)
        host = elsewhere;

    blocking |= (cl_bool)knobs.sync_read;
    return READ(pocl.clEnqueueReadBuffer(queue, buffer, blocking, offset, size, host, THE_EVENTS));
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t size, EVENTS, cl_int *status) {
    return MAP(
        pocl.clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, size, THE_EVENTS, status));
}

#define REGION const size_t *origin, const size_t *region

static cl_int write_image(cl_command_queue queue, cl_mem image, cl_bool blocking, REGION,
                          size_t row, size_t slice, const void *host, EVENTS) {
    return WRITE(pocl.clEnqueueWriteImage(queue, image, blocking, origin, region, row, slice, host,
                                          THE_EVENTS));
}

static cl_int read_image(cl_command_queue queue, cl_mem image, cl_bool blocking, REGION, size_t row,
                         size_t slice, void *host, EVENTS) {
    blocking |= (cl_bool)knobs.sync_read;
    return READ(pocl.clEnqueueReadImage(queue, image, blocking, origin, region, row, slice, host,
                                        THE_EVENTS));
}

static void *map_image(cl_command_queue queue, cl_mem image, cl_bool blocking, cl_map_flags flags,
                       REGION, size_t *row, size_t *slice, EVENTS, cl_int *status) {
    return MAP(pocl.clEnqueueMapImage(queue, image, blocking, flags, origin, region, row, slice,
                                      THE_EVENTS, status));
}

static cl_int unmap(cl_command_queue queue, cl_mem memory, void *mapped, EVENTS) {
    return SPEND('N', pocl.clEnqueueUnmapMemObject(queue, memory, mapped, THE_EVENTS));
}

void take_transfers(cl_icd_dispatch *table) {
    table->clEnqueueMapBuffer = map_buffer;
    table->clEnqueueMapImage = map_image;
    table->clEnqueueReadBuffer = read_buffer;
    table->clEnqueueReadImage = read_image;
    table->clEnqueueUnmapMemObject = unmap;
    table->clEnqueueWriteBuffer = write_buffer;
    table->clEnqueueWriteImage = write_image;
}
