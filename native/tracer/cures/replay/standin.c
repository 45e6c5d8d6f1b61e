#include "standin.h"

#include "callbacks.h"
#include "state.h"

struct table standin_table;

static cl_event handle_of(const struct standin *standin) {
    return (cl_event)standin->object.handle;
}

cl_event standin_take(struct queue *queue, struct standin **list) {
    struct standin *standin = queue->replay->spare_events;
    if (!standin)
        return NULL;
    atomic_store_explicit(&queue->replay->spare_events, standin->next, memory_order_relaxed);
    standin->next = *list;
    *list = standin;
    return handle_of(standin);
}

// A spare one already has the reference that the program will get.
static void add_spare(struct queue *queue, struct standin *standin) {
    standin_retain(standin->library, handle_of(standin));
    lock_take(&queue->lock);
    standin->next = queue->replay->spare_events;
    atomic_store_explicit(&queue->replay->spare_events, standin, memory_order_relaxed);
    lock_release(&queue->lock);
}

static void prepare(void *record, const void *owner) {
    struct standin *standin = record;
    standin->queue = (struct queue *)owner;
    standin->library = standin->queue->facts.library;
    standin->queue_handle = queue_handle(standin->queue);
    standin->is_held = true;
    standin->real = NULL;
    standin->status = CL_COMPLETE + 1;
    standin->callbacks = NULL;
}

void standin_stock(struct queue *queue) {
    const union opencl *cl = DRIVER(queue_functions(queue));
    cl_event event = cl->clCreateUserEvent(queue->replay->replayer.context, NULL);
    table_forget(&standin_table, event);
    struct standin *standin = table_add(&standin_table, event, sizeof *standin, prepare, queue);
    if (standin)
        add_spare(queue, standin);
    else if (event)
        cl->clReleaseEvent(event);
}

static void complete(cl_event end, cl_int status, void *list) {
    (void)end;
    for (struct standin *each = list, *next; each; each = next) {
        next = each->next;
        each->library->cl.clSetUserEventStatus(handle_of(each), status);
        callbacks_announce(each, status);
        standin_release(each->library, handle_of(each));
    }
}

// The driver's count is asked too, because a function that we do not know may have kept the event.
static bool is_unwanted(const struct standin *standin) {
    cl_uint references = 0;
    if (standin->object.references == 1)
        standin->library->cl.clGetEventInfo(handle_of(standin), CL_EVENT_REFERENCE_COUNT,
                                            sizeof references, &references, NULL);
    return references == 1;
}

void standins_send(struct queue *queue, struct standin *list, cl_event end, cl_int error) {
    const union opencl *cl = DRIVER(queue_functions(queue));
    struct standin *wanted = NULL; // in the order of their launches, which is the reverse
    for (struct standin *each = list, *next; each; each = next) {
        next = each->next;
        if (is_unwanted(each)) {
            add_spare(queue, each);
            continue;
        }
        each->next = wanted;
        wanted = each;
        if (end && !cl->clRetainEvent(end))
            each->real = end;
        each->is_held = false;
    }
    if (wanted && !end)
        complete(NULL, error ?: CL_OUT_OF_HOST_MEMORY, wanted);
    else if (wanted && cl->clSetEventCallback(end, CL_COMPLETE, complete, wanted))
        complete(end, cl->clWaitForEvents(1, &end), wanted);
}

void standins_discard(struct standin *spares) {
    for (struct standin *each = spares; each; each = each->next)
        standin_release(each->library, handle_of(each));
    complete(NULL, CL_COMPLETE, spares);
}

cl_int standin_retain(const struct library *library, cl_event event) {
    struct standin *standin = standin_find(event);
    if (standin)
        standin->object.references++;
    return DRIVER(&library->cl)->clRetainEvent(event);
}

cl_int standin_release(const struct library *library, cl_event event) {
    struct standin *standin = standin_find(event);
    if (standin && --standin->object.references == 0) {
        cl_event real = standin->real;
        table_remove(&standin->object);
        if (real)
            library->cl.clReleaseEvent(real);
    }
    return DRIVER(&library->cl)->clReleaseEvent(event);
}

cl_event *standins_replace(cl_uint count, const cl_event *events) {
    cl_event *copy = NULL;
    for (cl_uint i = 0; events && i < count; i++) {
        const struct standin *standin = standin_find(events[i]);
        if (!standin || !standin->real)
            continue;
        if (!copy && (copy = malloc(count * sizeof *copy)))
            memcpy(copy, events, count * sizeof *copy);
        if (copy)
            copy[i] = standin->real;
    }
    return copy;
}

cl_int standin_describe(const struct standin *standin, cl_uint query, size_t size, void *value,
                        size_t *needed) {
    cl_event real = query == CL_EVENT_COMMAND_EXECUTION_STATUS ? standin->real : NULL;
    cl_int status = DRIVER(&standin->library->cl)
                        ->clGetEventInfo(real ?: handle_of(standin), query, size, value, needed);
    if (!status && value && query == CL_EVENT_COMMAND_QUEUE)
        memcpy(value, &standin->queue_handle, sizeof standin->queue_handle);
    if (!status && value && query == CL_EVENT_COMMAND_TYPE)
        memcpy(value, &(cl_uint){CL_COMMAND_NDRANGE_KERNEL}, sizeof(cl_uint));
    return status;
}
