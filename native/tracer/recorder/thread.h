// One thread's accounts: every nanosecond of its time is booked to a phase of its open span.
#pragma once

#include "tallies.h"
#include "ticks.h"
#include "turns.h"

#define LONG_LAP (20 * MICROSECOND)

struct thread {
    // The call under way. A signal handler may read the function.
    const void *family; // of its library; NULL between calls
    volatile int function;

    const char *origin; // for a driver's thread, the library that started it
    bool starting_own;  // it is starting a thread of clprobe's
    bool polling;       // the program is asking, again and again, whether an event has finished
    bool has_waited;
    struct queue *last_queue, *launch_queue; // of its last command, and of its last launch

    // The rest is used only while recording.
    bool recording;
    int64_t mark;            // the wall time up to which everything is booked
    uint64_t ticks;          // the processor's counter at that time
    uint32_t tick_length;    // as ticks_calibrate gives it
    uint32_t long_lap_ticks; // LONG_LAP in ticks
    int64_t booked_cpu;
    long preemptions;
    unsigned turn;
    struct span *span; // the open one, inside the capture
    struct span unrecorded_span;
    int64_t growth_start, next_growth;
    struct tallies *tallies;
    struct thread *next_spare;
};

extern pthread_key_t thread_key; // Android's linker has no __thread before API 29
extern atomic_bool thread_has_key;

static inline struct thread *thread_existing(void) {
    return thread_has_key ? pthread_getspecific(thread_key) : NULL;
}

// For a thread's first call. NULL only if memory has run out.
struct thread *thread_enrol(bool recording);

// Ends the open span with these flags, and opens the next. `step` is for turns_count, or 0.
void thread_close_span(struct thread *thread, int flags, uint64_t step);

// Call it on finding that the turn has changed, so that no record holds parts of two turns.
RARE void thread_follow_turn(struct thread *thread);

// Books the time up to now, for the end of the process.
void thread_settle(struct thread *thread);

// Whether the scheduler has taken the core from this thread since it was last asked.
bool thread_was_preempted(struct thread *thread);

void thread_abandon(void);

RARE struct cost thread_exact_lap(struct thread *thread);

// The time since the last lap. The CPU clock is too dear to read at every call, so a short
// interval counts as all CPU, and the next long one makes up for any error.
ALWAYS_INLINE struct cost thread_lap(struct thread *thread) {
    uint64_t now = ticks_now(), ticks = now - thread->ticks;
    if (ticks >= thread->long_lap_ticks) // or the counter has jumped
        return thread_exact_lap(thread);
    int64_t wall = (int64_t)((ticks * thread->tick_length + (1 << 15)) >> 16);
    thread->ticks = now;
    thread->mark += wall;
    thread->booked_cpu += wall;
    return (struct cost){wall, wall};
}

static inline void thread_book(struct thread *thread, enum phase phase, struct cost cost) {
    thread->span->cpu[phase] += cost.cpu;
    thread->span->wall[phase] += cost.wall;
}
