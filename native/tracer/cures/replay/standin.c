#include "standin.h"

struct table standin_table;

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
    cl_int status =
        DRIVER(&standin->library->cl)
            ->clGetEventInfo(real ?: standin_handle(standin), query, size, value, needed);
    if (!status && value && query == CL_EVENT_COMMAND_QUEUE)
        memcpy(value, &standin->queue_handle, sizeof standin->queue_handle);
    if (!status && value && query == CL_EVENT_COMMAND_TYPE)
        memcpy(value, &(cl_uint){CL_COMMAND_NDRANGE_KERNEL}, sizeof(cl_uint));
    return status;
}
