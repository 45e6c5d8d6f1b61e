#include "callbacks.h"

#include "../../hooks/call.h"
#include "../worker.h"
#include "standin.h"

#define MOMENT (2 * MILLISECOND)

struct callback {
    struct callback *next;
    const struct library *library;
    cl_event event;
    cl_int when, status;
    cl_event_callback function;
    void *data;
    struct point point;
    bool keeps_event;
};

atomic_int callbacks_in_place;

static atomic_bool is_relaying;
static struct relay {
    struct lock lock;
    struct callback *first, **last;
    atomic_int unfinished;
    atomic_bool is_awaited;
} relay;

static pthread_key_t key; // set on a thread while it runs a callback
static bool has_key;

__attribute__((constructor)) static void make_key(void) {
    has_key = pthread_key_create(&key, NULL) == 0;
}

static void run(struct callback *callback) {
    struct callback copy = *callback;
    free(callback);
    ASSERT_NO_LOCK();
    bool is_outermost = copy.keeps_event && has_key && !pthread_getspecific(key);
    if (is_outermost)
        pthread_setspecific(key, &copy);
    copy.function(copy.event, copy.status < 0 ? copy.status : copy.when, copy.data);
    if (is_outermost)
        pthread_setspecific(key, NULL);
    if (copy.keeps_event)
        standin_release(copy.library, copy.event);
}

static bool run_relayed(void) {
    lock_take(&relay.lock);
    struct callback *all = relay.first;
    relay.first = NULL;
    lock_release(&relay.lock);
    for (struct callback *each = all, *next; each; each = next) {
        next = each->next;
        run(each);
        if (--relay.unfinished == 0 && atomic_exchange(&relay.is_awaited, false))
            system_wake(&relay.unfinished);
    }
    return false;
}

static void *serve(void *unused);
static struct worker worker = {.name = "clprobe-calls", .routine = serve, .work = run_relayed};
static void *serve(void *unused) {
    return (void)unused, worker_serve(&worker);
}

static bool is_anything_held(void) {
    bool is_held = false;
    FOR_EACH_QUEUE(queue) {
        lock_take(&queue->lock);
        is_held |= queue_holds_launches(queue);
        lock_release(&queue->lock);
    }
    return is_held;
}

// Where strategies take turns, the others' callbacks stay as they were, and so do their costs.
static bool must_relay(void) {
    unsigned turn = HAS_RECORDER ? turns_current() : 0;
    bool may_hold = gate_strategy(turns_variant(turn))->replay && gate_reason() == NULL;
    return is_relaying && (may_hold || relay.unfinished || is_anything_held());
}

static void arrive(cl_event event, cl_int status, void *state) {
    (void)event;
    struct callback *callback = state;
    callback->status = status;
    if (callback->point.queue)
        call_note_callback(callback->point);
    if (!callback->keeps_event)
        return run(callback);
    if (!must_relay()) {
        callbacks_in_place++; // and only then look again, so that no holding can begin unseen
        bool stays = !must_relay();
        if (stays)
            run(callback);
        callbacks_in_place--;
        if (stays)
            return;
    }
    relay.unfinished++;
    lock_take(&relay.lock);
    *(relay.first ? relay.last : &relay.first) = callback;
    relay.last = &callback->next;
    lock_release(&relay.lock);
    if (!worker_call(&worker))
        run_relayed();
}

// The driver is not told. One that calls back in the order of asking would wait for the stand-in
// before it made the callback that completes it.
static cl_int add_to_standin(struct standin *standin, struct callback *callback) {
    lock_take(&standin->queue->lock);
    cl_int status = standin->status;
    struct callback **link = &standin->callbacks;
    while (*link)
        link = &(*link)->next;
    if (status > CL_COMPLETE)
        *link = callback;
    lock_release(&standin->queue->lock);
    if (status <= CL_COMPLETE)
        arrive(NULL, status, callback);
    return CL_SUCCESS;
}

void callbacks_announce(struct standin *standin, cl_int status) {
    lock_take(&standin->queue->lock);
    struct callback *all = standin->callbacks;
    standin->callbacks = NULL;
    standin->status = status;
    lock_release(&standin->queue->lock);
    for (struct callback *each = all, *next; each; each = next) {
        next = each->next;
        each->next = NULL;
        arrive(NULL, status, each);
    }
}

cl_int callbacks_set(const struct library *library, cl_event event, cl_int when,
                     cl_event_callback function, void *data, struct point point) {
    enum { CL_SUBMITTED = 2 };
    const union opencl *cl = DRIVER(&library->cl);
    bool may_relay = strategies.any_replay && cl->clRetainEvent && cl->clReleaseEvent;
    if (!event || !function || when < CL_COMPLETE || when > CL_SUBMITTED ||
        !(may_relay || point.queue))
        return cl->clSetEventCallback(event, when, function, data);
    struct callback *callback = malloc(sizeof *callback);
    if (!callback)
        return CL_OUT_OF_HOST_MEMORY;
    may_relay = may_relay && standin_retain(library, event) == CL_SUCCESS;
    *callback = (struct callback){NULL, library, event, when, 0, function, data, point, may_relay};
    struct standin *standin = standin_find(event);
    cl_int status = standin ? add_to_standin(standin, callback)
                            : cl->clSetEventCallback(event, when, arrive, callback);
    if (status && may_relay)
        standin_release(library, event);
    if (status)
        free(callback);
    return status;
}

void callbacks_begin_relaying(void) {
    is_relaying = true;
}

bool callbacks_run_here(void) {
    return has_key && pthread_getspecific(key);
}

void callbacks_catch_up(void) {
    if (!relay.unfinished || callbacks_run_here())
        return;
    int error = errno;
    for (int64_t left = MOMENT, end = clock_wall() + left; left > 0; left = end - clock_wall()) {
        relay.is_awaited = true;
        int unfinished = relay.unfinished;
        if (!unfinished)
            break;
        system_sleep_while(&relay.unfinished, unfinished, &(struct timespec){0, (long)left});
    }
    errno = error;
}

void callbacks_abandon(void) {
    relay = (struct relay){0};
    callbacks_in_place = is_relaying = 0;
    worker_abandon(&worker);
}
