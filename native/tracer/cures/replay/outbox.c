#include "outbox.h"

#include "../../../unnoticed.h"
#include "../../recorder/counting.h"
#include "../flush.h"
#include "check.h"
#include "spares.h"
#include "state.h"

enum { REFUSALS_TO_GIVE_UP = 8 }; // in a row: a driver may refuse a recording that is still running

void outbox_add(struct queue *queue, struct parcel *parcel) {
    struct replay *replay = queue->replay;
    parcel->stretch->references++;
    *(replay->first ? replay->last : &replay->first) = parcel;
    replay->last = &parcel->next;
    queue->has_parcels = true;
}

static bool try_replay(struct queue *queue, const struct parcel *parcel, cl_event *event) {
    struct stretch *stretch = parcel->stretch;
    const struct replayer *replayer = &queue->replay->replayer;
    if (check_fails(queue, replayer, stretch, &parcel->updates)) {
        queue->replay_obstacle = COUNT_REPLAY_FAILED_TEST;
        count_add(COUNT_REPLAY_FAILED_TEST, parcel->count);
        return false;
    }
    bool is_refused = stretch_replay(stretch, replayer, &parcel->updates, event);
    stretch->refusals = is_refused ? stretch->refusals + 1 : 0;
    if (stretch->refusals >= REFUSALS_TO_GIVE_UP)
        stretch->state = STRETCH_REFUSED;
    count_add(is_refused ? COUNT_REPLAY_REFUSED : COUNT_REPLAY_APPLIED, parcel->count);
    return !is_refused;
}

static cl_int send_launches(struct queue *queue, const struct parcel *parcel) {
    const struct replay *replay = queue->replay;
    struct stretch *stretch = parcel->stretch;
    cl_event end = NULL, *event = replay->abilities.events ? &end : NULL;
    cl_int status = CL_SUCCESS;
    if (!parcel->is_whole || !try_replay(queue, parcel, event))
        status =
            stretch_send_live(stretch, parcel->count, &replay->replayer, &parcel->updates, event);
    spares_settle(queue, parcel->standins, end, status);
    if (end && stretch->last_event)
        replay->replayer.cl.clReleaseEvent(stretch->last_event);
    stretch->last_event = end ?: stretch->last_event;
    return status;
}

static cl_int deliver(struct queue *queue, struct parcel *parcel) {
    cl_int status = CL_SUCCESS;
    if (parcel->count)
        status = send_launches(queue, parcel);
    else
        stretch_record(parcel->stretch, &queue->replay->replayer);
    stretch_release(parcel->stretch);
    free(parcel->updates.list.at);
    free(parcel->updates.values.at);
    free(parcel);
    return status;
}

// A driver may call the program back from inside one of the sender's calls, to say that memory has
// been freed. That call then goes ahead of the rest, just as it would have without us.
static bool become_sender(struct queue *queue) {
    lock_take(&queue->lock);
    while (queue->sender && queue->sender != lock_me()) {
        queue->is_awaited = true;
        lock_release(&queue->lock);
        system_sleep_while(&queue->is_awaited, true, NULL);
        lock_take(&queue->lock);
    }
    if (queue->sender) {
        lock_release(&queue->lock);
        return false;
    }
    queue->sender = lock_me();
    return true;
}

bool outbox_enter(struct queue *queue) {
    UNNOTICED; // a sender that was cancelled would leave the others waiting
    if (!become_sender(queue))
        return false;
    while (queue->has_parcels || (queue->flush_owed && queue->flush_is_urgent)) {
        struct parcel *parcel = queue->has_parcels ? queue->replay->first : NULL;
        if (parcel)
            queue->has_parcels = (queue->replay->first = parcel->next) != NULL;
        else
            flush_note(queue);
        lock_release(&queue->lock);
        cl_int status = parcel ? deliver(queue, parcel)
                               : DRIVER(queue_functions(queue))->clFlush(queue_handle(queue));
        lock_take(&queue->lock);
        queue->error = queue->error ?: status;
    }
    queue->flush_is_urgent = false;
    return true;
}

void outbox_leave(struct queue *queue) {
    queue->sender = 0;
    bool is_awaited = atomic_exchange(&queue->is_awaited, false);
    lock_release(&queue->lock);
    if (is_awaited)
        system_wake(&queue->is_awaited);
}

void outbox_send(struct queue *queue) {
    if (outbox_enter(queue))
        outbox_leave(queue);
}
