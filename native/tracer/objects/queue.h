// A command queue: how it was made, and what work it has. Any thread may use any queue.
#pragma once

#include "../../wait.h"
#include "../binding/library.h"
#include "../counts.h"
#include "table.h"

enum { MOST_PROPERTIES = 16, WAIT_SITES = 32 };

// What stays the same for as long as the queue lives.
struct queue_facts {
    const struct library *library;
    cl_device_id device;
    cl_ulong flags; // as the driver has them
    bool throttled, profiling_added;
    // If we made it with other properties than the program asked for, these are the program's.
    bool altered;
    size_t property_count;
    cl_ulong properties[MOST_PROPERTIES];
};

struct queue {
    struct object object;
    struct queue_facts facts;
    struct lock lock; // for all below. Never held across a call to the driver.

    // A position is the number of commands that the queue had had when one was added.
    uint64_t sent;        // the position of the last command
    uint64_t last_launch; // and of the last launch, or 0
    uint64_t finished;    // the program knows that all up to here have finished
    uint32_t launches;    // since the last wait or output
    uint64_t signature;   // of their names
    int64_t first_flush;  // among them; kept only while strategies take turns
    bool output_due;      // there has been a launch since the last output

    uint32_t unflushed;   // launches
    bool flush_needed;    // an unflushed command has an event, or an effect outside OpenCL
    bool flush_owed;      // the program has flushed, but a cure has put that off
    bool flush_is_urgent; // and what it was put off for is on its way to the driver
    const void *settler;  // the thread that last began a command or a wait, if no other has since
    uint64_t watched;     // `sent`, when the watchdog last looked
    cl_int error;         // of work that a cure sent late, for the program's next wait

    // See cures/replay/outbox.h.
    bool is_holding, has_parcels;
    uintptr_t sender;
    atomic_int is_awaited;

    struct wait_history histories[WAIT_SITES];
    atomic_bool trusts_reads;            // see sleep_trusts_reads
    _Atomic(enum count) replay_obstacle; // why nothing can be replayed, or COUNT_REPLAY_APPLIED
    atomic_bool has_no_cure;             // none can ever act on its launches
    uint64_t next_survey;                // the position from which launches are surveyed

    // Each belongs to the file of its name, and may be NULL.
    _Atomic(struct replay *) replay;
    struct survey *survey;
    struct batches *batches;
    _Atomic(struct device_times *) device_times;
};

// A moment in a queue's work: the end of the command at that position.
struct point {
    struct queue *queue;
    uint64_t position;
};

extern struct table queue_table;

// The queue's device and flags are asked of the driver. NULL if that fails.
struct queue *queue_add(cl_command_queue handle, struct queue_facts facts);

static inline struct queue *queue_find(const struct library *library, cl_command_queue handle) {
    return table_find(&queue_table, handle)
               ?: queue_add(handle, (struct queue_facts){.library = library});
}

// Visits released ones too. They have no handle and no work.
#define FOR_EACH_QUEUE(queue)                                                              \
    for (struct queue *queue = (struct queue *)(struct object *)queue_table.newest; queue; \
         queue = (struct queue *)queue->object.older)

static inline cl_command_queue queue_handle(const struct queue *queue) {
    return (cl_command_queue)queue->object.handle;
}

static inline const union opencl *queue_functions(const struct queue *queue) {
    return &queue->facts.library->cl;
}

static inline bool queue_is_in_order(const struct queue *queue) {
    return !(queue->facts.flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

// Whether launches are held, or on their way to the driver. The caller holds the queue's lock.
static inline bool queue_holds_launches(const struct queue *queue) {
    return queue->is_holding || (queue->replay && (queue->has_parcels || queue->sender));
}

// Whether this thread holds some queue's lock.
bool queue_is_locked_by_me(void);

// Remembers which command an event stands for. Old ones are forgotten: `queue` is then NULL.
void queue_note_event(cl_event event, struct point point);
struct point queue_of_event(cl_event event);

// Whether the program knows that the work has finished up to this point.
bool queue_has_finished(struct point point);

// The number of reasons for which the device may be waiting for the program: user events that are
// in a wait list and not yet set, and shared memory with atomics. While there is one, a wait that
// the program did not ask for might never end.
extern atomic_int queue_may_await_host;

void queue_abandon(void);
