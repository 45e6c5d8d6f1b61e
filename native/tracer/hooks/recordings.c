#include "recordings.h"

#include "work.h"

struct recording {
    struct object object;
    struct queue *queue;         // that a command buffer was made for
    struct bytes launches;       // each a launch_facts
    struct recording *under_way; // in the record of a recordable queue
};

// By a recording's handle, or a recordable queue's. A driver can reuse a released handle, so
// making a recording empties any record that it finds.
static struct table table;
static struct lock lock; // for the records' contents

static void begin_recording(const void *handle, struct queue *queue, cl_command_queue recordable) {
    struct recording *recording = table_add(&table, handle, sizeof *recording, NULL, NULL);
    struct recording *of_queue = table_add(&table, recordable, sizeof *of_queue, NULL, NULL);
    if (!recording)
        return;
    lock_take(&lock);
    recording->queue = queue;
    recording->launches.size = 0;
    recording->under_way = recording;
    if (of_queue)
        of_queue->under_way = recording;
    lock_release(&lock);
}

void recordings_add(const void *handle, struct launch_facts facts) {
    struct recording *found = table_find(&table, handle);
    lock_take(&lock);
    struct launch_facts *added = NULL;
    if (found && found->under_way)
        added = bytes_extend(&found->under_way->launches, sizeof facts);
    if (added)
        *added = facts;
    lock_release(&lock);
}

void recordings_abandon(void) {
    table_abandon(&table);
    lock_release(&lock);
}

// The call's cost is shared evenly among its launches.
static struct cost share_of(struct cost cost, size_t count) {
    double share = 1.0 / (double)(uint32_t)MAX(count, 1);
    return (struct cost){(int32_t)((int32_t)MIN(cost.cpu, INT32_MAX) * share),
                         (int32_t)((int32_t)MIN(cost.wall, INT32_MAX) * share)};
}

static cl_int end_replay(struct call *call, struct queue *queue, const void *handle,
                         const cl_event *event, cl_int status) {
    const struct recording *recording = table_find(&table, handle);
    if (status || !queue || !recording) {
        call_end(call);
        return status;
    }
    call_book_lap(call, PHASE_ENQUEUE);
    lock_take(&queue->lock);
    lock_take(&lock);
    const struct launch_facts *launches = (const struct launch_facts *)recording->launches.at;
    size_t count = recording->launches.size / sizeof *launches;
    struct cost each = share_of(call->cost, count);
    for (size_t i = 0; i < count; i++) {
        call_note_share(call, queue, launches[i], false, each);
        work_advance(call, queue, launches[i].name);
    }
    lock_release(&lock);
    lock_release(&queue->lock);
    count_add(COUNT_OWN_REPLAYS, (uint32_t)count);
    work_add_command(call, queue, true, event);
    call_end_submission(call, queue, 0);
    return status;
}

cl_command_buffer_khr hook_clCreateCommandBufferKHR(const struct library *library, cl_uint count,
                                                    const cl_command_queue *queues,
                                                    const cl_ulong *properties, cl_int *status) {
    BEGIN(clCreateCommandBufferKHR, count, queues, properties, status);
    cl_command_buffer_khr made =
        library->cl.clCreateCommandBufferKHR(count, queues, properties, status);
    if (made)
        begin_recording(made, queue_find(library, queues[0]), NULL);
    call_end(&call);
    return made;
}

cl_int hook_clCommandNDRangeKernelKHR(const struct library *library, cl_command_buffer_khr buffer,
                                      cl_command_queue queue, const cl_ulong *properties,
                                      cl_kernel handle, cl_uint dimensions, const size_t *offset,
                                      const size_t *global, const size_t *local, cl_uint waits,
                                      const cl_uint *wait_list, cl_uint *sync_point,
                                      cl_mutable_command_khr *command) {
#define PASSED                                                                              \
    buffer, queue, properties, handle, dimensions, offset, global, local, waits, wait_list, \
        sync_point, command
    BEGIN(clCommandNDRangeKernelKHR, PASSED);
    cl_int status = library->cl.clCommandNDRangeKernelKHR(PASSED);
#undef PASSED
    struct kernel *kernel = status ? NULL : kernel_find(&library->cl, handle);
    struct range range = {handle, dimensions, offset, global, local};
    if (kernel)
        recordings_add(buffer, batches_describe(kernel, &range));
    call_end(&call);
    return status;
}

cl_int hook_clEnqueueCommandBufferKHR(const struct library *library, cl_uint count,
                                      cl_command_queue *queues, cl_command_buffer_khr buffer,
                                      cl_uint waits, const cl_event *wait_list, cl_event *event) {
    BEGIN(clEnqueueCommandBufferKHR, count, queues, buffer, waits, wait_list, event);
    const struct recording *recording = table_find(&table, buffer);
    struct queue *queue = recording ? recording->queue : NULL;
    for (cl_uint i = count; queues && i-- > 0;) // ends with the first, which gets the launches
        work_settle(&call, queue = queue_find(library, queues[i]));
    events_await(queue, waits, wait_list);
    work_settle(&call, queue);
    return end_replay(
        &call, queue, buffer, event,
        library->cl.clEnqueueCommandBufferKHR(count, queues, buffer, waits, wait_list, event));
}

cl_recording_qcom hook_clNewRecordingQCOM(const struct library *library, cl_command_queue queue,
                                          cl_int *status) {
    BEGIN(clNewRecordingQCOM, queue, status);
    cl_recording_qcom made = library->cl.clNewRecordingQCOM(queue, status);
    if (made)
        begin_recording(made, NULL, queue);
    call_end(&call);
    return made;
}

// Both take a queue and a recording, then counts and lists of changes, and last an event.
#define QUALCOMM_HOOK(name, recording, ...)                                      \
    cl_int hook_##name(const struct library *library, PARAMETERS(__VA_ARGS__)) { \
        BEGIN(name, ARGUMENTS(__VA_ARGS__));                                     \
        struct queue *queue = queue_find(library, FIRST_ARGUMENT(__VA_ARGS__));  \
        events_await(queue, argument3, argument2);                               \
        work_settle(&call, queue);                                               \
        return end_replay(&call, queue, recording, LAST_ARGUMENT,                \
                          library->cl.name(ARGUMENTS(__VA_ARGS__)));             \
    }
QUALCOMM_HOOK(clEnqueueRecordingQCOM, argument12, QUEUE, cl_recording_qcom, CHANGES, CHANGES,
              CHANGES, CHANGES, EVENTS)
QUALCOMM_HOOK(clEnqueueRecordingSVMQCOM, argument16, QUEUE, cl_recording_qcom, CHANGES, CHANGES,
              CHANGES, CHANGES, CHANGES, CHANGES, EVENTS)
