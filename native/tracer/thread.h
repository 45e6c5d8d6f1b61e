// One thread's accounts: where its time goes, span by span and call by call.
#pragma once

#include "../capture.h"
#include "../wait.h"
#include "ticks.h"

#define LONG_LAP (20 * MICROSECOND)

enum { KERNEL_SLOTS = 2048, MAX_LAUNCHES = 8192, SITES = 64 };

struct cost {
    int64_t cpu, wall;
};

// What a transfer costs on a drained queue.
struct copy_estimate {
    uint64_t key;
    unsigned calls, count;
    struct cost samples[3];
};

struct thread {
    bool in_call, recording;
    bool polling;   // the program is asking, again and again, whether an event has finished
    bool launches;  // has launched a kernel, ever
    bool unwaited;  // has launched one since its last wait
    int64_t mark;   // the wall time up to which everything is booked
    uint64_t ticks; // the counter at that time
    uint32_t tick_length;
    int64_t booked_cpu;
    struct cost call;  // of the call under way
    struct span *span; // the open one, inside the capture
    struct tally *calls[FUNCTION_COUNT];

    // The batch: kernels launched since the span opened.
    uint32_t batch_size, handovers_seen;
    uint64_t batch_signature;

    uint32_t site; // tells the waits of a frame apart
    ptr drained_queue;
    enum phase map_phase;
    int tid;
    const char *origin; // for a driver's thread, the library that started it
    struct thread *next_spare;
    struct span unrecorded_span;
    struct tally unrecorded_tally;
    struct wait_history histories[SITES];
    struct copy_estimate estimates[SITES];
    struct {
        ptr kernel;
        unsigned generation;
        struct tally *tally;
    } by_handle[KERNEL_SLOTS];
    struct tally *by_name[KERNEL_SLOTS];
    struct launch_record batch[MAX_LAUNCHES];
};

// NULL only if memory has run out.
struct thread *thread_current(void);
struct thread *thread_existing(void);
bool thread_is_in_driver(void);

// Books the time up to now, for the end of the process.
void thread_settle(void);
void thread_abandon(void);

struct tally *thread_new_tally(struct thread *thread, bool is_kernel, uint64_t key,
                               const char *name);
void thread_close_span(struct thread *thread, int flags);
struct cost thread_exact_lap(struct thread *thread);

// The time since the last lap. The CPU clock is too dear to read at every call, so a short
// interval counts as all CPU, and the next long one makes up for any error.
static inline struct cost thread_lap(struct thread *thread) {
    if (!thread->recording)
        return (struct cost){0, 0};
    uint64_t now = ticks_now(), ticks = MIN(now - thread->ticks, INT32_MAX);
    int64_t wall = (int64_t)((ticks * thread->tick_length + (1 << 15)) >> 16);
    if (wall >= LONG_LAP) // or the counter has jumped
        return thread_exact_lap(thread);
    thread->ticks = now;
    thread->mark += wall;
    thread->booked_cpu += wall;
    return (struct cost){wall, wall};
}

static inline void thread_book(struct thread *thread, enum phase phase, struct cost cost) {
    thread->span->cpu[phase] += cost.cpu;
    thread->span->wall[phase] += cost.wall;
}

static inline uint64_t hash_mix(uint64_t hash, uint64_t value) {
    return (hash ^ hash >> 29 ^ value) * 0x9E3779B97F4A7C15;
}
