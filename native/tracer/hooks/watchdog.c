#include "watchdog.h"

#include "../cures/replay/callbacks.h"
#include "../cures/replay/replay.h"
#include "../cures/replay/standin.h"
#include "../cures/worker.h"
#include "call.h"
#include "events.h"

// Work goes out after a silence of one to two of these. That is far longer than a program takes
// between two launches, and short beside a frame.
#define LOOK_EVERY (5 * MILLISECOND)

static bool holds_back(const struct queue *queue) {
    return queue_handle(queue) && (queue_holds_launches(queue) || queue->flush_owed);
}

// The work is booked as the flush that it ends with.
static void send(struct queue *queue, const struct library *library, bool is_silent) {
    struct call call;
    bool is_booked = call_begin(&call, library, FUNCTION_clFlush);
    lock_take(&queue->lock);
    if (is_silent) {
        queue->flush_owed |= holds_back(queue);
        replay_time_out(queue);
    }
    queue->flush_is_urgent = true;
    lock_release(&queue->lock);
    outbox_send(queue);
    if (is_booked)
        call_end(&call);
}

// True if something is still held back.
static bool look(void) {
    bool is_waiting = false;
    FOR_EACH_QUEUE(queue) {
        lock_take(&queue->lock);
        bool holds = holds_back(queue), is_silent = queue->watched == queue->sent && !queue->sender;
        const struct library *library = queue->facts.library;
        queue->watched = queue->sent;
        lock_release(&queue->lock);
        if (holds && is_silent)
            send(queue, library, true);
        is_waiting |= holds && !is_silent;
    }
    return is_waiting;
}

static void *serve(void *unused);
static struct worker worker = {
    .name = "clprobe-watch", .routine = serve, .work = look, .delay = LOOK_EVERY};
static void *serve(void *unused) {
    return (void)unused, worker_serve(&worker);
}

static void send_all(void) {
    if (queue_is_locked_by_me())
        return;
    FOR_EACH_QUEUE(queue) {
        lock_take(&queue->lock);
        replay_interrupt(queue);
        const struct library *library = holds_back(queue) ? queue->facts.library : NULL;
        lock_release(&queue->lock);
        if (library)
            send(queue, library, false);
    }
}

static void at_exit(void *unused) {
    (void)unused;
    if (call_is_from_driver()) // as it is when a signal handler has interrupted a call
        return;
    send_all();
    callbacks_catch_up();
}

void watchdog_prepare(void) {
    gate_set_sender(send_all);
}

void watchdog_arm(void) {
    static atomic_bool has_handler;
    // Registered this late, it runs before the driver's own handlers take the driver apart.
    if (!has_handler && !atomic_exchange(&has_handler, true)) {
        watchdog_prepare();
        __cxa_atexit(at_exit, NULL, NULL);
    }
    if (worker_call(&worker))
        return;
    watchdog_prepare(); // another thread may not have got that far yet
    gate_close("no thread could be started");
}

void watchdog_abandon(void) {
    worker_abandon(&worker);
    callbacks_abandon();
    events_abandon();
    resource_abandon();
}
