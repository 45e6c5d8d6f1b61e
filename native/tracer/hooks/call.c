#include "call.h"

#include "../../inside/signals.h"
#include "../binding/linker.h"
#include "../recorder/device_times.h"

pthread_key_t thread_key;
atomic_bool thread_has_key;

static struct lock key_lock;
static atomic_bool has_watcher;

// For a call that cannot be followed. gate_close would take locks, which this thread may hold.
static void pass_unseen(void) {
    gate_state |= GATE_CLOSED;
}

bool call_start_thread(void *(*routine)(void *)) {
    UNNOTICED;
    struct thread *thread = thread_existing() ?: call_enrol();
    if (!thread)
        return false;
    // A fault on a thread that blocks its signal kills the process, past the program's handler.
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, 31 /* SIGSYS */};
    sigset_t all, before;
    sigfillset(&all);
    for (size_t i = 0; i < COUNT(faults); i++)
        sigdelset(&all, faults[i]);
    pthread_sigmask(SIG_SETMASK, &all, &before); // a new thread inherits the mask
    thread->starting_own = true;
    pthread_t id;
    bool started = linker()->pthread_create(&id, NULL, routine, NULL) == 0;
    thread->starting_own = false;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static void retire(void *state) {
    struct thread *thread = state;
    accounts_close(&thread->accounts);
    free(thread);
}

struct thread *call_enrol(void) {
    UNNOTICED;
    bool recording = process_start();
    lock_take(&key_lock);
    thread_has_key = thread_has_key || pthread_key_create(&thread_key, retire) == 0;
    lock_release(&key_lock);
    struct thread *thread = thread_has_key ? calloc(1, sizeof *thread) : NULL;
    if (!thread) {
        pass_unseen();
        return NULL;
    }
    thread->function = -1;
    if (recording)
        accounts_open(&thread->accounts);
    pthread_setspecific(thread_key, thread);
    if (HAS_RECORDER && recording && !atomic_exchange(&has_watcher, true))
        call_start_thread(process_keep_watch);
    return thread;
}

bool call_is_from_driver(void) {
    struct thread *thread = thread_existing();
    return thread && (thread->family || thread->origin);
}

// A call from inside another. To another library, it is the first call being forwarded. To the
// same one, it comes from a callback of the program's, and is a call like any other. But a signal
// handler may have interrupted a hook that holds a lock, and its call can only be passed on unseen.
static bool may_nest(const struct thread *thread, const struct library *library) {
    if (thread->family != library->family)
        return false;
    if (queue_is_locked_by_me()) {
        pass_unseen();
        return false;
    }
    return true;
}

bool call_begin(struct call *call, const struct library *library, enum function function) {
    if (library_only_forwards(library, function))
        return false;
    struct thread *thread = thread_existing() ?: call_enrol();
    if (!thread || (thread->family && !may_nest(thread, library)))
        return false;
    call_enter(call, library, function, thread);
    return true;
}

void call_book_lap(struct call *call, enum phase phase) {
    call_book_own(call, phase);
}

// A call such as a release names no queue, so the one that its thread used last stands in.
static bool has_launches_ahead(struct queue *queue) {
    if (!queue || lock_is_mine(&queue->lock))
        return false;
    lock_take(&queue->lock);
    bool has_any = queue->last_launch > queue->finished;
    lock_release(&queue->lock);
    return has_any;
}

void call_record(struct thread *thread, enum function function, enum phase phase, int64_t begin,
                 struct cost cost) {
    uint32_t flags = has_launches_ahead(thread->last_queue) ? CALL_BUSY : 0;
    calls_add(&thread->accounts, (struct call_record){.function = (uint16_t)function,
                                                      .phase = (uint16_t)phase,
                                                      .flags = flags,
                                                      .begin = begin,
                                                      .cpu = cost.cpu,
                                                      .wall = cost.wall});
}

void call_end(struct call *call) {
    call_book_lap(call, call->phase);
    call_tally(call);
    call_leave(call);
}

void call_end_wait(struct call *call, int span_flags, uint64_t step) {
    call_tally(call);
    call->thread->polling = false;
    accounts_close_span(call_accounts(call), span_flags, step);
    call_leave(call);
}

void call_note_command(const struct call *call, struct queue *queue) {
    if (call_batches(call, queue))
        queue->batches->last_call = call_accounts(call)->mark;
}

void call_note_flush(const struct call *call, struct queue *queue) {
    if (call_batches(call, queue))
        batches_add_flush(queue, call->begin);
}

void call_note_batch_end(const struct call *call, struct queue *queue, int flags) {
    if (call_batches(call, queue))
        batches_close(queue, flags, call->begin);
}

static void finish_batches(struct point point, int64_t now) {
    lock_take(&point.queue->lock);
    if (point.queue->batches)
        batches_finish(point.queue, point.position, now);
    lock_release(&point.queue->lock);
}

void call_note_finish(struct call *call, struct point point) {
    if (!point.queue || !call_is_recorded(call))
        return;
    finish_batches(point, call_accounts(call)->mark);
    if (device_times_wanted) {
        device_times_collect(point.queue, false);
        call_book_lap(call, PHASE_PROBE);
    }
}

void call_note_callback(struct point point) {
    if (HAS_RECORDER && point.queue && !lock_is_mine(&point.queue->lock))
        finish_batches(point, clock_wall());
    if (outputs_wanted)
        outputs_digest_ready();
}

void call_abandon(void) {
    has_watcher = false;
    lock_release(&key_lock);
    // A call that is under way keeps its thread's state. The next one begins afresh.
    if (thread_has_key)
        pthread_setspecific(thread_key, NULL);
}
