#include "replay.h"

#include "../../recorder/counting.h"
#include "../gate.h"
#include "callbacks.h"
#include "learning.h"
#include "spares.h"

enum {
    MISSES_TO_FORGET = 8, // in a row, so that a program which has changed is not held up for ever
    STALE_AFTER = 16384,  // launches; only then does a step or a stretch make room for another
};
#define PAUSE (2 * MILLISECOND)

static enum count make_state(struct queue *queue, struct replay **made) {
    if (!queue_is_in_order(queue))
        return COUNT_REPLAY_OUT_OF_ORDER;
    if (queue->facts.flags & CL_QUEUE_PROFILING_ENABLE)
        return COUNT_REPLAY_PROFILED;
    struct abilities abilities = trial_of(queue);
    if (abilities.verdict != COUNT_REPLAY_APPLIED)
        return abilities.verdict;
    struct replay *replay = calloc(1, sizeof *replay);
    if (!replay ||
        replayer_open(&replay->replayer, queue_functions(queue), queue_handle(queue), NULL))
        return free(replay), COUNT_REPLAY_REFUSED;
    replay->abilities = abilities;
    *made = replay;
    return COUNT_REPLAY_APPLIED;
}

void replay_open(struct queue *queue) {
    struct replay *replay = NULL;
    enum count obstacle = make_state(queue, &replay);
    lock_take(&queue->lock);
    queue->replay = replay;
    queue->replay_obstacle = obstacle;
    lock_release(&queue->lock);
}

// Moving held launches to the outbox.

// They go as one replay if they are the whole of some stretch, and otherwise one by one.
static void pack(struct queue *queue, struct replay *replay) {
    struct parcel *parcel = replay->held;
    struct stretch *expected = parcel->stretch, *whole = expected;
    if (expected->length != parcel->count)
        whole = repertoire_stretch(&replay->repertoire, expected->steps, parcel->count);
    parcel->is_whole = whole && whole->state == STRETCH_READY;
    if (parcel->is_whole) {
        parcel->stretch = whole;
        whole->last_used = queue->sent;
        whole->misses = whole->silent_at = 0;
    } else if (++expected->misses >= MISSES_TO_FORGET) {
        repertoire_retire(&replay->repertoire, expected);
    }
    replay->held = NULL;
    queue->is_holding = false;
    queue->flush_needed |= parcel->standins != NULL;
    queue->flush_is_urgent = true;
    outbox_add(queue, parcel);

    bool has_flushed = replay->repeats.has_flushed; // since the last of them, not before the first
    replay->repeats.has_flushed = parcel->follows_flush;
    if (!repertoire_has_lost(parcel->stretch->steps, parcel->count))
        learning_add_parcel(queue, parcel);
    else if (!parcel->is_whole)
        count_add(COUNT_REPLAY_UNMATCHED, parcel->count);
    replay->repeats.has_flushed = has_flushed;
}

void replay_interrupt(struct queue *queue) {
    struct replay *replay = queue->replay;
    if (!replay)
        return;
    if (replay->held)
        pack(queue, replay);
    learning_cut(queue);
    repeats_interrupt(&replay->repeats);
    replay->interrupted = queue->sent;
    replay->flushed_at = 0;
}

// Twice at the same launch is no accident of scheduling.
void replay_time_out(struct queue *queue) {
    struct replay *replay = queue->replay;
    struct stretch *stretch = replay && replay->held ? replay->held->stretch : NULL;
    if (stretch) {
        uint32_t count = replay->held->count;
        if (stretch->silent_at == count) {
            repeats_cut(&replay->repeats, stretch->steps[count - 1]->key,
                        stretch->steps[count]->key);
            repertoire_retire(&replay->repertoire, stretch);
        }
        stretch->silent_at = count;
        replay_interrupt(queue);
    }
}

void replay_note_flush(struct queue *queue) {
    struct replay *replay = queue->replay;
    if (!replay)
        return;
    replay->repeats.has_flushed = true;
    if (replay->draft.calls && !replay->held)
        replay->flushed_at = clock_wall();
}

void replay_reveal(cl_event event, const struct queue *except) {
    const struct standin *standin = standin_find(event);
    struct point point = standin && standin->is_held ? (struct point){standin->queue, UINT64_MAX}
                                                     : queue_of_event(event);
    struct queue *queue = point.queue;
    if (!queue || queue == except || !queue->replay)
        return;
    lock_take(&queue->lock);
    // After a live launch it also ends the stretch, or we would hold launches there in vain.
    bool is_recent = queue->replay && point.position > queue->replay->interrupted;
    if (is_recent && (point.position == UINT64_MAX || !queue->is_holding))
        replay_interrupt(queue);
    bool must_send = point.position == UINT64_MAX && outbox_is_busy(queue);
    lock_release(&queue->lock);
    if (must_send)
        outbox_send(queue);
}

// Holding.

// Whether the program has learned of it. Only then are its results sure to be visible.
static bool is_known_to_be_over(const struct queue *waiter, cl_event event) {
    const union opencl *cl = queue_functions(waiter);
    struct point point = queue_of_event(event);
    cl_context context = NULL;
    cl_int status = CL_INVALID_EVENT;
    if (!point.queue || !queue_has_finished(point))
        return false;
    cl->clGetEventInfo(event, CL_EVENT_CONTEXT, sizeof context, &context, NULL);
    cl->clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return status == CL_COMPLETE && context == waiter->replay->replayer.context;
}

// What becomes of a launch that waits for a failed command is left to the driver.
static bool is_satisfied(const struct queue *queue, cl_event event) {
    const struct standin *standin = standin_find(event);
    __auto_type ask = DRIVER(queue_functions(queue))->clGetEventInfo;
    cl_command_queue own = standin ? standin->queue_handle : NULL;
    cl_int status = CL_COMPLETE;
    if (!standin && event && !ask(event, CL_EVENT_COMMAND_QUEUE, sizeof own, &own, NULL))
        ask(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return own == queue_handle(queue) ? status >= CL_COMPLETE : is_known_to_be_over(queue, event);
}

static enum count obstacle_to(struct offer *offer, const struct queue *queue,
                              const struct range *range, cl_uint waits, const cl_event *wait_list) {
    if (queue->replay_obstacle != COUNT_REPLAY_APPLIED)
        return queue->replay_obstacle;
    if (!gate_may_hold())
        return COUNT_REPLAY_UNSEEN;
    if (!waits != !wait_list || (waits && !queue->replay->abilities.events))
        return COUNT_REPLAY_WAIT_LIST;
    for (cl_uint i = 0; i < waits; i++) {
        if (!is_satisfied(queue, wait_list[i]))
            return COUNT_REPLAY_WAIT_LIST;
        // A stand-in would only hold the device up until its callback had come.
        offer->needs_no_wait_list |= standin_find(wait_list[i]) != NULL;
    }
    if (offer->event && !queue->replay->abilities.events)
        return COUNT_REPLAY_HAS_EVENTS;
    if (!launch_describe(&offer->launch, offer->kernel, range))
        return COUNT_REPLAY_UNKNOWN_ARGUMENT;
    return COUNT_REPLAY_APPLIED;
}

void replay_prepare(struct offer *offer, struct queue *queue, const struct kernel *kernel,
                    const struct range *range, cl_uint waits, const cl_event *wait_list,
                    cl_event *event) {
    offer->kernel = kernel;
    offer->event = event;
    offer->needs_no_wait_list = false;
    offer->obstacle = (struct obstacle){obstacle_to(offer, queue, range, waits, wait_list), -1};
    offer->needs_no_wait_list &= offer->obstacle.reason != COUNT_REPLAY_WAIT_LIST;
    if (event && !is_obstacle(offer->obstacle) && !queue->replay->spare_events &&
        queue->replay->may_hold)
        spares_stock(queue);
}

// The stretch that goes on with this launch: most often, the one that is expected.
static struct stretch *continuation(const struct replay *replay, const struct launch *launch) {
    struct stretch *expected = replay->held->stretch;
    uint32_t count = replay->held->count;
    const struct step *next = expected->steps[count];
    if (launch_equals(&next->launch, launch, next->open))
        return expected;
    return repertoire_continue(&replay->repertoire, expected->steps, count, launch);
}

static bool add_launch(struct queue *queue, struct parcel *parcel, struct stretch *stretch,
                       const struct offer *offer) {
    open_mask open = stretch->steps[parcel->count]->open;
    if ((offer->event && !queue->replay->spare_events) ||
        (open && !updates_add(&parcel->updates, parcel->count, &offer->launch, open)))
        return false;
    if (offer->event)
        *offer->event = spares_take(queue, &parcel->standins);
    parcel->stretch = stretch;
    parcel->count++;
    return true;
}

static bool begin_holding(struct queue *queue, struct replay *replay, struct offer *offer) {
    if (replay->flushed_at && clock_wall() - replay->flushed_at >= PAUSE)
        replay_interrupt(queue);
    replay->flushed_at = 0;
    struct stretch *stretch =
        replay->may_hold && !callbacks_in_place
            ? repertoire_continue(&replay->repertoire, NULL, 0, &offer->launch)
            : NULL;
    if (!stretch)
        return false;
    if (queue_may_await_host) {
        offer->obstacle.reason = COUNT_REPLAY_USER_EVENT;
        return false;
    }
    struct parcel *parcel = calloc(1, sizeof *parcel);
    if (!parcel || !add_launch(queue, parcel, stretch, offer))
        return free(parcel), false;
    parcel->follows_flush = replay->repeats.has_flushed;
    replay->held = parcel;
    return queue->is_holding = true;
}

bool replay_hold(struct queue *queue, struct offer *offer) {
    struct replay *replay = queue->replay;
    if (!is_obstacle(offer->obstacle) && !gate_may_hold())
        offer->obstacle.reason = COUNT_REPLAY_UNSEEN;
    if (is_obstacle(offer->obstacle))
        return replay_interrupt(queue), false;
    if (replay->held) {
        struct stretch *stretch = continuation(replay, &offer->launch);
        if (!stretch || !add_launch(queue, replay->held, stretch, offer))
            pack(queue, replay);
    }
    if (!replay->held && !begin_holding(queue, replay, offer))
        return false;
    replay->repeats.has_flushed = false;

    // A whole stretch goes at once, so that the device need not wait for the program's next call.
    struct parcel *held = replay->held;
    if (held->count == held->stretch->length) {
        struct stretch *longer =
            repertoire_continue(&replay->repertoire, held->stretch->steps, held->count, NULL);
        if (longer)
            held->stretch = longer;
        else
            pack(queue, replay);
    }
    return true;
}

// Learning and forgetting.

static void sweep(struct queue *queue, struct replay *replay, uint64_t position) {
    repertoire_sweep(&replay->repertoire, position);
    const struct bytes *draft = &replay->draft.steps;
    if (repertoire_has_lost((struct step **)draft->at, draft->size / sizeof(struct step *)))
        learning_drop(queue);
    const struct stretch *expected = replay->held ? replay->held->stretch : NULL;
    if (expected && repertoire_has_lost(expected->steps, expected->length))
        pack(queue, replay); // the watchdog sends them, unless the program's next call does
}

static void unlock_and_free(struct queue *queue) {
    struct retired retired = {0};
    if (queue->replay) {
        retired = queue->replay->repertoire.retired;
        queue->replay->repertoire.retired = (struct retired){0};
    }
    lock_release(&queue->lock);
    repertoire_free(retired);
}

void replay_forget(void) {
    FOR_EACH_QUEUE(queue) {
        if (!queue->replay)
            continue;
        lock_take(&queue->lock);
        if (queue->replay)
            sweep(queue, queue->replay, 0);
        unlock_and_free(queue);
    }
}

// It lets go of the queue's lock while it calls the driver. NULL if there is no room.
static struct step *make_step(struct queue *queue, const struct offer *offer,
                              const struct sighting *sighting) {
    struct replay *replay = queue->replay;
    if (!step_has_room())
        return replay->is_crowded = true, NULL;
    lock_release(&queue->lock);
    struct step *step = step_make(queue->facts.library, offer->kernel, &offer->launch,
                                  sighting->open, replay->abilities.kinds);
    lock_take(&queue->lock);
    if (step)
        repertoire_add_step(&replay->repertoire, step);
    return step;
}

static struct obstacle learn(struct queue *queue, struct replay *replay,
                             const struct offer *offer) {
    struct obstacle obstacle = launch_obstacle(&offer->launch, replay->abilities.kinds);
    struct sighting sighting =
        repeats_see(&replay->repeats, &offer->launch, replay->abilities.updates);
    if (is_obstacle(obstacle) || is_obstacle(sighting.change))
        return is_obstacle(obstacle) ? obstacle : sighting.change;
    struct step *step =
        repertoire_step(&replay->repertoire, &offer->launch, sighting.key, sighting.open)
            ?: make_step(queue, offer, &sighting);
    obstacle = step ? step->obstacle : (struct obstacle){COUNT_REPLAY_UNMATCHED, -1};
    if (!is_obstacle(obstacle))
        learning_add_live(queue, step, sighting.follows);
    return obstacle;
}

void replay_learn(struct queue *queue, const struct offer *offer) {
    struct replay *replay = queue->replay;
    struct obstacle obstacle = offer->obstacle;
    if (!is_obstacle(obstacle)) {
        lock_take(&queue->lock);
        if (is_obstacle(obstacle = learn(queue, replay, offer)))
            learning_cut(queue);
        if (replay->is_crowded && !replay->held && queue->sent >= replay->swept + STALE_AFTER) {
            sweep(queue, replay, queue->sent - STALE_AFTER);
            replay->swept = queue->sent;
            replay->is_crowded = false;
        }
        unlock_and_free(queue); // any stretch to record waits for the next call
    }
    if (is_obstacle(obstacle))
        count_add_for(obstacle.reason, offer->kernel->name, obstacle.argument, 1);
}

void replay_close(struct queue *queue) {
    lock_take(&queue->lock);
    if (queue->replay && queue->replay->held)
        pack(queue, queue->replay);
    lock_release(&queue->lock);
    bool is_sender = outbox_enter(queue);
    if (!is_sender)
        return;
    struct replay *replay = queue->replay;
    if (replay) {
        learning_drop(queue);
        repertoire_sweep(&replay->repertoire, UINT64_MAX);
    }
    queue->replay = NULL;
    queue->flush_owed = false; // releasing a queue flushes it
    outbox_leave(queue);
    if (!replay)
        return;
    repertoire_free(replay->repertoire.retired);
    spares_discard(replay->spare_events);
    replayer_close(&replay->replayer);
    repeats_clear(&replay->repeats);
    free(replay->draft.steps.at);
    free(replay);
}
