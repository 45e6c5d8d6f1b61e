// The frame around every hook: call_begin, the real function, call_end.
#pragma once

#include "binding.h"
#include "process.h"
#include "thread.h"

// A polling loop does no more than this between two looks. More is the program's own work.
#define POLLING_GAP (200 * MICROSECOND)

// NULL for a call from inside another, which is passed on untouched.
ALWAYS_INLINE struct thread *call_begin(void) {
    struct thread *thread = thread_current();
    if (!thread || thread->in_call)
        return NULL;
    thread->in_call = true;
    struct cost gap = thread_lap(thread);
    thread_book(thread, thread->polling && gap.cpu < POLLING_GAP ? PHASE_WAIT : PHASE_APP, gap);
    thread->call = (struct cost){0, 0};
    return thread;
}

// Books part of a call.
static inline void call_book(struct thread *thread, enum phase phase, struct cost cost) {
    if ((phase == PHASE_UPLOAD || phase == PHASE_ENQUEUE) && !thread->span->submitted)
        thread->span->submitted = thread->mark - cost.wall;
    thread_book(thread, phase, cost);
    thread->call.cpu += cost.cpu;
    thread->call.wall += cost.wall;
}

static inline void call_tally(const struct thread *thread, struct tally *tally) {
    tally->cpu += thread->call.cpu;
    tally->wall += thread->call.wall;
    tally->min = MIN(tally->min, thread->call.wall);
    tally->max = MAX(tally->max, thread->call.wall);
    if (!tally->calls++)
        tally->first_end = thread->mark;
}

// For a call whose time has all been booked.
static inline void call_leave(struct thread *thread, enum function function) {
    if (!thread->calls[function])
        thread->calls[function] = thread_new_tally(thread, false, 0, opencl_names[function]);
    call_tally(thread, thread->calls[function]);
    thread->in_call = false;
}

static inline void call_end(struct thread *thread, enum function function) {
    static const uint8_t phases[] = {
#define X(phase, ...) PHASE_##phase,
        OPENCL_FUNCTIONS(X)
#undef X
    };
    if (thread) {
        call_book(thread, phases[function], thread_lap(thread));
        call_leave(thread, function);
    }
}

// The real function's result, with its time booked.
#define TIMED(name, ...)                                        \
    ({                                                          \
        __auto_type timed_function = REAL(name);                \
        struct thread *timed_thread = call_begin();             \
        __auto_type timed_result = timed_function(__VA_ARGS__); \
        call_end(timed_thread, FUNCTION_##name);                \
        timed_result;                                           \
    })
