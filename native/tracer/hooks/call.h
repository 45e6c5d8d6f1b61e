// The frame around every hook: call_begin, the driver's function, call_end.
#pragma once

#include "../cures/strategy.h"
#include "../parameters.h"
#include "../recorder/process.h"
#include "../recorder/split.h"
#include "../recorder/thread.h"

// A hook has its function's parameters, after the library that the call is meant for.
#define X(phase, result, name, ...) result hook_##name(const struct library *, __VA_ARGS__);
OPENCL_FUNCTIONS(X)
#undef X

// A polling loop does no more than this between two looks. More is the program's own work.
#define POLLING_GAP (200 * MICROSECOND)

struct call {
    const struct library *library;
    enum function function;
    struct thread *thread;
    const struct strategy *strategy;
    int outer;     // the function that this call was made from, by a callback, or -1
    int64_t begin; // these three are 0 unless recording
    struct cost cost, waited;
};

static const uint8_t call_phases[] = {
#define X(phase, ...) PHASE_##phase,
    OPENCL_FUNCTIONS(X)
#undef X
};

// Once a call has gone past the hooks, our knowledge of kernels' arguments may be stale. The cures
// that rely on it then stay off.
extern atomic_bool call_track_is_lost;
void call_lose_track(void);

// This thread's state, made if need be. NULL only if memory has run out.
RARE struct thread *call_enrol(void);

// Whether this thread is inside an OpenCL call, or is one of the driver's.
bool call_is_from_driver(void);

// Starts a thread of clprobe's own, on which no signal of the program's is delivered.
bool call_start_thread(void *(*routine)(void *));

void call_abandon(void);

// False for a call that must be passed on untouched.
bool call_begin(struct call *call, const struct library *library, enum function function);

// The second half of that, for the one hook in which every nanosecond counts.
ALWAYS_INLINE void call_enter(struct call *call, const struct library *library,
                              enum function function, struct thread *thread) {
    unsigned turn = turns_current();
    *call = (struct call){.library = library,
                          .function = function,
                          .thread = thread,
                          .strategy = &strategies.at[turns_variant(turn)],
                          .outer = thread->family ? thread->function : -1};
    thread->family = library->family;
    thread->function = function;
    if (thread->recording) {
        struct cost gap = thread_lap(thread);
        if (call->outer >= 0)
            thread_book(thread, call_phases[call->outer], gap);
        else if (__builtin_expect(thread->polling, false) && gap.cpu < POLLING_GAP)
            thread_book(thread, PHASE_WAIT, gap);
        else
            thread_book(thread, PHASE_APP, gap);
        if (turn != thread->turn)
            thread_follow_turn(thread);
        thread->growth_start = thread->growth_start ?: thread->mark;
        call->begin = thread->mark;
    }
}

// Declares `call`, or else returns from the hook with the driver's answer.
#define BEGIN(name, ...)                              \
    struct call call;                                 \
    if (!call_begin(&call, library, FUNCTION_##name)) \
    return library->cl.name(__VA_ARGS__)

ALWAYS_INLINE bool call_is_recorded(const struct call *call) {
    return call->thread->recording;
}

// The time since the last lap, which the caller must book.
ALWAYS_INLINE struct cost call_lap(const struct call *call) {
    return call_is_recorded(call) ? thread_lap(call->thread) : (struct cost){0, 0};
}

ALWAYS_INLINE void call_book(struct call *call, enum phase phase, struct cost cost) {
    struct thread *thread = call->thread;
    if (!thread->recording)
        return;
    thread_book(thread, phase, cost);
    if (phase == PHASE_PROBE)
        return;
    if ((phase == PHASE_UPLOAD || phase == PHASE_ENQUEUE) && !thread->span->submitted)
        thread->span->submitted = call->begin;
    call->cost.cpu += cost.cpu;
    call->cost.wall += cost.wall;
    if (phase == PHASE_WAIT) {
        call->waited.cpu += cost.cpu;
        call->waited.wall += cost.wall;
    }
}

void call_book_lap(struct call *call, enum phase phase);

ALWAYS_INLINE void call_flag(const struct call *call, int flags) {
    if (call_is_recorded(call))
        call->thread->span->flags |= flags;
}

// Adds the call to its tallies. All of its time must have been booked.
ALWAYS_INLINE void call_tally(const struct call *call) {
    struct thread *thread = call->thread;
    if (!thread->recording)
        return;
    tally_add(tallies_at(thread->tallies, FIRST_CALL + call->function), call->cost, thread->mark);
    if (call->waited.wall)
        tally_add(tallies_at(thread->tallies, FIRST_WAIT + call->function), call->waited,
                  thread->mark);
}

// The last thing that a hook does. Until then, a signal handler's exit() keeps out of our state.
ALWAYS_INLINE void call_leave(const struct call *call) {
    call->thread->function = call->outer;
    if (call->outer < 0)
        call->thread->family = NULL;
}

// Books what is left to the function's usual phase, and leaves.
void call_end(struct call *call);

// Around the driver's function, for a call that may wait for the device: see split.h. The second
// books the time to the wait and to `phase`.
void call_begin_split(struct call *call, struct split *split);
void call_end_split(struct call *call, const struct split *split, enum phase phase,
                    struct cost whole);

// The driver's answer, with its time booked.
#define TIMED(name, ...)                                              \
    ({                                                                \
        struct call timed;                                            \
        bool is_timed = call_begin(&timed, library, FUNCTION_##name); \
        __auto_type answer = library->cl.name(__VA_ARGS__);           \
        if (is_timed)                                                 \
            call_end(&timed);                                         \
        answer;                                                       \
    })
