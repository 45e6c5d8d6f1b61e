#include "queue.h"

#include "../shipped/shipped.h"

struct table queue_table;
atomic_int queue_may_await_host;

static struct lock events_lock;
static struct {
    cl_event event;
    struct point point;
} events[4096];

// Positions go on from the record's last use, so that old events' points stay in the past.
static void prepare(void *record, const void *facts) {
    struct queue *queue = record;
    lock_take(&queue->lock);
    queue->facts = *(const struct queue_facts *)facts;
    queue->finished = queue->sent;
    queue->last_launch = 0;
    queue->signature = queue->launches = queue->unflushed = 0;
    queue->output_due = queue->flush_needed = queue->flush_owed = false;
    queue->error = CL_SUCCESS;
    queue->replay_obstacle = COUNT_REPLAY_UNSEEN; // unless we saw the queue being made
    queue->trusts_reads = queue->has_no_cure = false;
    queue->next_survey = UINT64_MAX;
    lock_release(&queue->lock);
}

struct queue *queue_add(cl_command_queue handle, struct queue_facts facts) {
    __auto_type ask = DRIVER(&facts.library->cl)->clGetCommandQueueInfo;
    if (!handle)
        return NULL;
    if (!ask) // assume the kind of queue that allows least
        facts.flags = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl_ulong asked_for = facts.flags & CL_QUEUE_RECORDABLE_QCOM; // which a driver may not report
    if (ask && (ask(handle, CL_QUEUE_PROPERTIES, sizeof facts.flags, &facts.flags, NULL) ||
                ask(handle, CL_QUEUE_DEVICE, sizeof facts.device, &facts.device, NULL)))
        return NULL;
    facts.flags |= asked_for;
    shipped_check_device(&facts.library->cl, facts.device);
    return table_add(&queue_table, handle, sizeof(struct queue), prepare, &facts);
}

bool queue_is_locked_by_me(void) {
    FOR_EACH_QUEUE(queue) {
        if (lock_is_mine(&queue->lock))
            return true;
    }
    return false;
}

void queue_note_event(cl_event event, struct point point) {
    size_t slot = hash_slot((uintptr_t)event, COUNT(events));
    lock_take(&events_lock);
    events[slot].event = event;
    events[slot].point = point;
    lock_release(&events_lock);
}

struct point queue_of_event(cl_event event) {
    size_t slot = hash_slot((uintptr_t)event, COUNT(events));
    lock_take(&events_lock);
    struct point point = events[slot].event == event ? events[slot].point : (struct point){0};
    lock_release(&events_lock);
    return point;
}

bool queue_has_finished(struct point point) {
    lock_take(&point.queue->lock);
    bool has_finished = point.position <= point.queue->finished;
    lock_release(&point.queue->lock);
    return has_finished;
}

void queue_abandon(void) {
    queue_may_await_host = 0;
    table_abandon(&queue_table);
    lock_release(&events_lock);
    memset(events, 0, sizeof events);
}
