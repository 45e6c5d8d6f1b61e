#include "watchdog.h"

#include "../cures/flush.h"
#include "../cures/replay.h"
#include "call.h"

// Work goes out after a silence of one to two of these. That is far longer than a program takes
// between two launches, and short beside a frame.
#define LOOK_EVERY (5 * MILLISECOND)

enum state { UNSTARTED, STARTING, RUNNING, FAILED };

static _Atomic(enum state) state;
static atomic_int armed;

static bool holds_back(const struct queue *queue) {
    return queue_handle(queue) && (replay_is_holding(queue) || queue->flush_owed);
}

// The work is booked as a flush, which is what it amounts to.
static void send(struct queue *queue, const struct library *library) {
    struct call call;
    if (!call_begin(&call, library, FUNCTION_clFlush))
        return;
    lock_take(&queue->lock);
    if (holds_back(queue)) {
        replay_end_run(queue);
        flush_note(queue);
        library->cl.clFlush(queue_handle(queue));
    }
    lock_release(&queue->lock);
    call_end(&call);
}

// True if something is still held back.
static bool look(bool is_patient) {
    bool waiting = false;
    FOR_EACH_QUEUE(queue) {
        lock_take(&queue->lock);
        bool holds = holds_back(queue), is_silent = queue->watched == queue->sent;
        const struct library *library = queue->facts.library;
        queue->watched = queue->sent;
        lock_release(&queue->lock);
        if (holds && (is_silent || !is_patient))
            send(queue, library);
        else
            waiting |= holds;
    }
    return waiting;
}

static void *watch(void *unused) {
    prctl(PR_SET_NAME, "clprobe-watch", 0, 0, 0);
    for (;;) {
        while (!armed)
            system_sleep_while(&armed, false, NULL);
        clock_sleep(LOOK_EVERY);
        armed = false; // before the look, so that whatever the look misses arms it again
        if (look(true))
            armed = true;
    }
    return unused;
}

void watchdog_send_all(void) {
    if (state == RUNNING && !queue_is_locked_by_me())
        look(false);
}

static void at_exit(void *unused) {
    (void)unused;
    if (!call_is_from_driver()) // as it is when a signal handler has interrupted a call
        watchdog_send_all();
}

bool watchdog_is_ready(void) {
    enum state seen = UNSTARTED;
    if (state == UNSTARTED && atomic_compare_exchange_strong(&state, &seen, STARTING)) {
        state = call_start_thread(watch) ? RUNNING : FAILED;
        // Registered this late, it runs before the driver's own handlers take the driver apart.
        __cxa_atexit(at_exit, NULL, NULL);
    }
    return state == RUNNING;
}

void watchdog_arm(void) {
    if (!atomic_load_explicit(&armed, memory_order_relaxed) && !atomic_exchange(&armed, true))
        system_wake(&armed);
}

void watchdog_abandon(void) {
    state = UNSTARTED;
    armed = false;
}
