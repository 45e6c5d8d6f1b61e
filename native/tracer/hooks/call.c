#include "call.h"

#include "../../inside/signals.h"
#include "../recorder/samples.h"

atomic_bool call_track_is_lost;
static atomic_bool has_sampler;

void call_lose_track(void) {
    call_track_is_lost = true;
}

bool call_start_thread(void *(*routine)(void *)) {
    struct thread *thread = thread_existing();
    // The first pthread_create in line, which may be a sanitizer's and not ours.
    __typeof__(&pthread_create) create = dlsym(dlopen(NULL, RTLD_LAZY), "pthread_create");
    create = create ?: pthread_create;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); // a new thread inherits the mask
    thread->starting_own = true;
    pthread_t id;
    bool started = create(&id, NULL, routine, NULL) == 0;
    thread->starting_own = false;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

struct thread *call_enrol(void) {
    struct thread *thread = thread_enrol(process_start());
    if (!thread)
        call_lose_track();
    else if (thread->recording && !atomic_exchange(&has_sampler, true))
        call_start_thread(samples_keep_taking);
    return thread;
}

bool call_is_from_driver(void) {
    struct thread *thread = thread_existing();
    return thread && (thread->family || thread->origin);
}

// A call from inside another. To another library, it is the first call being forwarded. To the
// same one, it comes from a callback of the program's, and is a call like any other. But if the
// driver ran that callback while a cure was sending launches, the cure cannot be entered again.
static bool may_nest(const struct thread *thread, const struct library *library) {
    if (thread->family != library->family)
        return false;
    if (queue_is_locked_by_me()) {
        call_lose_track();
        return false;
    }
    return true;
}

bool call_begin(struct call *call, const struct library *library, enum function function) {
    struct thread *thread = thread_existing() ?: call_enrol();
    if (!thread || (thread->family && !may_nest(thread, library)))
        return false;
    call_enter(call, library, function, thread);
    return true;
}

void call_book_lap(struct call *call, enum phase phase) {
    call_book(call, phase, call_lap(call));
}

void call_end(struct call *call) {
    call_book_lap(call, call_phases[call->function]);
    call_tally(call);
    call_leave(call);
}

void call_abandon(void) {
    has_sampler = false;
}

void call_begin_split(struct call *call, struct split *split) {
    struct queue *queue = split->queue;
    if (!call_is_recorded(call) || !queue || !(queue->splits ?: split_prepare(queue))) {
        split->queue = NULL;
        return;
    }
    bool may_be_due = split->kind == SPLIT_BLOCKING || (queue->splits->wanted && call->outer < 0);
    if (!split->busy || !may_be_due)
        return;
    call_book_lap(call, PHASE_PROBE);
    if (split_drain(split, call->thread))
        call_book_lap(call, PHASE_WAIT);
}

void call_end_split(struct call *call, const struct split *split, enum phase phase,
                    struct cost whole) {
    struct cost wait = {0, 0};
    bool known = false, blocking = split->kind == SPLIT_BLOCKING;
    if (split->queue && call_is_recorded(call))
        wait = split_wait(split, call->thread, whole, &known);
    if (blocking && split->busy)
        call_flag(call, known ? SPAN_SPLIT : SPAN_UNSPLIT);
    if (!blocking && wait.wall) {
        call_flag(call, SPAN_SPLIT);
        count_add(COUNT_HIDDEN_WAITS, 1);
        if (call->strategy->wait != WAIT_ORIGINAL)
            count_add(COUNT_WAIT_IS_HIDDEN, 1);
    }
    call_book(call, PHASE_WAIT, wait);
    call_book(call, phase, (struct cost){whole.cpu - wait.cpu, whole.wall - wait.wall});
}
