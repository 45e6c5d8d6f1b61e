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
    return queue_handle(queue) && (replay_is_holding(queue) || queue->flush_owed);
}

// The caller has the queue's lock, and loses it. The work is booked as the flush that it ends with.
static void send(struct queue *queue) {
    const struct library *library = queue->facts.library;
    queue->flush_is_urgent = true;
    lock_release(&queue->lock);
    struct call call;
    bool is_booked = call_begin(&call, library, FUNCTION_clFlush);
    outbox_send(queue);
    if (is_booked)
        call_end(&call);
}

// True if something is still held back.
static bool look(void) {
    bool is_waiting = false;
    FOR_EACH_QUEUE(queue) {
        lock_take(&queue->lock);
        bool is_silent = queue->watched == queue->sent && !queue->sender;
        queue->watched = queue->sent;
        if (holds_back(queue) && is_silent) {
            queue->flush_owed = true;
            replay_time_out(queue);
            send(queue);
        } else {
            is_waiting |= holds_back(queue);
            lock_release(&queue->lock);
        }
    }
    return is_waiting;
}

static void *serve(void *unused);
static struct worker worker = {
    .name = "clprobe-watch", .routine = serve, .work = look, .delay = LOOK_EVERY};
static void *serve(void *unused) {
    return (void)unused, worker_serve(&worker);
}

void watchdog_send_all(void) {
    if (!(strategies.any_replay || strategies.any_flush) || queue_is_locked_by_me())
        return;
    FOR_EACH_QUEUE(queue) {
        lock_take(&queue->lock);
        replay_interrupt(queue);
        if (holds_back(queue))
            send(queue);
        else
            lock_release(&queue->lock);
    }
}

static void at_exit(void *unused) {
    (void)unused;
    if (call_is_from_driver()) // as it is when a signal handler has interrupted a call
        return;
    watchdog_send_all();
    callbacks_catch_up();
}

void watchdog_arm(void) {
    static atomic_bool has_handler;
    // Registered this late, it runs before the driver's own handlers take the driver apart.
    if (!has_handler && !atomic_exchange(&has_handler, true))
        __cxa_atexit(at_exit, NULL, NULL);
    if (!worker_call(&worker))
        gate_close("no thread could be started");
}

void watchdog_abandon(void) {
    worker_abandon(&worker);
    callbacks_abandon();
    events_abandon();
    resource_abandon();
}
