// Hooks that make, keep and release events, and that set their callbacks.
#include "events.h"

#include "../cures/replay/callbacks.h"
#include "../cures/replay/replay.h"
#include "../cures/replay/standin.h"

// One of the program's. From its first wait list until it is set, the device may wait for it.
struct user_event {
    struct object object;
    atomic_int state;
};
enum { UNNAMED, NAMED, SET };

static struct table user_events;

void events_await(const struct queue *queue, cl_uint waits, const cl_event *wait_list) {
    for (cl_uint i = 0; wait_list && i < waits; i++) {
        struct user_event *user = table_find(&user_events, wait_list[i]);
        if (user && user->state == UNNAMED) {
            queue_may_await_host++; // first, so that the count is never too low
            queue_may_await_host -= !atomic_compare_exchange_strong(&user->state, &(int){0}, NAMED);
        } else if (!user && strategies.any_replay) {
            replay_reveal(wait_list[i], queue);
        }
    }
}

void events_add(const struct call *call, struct point point, const cl_event *event,
                bool is_standin) {
    if (!event)
        return;
    if (!is_standin)
        table_forget(&standin_table, *event);
    queue_note_event(*event, point);
    if (call_is_recorded(call)) {
        count_add(COUNT_EVENTS, 1);
        census_add(call->function, *event, 0);
    }
}

void events_abandon(void) {
    table_abandon(&user_events);
    table_abandon(&standin_table);
}

static void prepare(void *record, const void *unused) {
    (void)unused;
    ((struct user_event *)record)->state = UNNAMED;
}

cl_event hook_clCreateUserEvent(const struct library *library, cl_context context, cl_int *status) {
    BEGIN(clCreateUserEvent, context, status);
    cl_event event = library->cl.clCreateUserEvent(context, status);
    table_forget(&user_events, event);
    if (event && !table_add(&user_events, event, sizeof(struct user_event), prepare, NULL))
        queue_may_await_host++;
    if (event)
        events_add(&call, (struct point){0}, &event, false);
    call_end(&call);
    return event;
}

cl_int hook_clSetUserEventStatus(const struct library *library, cl_event event, cl_int state) {
    BEGIN(clSetUserEventStatus, event, state);
    // The event may be gone once it is set, because its callbacks can release it.
    struct user_event *user = state <= CL_COMPLETE ? table_find(&user_events, event) : NULL;
    bool was_named = user && atomic_exchange(&user->state, SET) == NAMED;
    cl_int status =
        standin_find(event) ? CL_INVALID_EVENT : library->cl.clSetUserEventStatus(event, state);
    queue_may_await_host -= was_named;
    call_end(&call);
    return status;
}

cl_int hook_clRetainEvent(const struct library *library, cl_event event) {
    BEGIN(clRetainEvent, event);
    struct user_event *user = table_find(&user_events, event);
    if (user)
        user->object.references++;
    cl_int status = standin_retain(library, event);
    if (!status && call_is_recorded(&call))
        census_retain(event);
    call_end(&call);
    return status;
}

cl_int hook_clReleaseEvent(const struct library *library, cl_event event) {
    BEGIN(clReleaseEvent, event);
    struct user_event *user = table_find(&user_events, event);
    if (user && --user->object.references == 0)
        table_remove(&user->object);
    if (call_is_recorded(&call))
        census_release(event);
    cl_int status = standin_release(library, event);
    call_end(&call);
    return status;
}

// A program may learn of its output in a callback. That is when its batch is done.
cl_int hook_clSetEventCallback(const struct library *library, cl_event event, cl_int when,
                               cl_event_callback function, void *data) {
    BEGIN(clSetEventCallback, event, when, function, data);
    bool matters = call_is_recorded(&call) && when == CL_COMPLETE;
    struct point point = matters ? queue_of_event(event) : (struct point){0};
    cl_int status = callbacks_set(library, event, when, function, data, point);
    call_end(&call);
    return status;
}
