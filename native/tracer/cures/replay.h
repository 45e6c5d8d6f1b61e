// replay: record a run of launches that repeats. From then on, hold back each launch that matches
// the recording, and replay it in one call when the last one has come.
//
// Held launches are always the start of a saved run, so they can be sent live at any moment.
#pragma once

#include "../objects/kernel.h"
#include "../objects/queue.h"

enum replay_outcome {
    REPLAY_LIVE, // the caller must send this launch
    REPLAY_HELD,
    REPLAY_SENT, // it has gone out, with those that were held
};

// Call it before a queue's first launch, without its lock: it may try the driver.
void replay_prepare(struct queue *queue);

// For all of these, the caller holds the queue's lock.

enum replay_outcome replay_offer(struct queue *queue, const struct kernel *kernel,
                                 const struct range *range, bool has_events);
bool replay_is_holding(const struct queue *queue);

// Sends whatever is held. Call it before anything that could notice held launches.
void replay_end_run(struct queue *queue);

// The same, but the run is not learned from: a launch in it failed, say.
void replay_drop_run(struct queue *queue);

// The program has flushed. A pause after that ends the run, for programs that never wait.
void replay_note_flush(struct queue *queue);

// A kernel or a memory object is about to be freed.
void replay_forget(struct queue *queue, const void *handle);

// The queue is about to be freed.
void replay_close(struct queue *queue);
