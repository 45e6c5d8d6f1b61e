// Hooks that make and free queues. Where we change a queue's properties, the program is still
// told of those that it asked for.
#include "../binding/reach.h"
#include "../cures/replay/callbacks.h"
#include "../cures/replay/replay.h"
#include "../cures/replay/survey.h"
#include "../cures/sleep.h"
#include "../cures/throttle.h"
#include "../recorder/device_times.h"
#include "../shipped/shipped.h"
#include "watchdog.h"
#include "work.h"

// The value of a property in a list of pairs, or NULL.
static cl_ulong *value_of(cl_ulong *list, cl_ulong property) {
    for (; *list; list += 2)
        if (*list == property)
            return list + 1;
    return NULL;
}

static cl_ulong *add_property(cl_ulong *list, cl_ulong property) {
    while (*list && *list != property)
        list += 2;
    *list = property;
    return list + 1;
}

// The queue with our changes, or NULL if there are none to make or the driver refuses them.
// `list` is a copy of the program's properties, with room for two more.
static cl_command_queue make_altered(struct queue_facts *facts, cl_context context, cl_ulong *list,
                                     bool has_only_flags) {
    const union opencl *cl = &facts->library->cl;
    shipped_check_device(cl, facts->device);
    if (facts->flags & (CL_QUEUE_ON_DEVICE | CL_QUEUE_RECORDABLE_QCOM))
        return NULL;
    bool throttle = !value_of(list, CL_QUEUE_THROTTLE_KHR) && throttle_fits(cl, facts->device);
    bool profile = device_times_wanted && !(facts->flags & CL_QUEUE_PROFILING_ENABLE);
    if (throttle)
        *add_property(list, CL_QUEUE_THROTTLE_KHR) = CL_QUEUE_THROTTLE_LOW_KHR;
    if (profile)
        *add_property(list, CL_QUEUE_PROPERTIES) |= CL_QUEUE_PROFILING_ENABLE;

    cl_command_queue made = NULL;
    if (throttle || (profile && !has_only_flags))
        made = cl->clCreateCommandQueueWithProperties(context, facts->device, list, NULL);
    else if (profile)
        made = cl->clCreateCommandQueue(context, facts->device,
                                        facts->flags | CL_QUEUE_PROFILING_ENABLE, NULL);
    facts->altered = made;
    facts->throttled = made && throttle;
    facts->profiling_added = made && profile;
    return made;
}

static void close_queue(struct queue *queue) {
    replay_close(queue);
    device_times_collect(queue, true);
    lock_take(&queue->lock);
    survey_close(queue);
    if (queue->batches)
        batches_cut(queue);
    queue->finished = queue->sent;
    table_remove(&queue->object);
    lock_release(&queue->lock);
}

static void prepare_cures(struct call *call, struct queue *queue) {
    if (queue->facts.flags & (CL_QUEUE_ON_DEVICE | CL_QUEUE_RECORDABLE_QCOM))
        return;
    call_book_lap(call, call->phase);
    reach_refresh();
    // OpenCL forbids making a queue in a callback, but a test that waits must not rely on that.
    bool is_in_callback = call->outer >= 0 || callbacks_run_here();
    bool may_test = gate_is_on() && !is_in_callback;
    if (may_test && strategies.any_wait)
        queue->trusts_reads = sleep_trusts_reads(queue);
    if (may_test && strategies.any_replay && !gate_reason()) {
        watchdog_prepare();
        replay_open(queue);
    }
    if (!strategies.any_replay && call_is_recorded(call))
        survey_open(queue);
    call_book_lap(call, PHASE_PROBE);
}

static cl_command_queue end_making(struct call *call, cl_command_queue made,
                                   const struct queue_facts *facts, cl_int *status) {
    struct queue *stale = table_find(&queue_table, made);
    if (stale)
        close_queue(stale);
    struct queue *queue = queue_add(made, *facts);
    if (call_is_recorded(call))
        census_made(&call->library->cl, call->function, made, call->begin);
    if (queue)
        prepare_cures(call, queue);
    if (facts->altered && status)
        *status = CL_SUCCESS;
    call_end(call);
    return made;
}

cl_command_queue hook_clCreateCommandQueue(const struct library *library, cl_context context,
                                           cl_device_id device, cl_ulong flags, cl_int *status) {
    BEGIN(clCreateCommandQueue, context, device, flags, status);
    struct queue_facts facts = {.library = library, .device = device, .flags = flags};
    cl_ulong list[MOST_PROPERTIES] = {CL_QUEUE_PROPERTIES, flags};
    cl_command_queue made = make_altered(&facts, context, list, true)
                                ?: library->cl.clCreateCommandQueue(context, device, flags, status);
    return end_making(&call, made, &facts, status);
}

cl_command_queue hook_clCreateCommandQueueWithProperties(const struct library *library,
                                                         cl_context context, cl_device_id device,
                                                         const cl_ulong *asked, cl_int *status) {
    BEGIN(clCreateCommandQueueWithProperties, context, device, asked, status);
    struct queue_facts facts = {.library = library, .device = device};
    size_t length = 0;
    for (; asked && asked[length]; length += 2)
        facts.flags = asked[length] == CL_QUEUE_PROPERTIES ? asked[length + 1] : facts.flags;
    cl_command_queue made = NULL;
    if (length < MOST_PROPERTIES) {
        cl_ulong list[MOST_PROPERTIES + 4] = {0};
        for (size_t i = 0; i < length; i++)
            list[i] = facts.properties[i] = asked[i];
        facts.property_count = asked ? length + 1 : 0;
        made = make_altered(&facts, context, list, false);
    }
    made = made ?: library->cl.clCreateCommandQueueWithProperties(context, device, asked, status);
    return end_making(&call, made, &facts, status);
}

cl_int hook_clGetCommandQueueInfo(const struct library *library, cl_command_queue handle,
                                  cl_uint query, size_t size, void *value, size_t *needed) {
    BEGIN(clGetCommandQueueInfo, handle, query, size, value, needed);
    const struct queue *queue = table_find(&queue_table, handle);
    __auto_type ask = library->cl.clGetCommandQueueInfo;
    cl_int status;
    if (queue && queue->facts.altered && query == CL_QUEUE_PROPERTIES_ARRAY) {
        size_t length = queue->facts.property_count * sizeof(cl_ulong), ours;
        status = ask(handle, query, 0, NULL, &ours); // before OpenCL 3.0 there is no such query
        status = status ?: value && size < length ? CL_INVALID_VALUE : CL_SUCCESS;
        if (!status && value)
            memcpy(value, queue->facts.properties, length);
        if (!status && needed)
            *needed = length;
    } else {
        status = ask(handle, query, size, value, needed);
    }
    if (!status && value && query == CL_QUEUE_PROPERTIES && queue && queue->facts.profiling_added)
        *(cl_ulong *)value &= ~(cl_ulong)CL_QUEUE_PROFILING_ENABLE;
    call_end(&call);
    return status;
}

cl_int hook_clGetEventProfilingInfo(const struct library *library, cl_event event, cl_uint query,
                                    size_t size, void *value, size_t *needed) {
    BEGIN(clGetEventProfilingInfo, event, query, size, value, needed);
    cl_command_queue handle = NULL;
    if (device_times_wanted && library->cl.clGetEventInfo)
        library->cl.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof handle, &handle, NULL);
    const struct queue *queue = table_find(&queue_table, handle);
    cl_int status = queue && queue->facts.profiling_added
                        ? CL_PROFILING_INFO_NOT_AVAILABLE
                        : library->cl.clGetEventProfilingInfo(event, query, size, value, needed);
    call_end(&call);
    return status;
}

cl_int hook_clRetainCommandQueue(const struct library *library, cl_command_queue handle) {
    BEGIN(clRetainCommandQueue, handle);
    cl_int status = library->cl.clRetainCommandQueue(handle);
    struct queue *queue = status ? NULL : queue_find(library, handle);
    if (queue)
        queue->object.references++;
    if (queue && call_is_recorded(&call))
        census_retain(handle);
    call_end(&call);
    return status;
}

// Releasing a queue flushes it. The watchdog does that for a queue that lives on.
cl_int hook_clReleaseCommandQueue(const struct library *library, cl_command_queue handle) {
    BEGIN(clReleaseCommandQueue, handle);
    struct queue *queue = table_find(&queue_table, handle);
    if (queue && --queue->object.references == 0)
        close_queue(queue);
    if (call_is_recorded(&call))
        census_release(handle);
    cl_int status = library->cl.clReleaseCommandQueue(handle);
    call_end(&call);
    return status;
}
