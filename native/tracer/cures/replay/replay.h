// replay: record a stretch of launches that repeats. From then on, hold back each launch that
// matches the recording, and replay it in one call when the last one has come.
//
// Held launches are always the start of a known stretch, so they can be sent live at any moment.
// Nothing here gives the driver any work. It fills the outbox, which the caller then sends.
#pragma once

#include "launch.h"
#include "outbox.h"

// A launch that the program is making.
struct offer {
    const struct kernel *kernel;
    struct launch launch;
    struct obstacle obstacle;
    cl_event *event;
    bool needs_no_wait_list; // the queue's order already satisfies it
};

// Where no lock is held.

// For a queue that the program is just making. The first on a device tests the driver.
void replay_open(struct queue *queue);

// Sends what is held, and frees everything.
void replay_close(struct queue *queue);

void replay_prepare(struct offer *offer, struct queue *queue, const struct kernel *kernel,
                    const struct range *range, cl_uint waits, const cl_event *wait_list,
                    cl_event *event);

// The driver has accepted a launch that was not held.
void replay_learn(struct queue *queue, const struct offer *offer);

// The program is about to depend on this event, so its launch must be with the driver. Nothing is
// done if that launch is on `except`, which may be NULL.
void replay_reveal(cl_event event, const struct queue *except);

// Lets go of all that can never be launched again. It gives the driver no work, and never waits.
void replay_forget(void);

// Where the queue's lock is held.

// False if the caller must launch it, after sending the outbox.
bool replay_hold(struct queue *queue, struct offer *offer);

// Something other than a launch has come, which could notice held launches.
void replay_interrupt(struct queue *queue);

// The same, because the program has fallen silent. It may be waiting for those very launches.
void replay_time_out(struct queue *queue);

// The program has flushed. A pause after that ends a stretch, for programs that never wait.
void replay_note_flush(struct queue *queue);
