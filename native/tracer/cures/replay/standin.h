// The event of a launch that is held: a stand-in, which completes when the held work has.
//
// It is a real user event, so the program can hand it to any function, even one that we do not
// know.
#pragma once

#include "../../objects/queue.h"

struct standin {
    struct object object; // each reference has its like in the driver, and one is ours
    struct standin *next;
    struct queue *queue;
    const struct library *library;
    cl_command_queue queue_handle;
    atomic_bool is_held;
    _Atomic(cl_event) real; // the end of the work, once it has been sent

    // These change under the queue's lock.
    cl_int status;              // above CL_COMPLETE until the work has ended
    struct callback *callbacks; // the program's, until then
};

extern struct table standin_table;

// NULL for any other event.
static inline struct standin *standin_find(cl_event event) {
    return table_find(&standin_table, event);
}

static inline cl_event standin_handle(const struct standin *standin) {
    return (cl_event)standin->object.handle;
}

// No lock may be held for the rest.

// These take any event, and pass the call on to the driver.
cl_int standin_retain(const struct library *library, cl_event event);
cl_int standin_release(const struct library *library, cl_event event);

// A copy of a list of events, with the end of its work in the place of each stand-in. Waiting for
// that flushes its queue, as a launch's own event would. NULL if the list has no stand-in.
cl_event *standins_replace(cl_uint count, const cl_event *events);

// Answers clGetEventInfo as the launch's own event would. Its work must have been sent if the
// status is asked for.
cl_int standin_describe(const struct standin *standin, cl_uint query, size_t size, void *value,
                        size_t *needed);
