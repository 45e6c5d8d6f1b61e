#include "spares.h"

#include "callbacks.h"
#include "state.h"

cl_event spares_take(struct queue *queue, struct standin **list) {
    struct standin *standin = queue->replay->spare_events;
    if (!standin)
        return NULL;
    atomic_store_explicit(&queue->replay->spare_events, standin->next, memory_order_relaxed);
    standin->next = *list;
    *list = standin;
    return standin_handle(standin);
}

// A spare one already has the reference that the program will get.
static void add_spare(struct queue *queue, struct standin *standin) {
    standin_retain(standin->library, standin_handle(standin));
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

void spares_stock(struct queue *queue) {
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
        each->library->cl.clSetUserEventStatus(standin_handle(each), status);
        callbacks_announce(each, status);
        standin_release(each->library, standin_handle(each));
    }
}

// The driver's count is asked too, because a function that we do not know may have kept the event.
static bool is_unwanted(const struct standin *standin) {
    cl_uint references = 0;
    if (standin->object.references == 1)
        standin->library->cl.clGetEventInfo(standin_handle(standin), CL_EVENT_REFERENCE_COUNT,
                                            sizeof references, &references, NULL);
    return references == 1;
}

void spares_settle(struct queue *queue, struct standin *list, cl_event end, cl_int error) {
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

void spares_discard(struct standin *spares) {
    for (struct standin *each = spares; each; each = each->next)
        standin_release(each->library, standin_handle(each));
    complete(NULL, CL_COMPLETE, spares);
}
