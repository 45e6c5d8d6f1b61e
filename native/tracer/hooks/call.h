// The frame around every hook: call_begin, the driver's function, call_end.
#pragma once

#include "../cures/gate.h"
#include "../cures/strategy.h"
#include "../parameters.h"
#include "../recorder/batches.h"
#include "../recorder/calls.h"
#include "../recorder/counting.h"
#include "../recorder/outputs.h"
#include "../recorder/process.h"
#include "../recorder/story/census.h"

// A hook has its function's parameters, after the library that the call is meant for.
#define X(phase, result, name, ...) result hook_##name(const struct library *, __VA_ARGS__);
OPENCL_FUNCTIONS(X)
#undef X

// A polling loop does no more than this between two looks. More is the program's own work.
#define POLLING_GAP (200 * MICROSECOND)

// A thread that never waits would otherwise have one span for its whole life.
#define LONGEST_SPAN (20 * MILLISECOND)

// What the hooks know of one thread.
struct thread {
    const void *family; // of the library whose call is under way; NULL between calls
    int function;       // of that call, or -1
    const char *origin; // for a driver's thread, the library that started it
    bool starting_own;  // it is starting a thread of clprobe's
    bool polling;       // the program is asking, again and again, whether an event has finished
    struct queue *last_queue, *launch_queue; // of its last command, and of its last launch
    struct accounts accounts;
};

extern pthread_key_t thread_key; // Android's linker has no __thread before API 29
extern atomic_bool thread_has_key;

static inline struct thread *thread_existing(void) {
    return thread_has_key ? pthread_getspecific(thread_key) : NULL;
}

struct call {
    const struct library *library;
    enum function function;
    enum phase phase; // to which call_end books what is left
    struct thread *thread;
    const struct strategy *strategy;
    int outer; // the function that this call was made from, by a callback, or -1

    // These are 0 unless recording.
    int64_t begin;
    struct cost cost, waited;
    bool is_judged; // whether it needs a record of its own has been settled
};

static const uint8_t call_phases[] = {
#define X(phase, ...) PHASE_##phase,
    OPENCL_FUNCTIONS(X)
#undef X
};

// This thread's state, made if need be. NULL only if memory has run out.
RARE struct thread *call_enrol(void);

// Whether this thread is inside an OpenCL call, or is one of the driver's.
bool call_is_from_driver(void);

// Starts a thread of clprobe's own, on which no signal of the program's is delivered.
bool call_start_thread(void *(*routine)(void *));

void call_abandon(void);

// False for a call that must be passed on untouched.
bool call_begin(struct call *call, const struct library *library, enum function function);

ALWAYS_INLINE bool call_is_recorded(const struct call *call) {
    return HAS_RECORDER && call->thread->accounts.recording;
}

ALWAYS_INLINE struct accounts *call_accounts(const struct call *call) {
    return &call->thread->accounts;
}

// The second half of call_begin, for the one hook in which every nanosecond counts.
ALWAYS_INLINE void call_enter(struct call *call, const struct library *library,
                              enum function function, struct thread *thread) {
    unsigned turn = HAS_RECORDER ? turns_current() : 0;
    *call = (struct call){.library = library,
                          .function = function,
                          .phase = call_phases[function],
                          .thread = thread,
                          .strategy = gate_strategy(turns_variant(turn)),
                          .outer = thread->family ? thread->function : -1};
    thread->family = library->family;
    thread->function = function;
    if (!call_is_recorded(call))
        return;
    struct accounts *accounts = &thread->accounts;
    accounts->span->under_way = (int32_t)function + 1;
    struct cost gap = accounts_lap(accounts);
    if (call->outer >= 0)
        accounts_book(accounts, call_phases[call->outer], gap);
    else if (__builtin_expect(thread->polling, false) && gap.cpu < POLLING_GAP)
        accounts_book(accounts, PHASE_WAIT, gap);
    else
        accounts_book(accounts, PHASE_APP, gap);
    if (__builtin_expect(turn != accounts->turn, false))
        accounts_follow_turn(accounts);
    accounts->growth_start = accounts->growth_start ?: accounts->mark;
    call->begin = accounts->mark;
}

// Declares `call`, or else returns from the hook with the driver's answer.
#define BEGIN(name, ...)                              \
    struct call call;                                 \
    if (!call_begin(&call, library, FUNCTION_##name)) \
    return library->cl.name(__VA_ARGS__)

// The time since the last lap, which the caller must book.
ALWAYS_INLINE struct cost call_lap(const struct call *call) {
    return call_is_recorded(call) ? accounts_lap(call_accounts(call)) : (struct cost){0, 0};
}

ALWAYS_INLINE void call_book(struct call *call, enum phase phase, struct cost cost) {
    struct accounts *accounts = call_accounts(call);
    if (!call_is_recorded(call))
        return;
    accounts_book(accounts, phase, cost);
    if (phase == PHASE_PROBE)
        return;
    if ((phase == PHASE_UPLOAD || phase == PHASE_ENQUEUE) && !accounts->span->submitted)
        accounts->span->submitted = call->begin;
    call->cost.cpu += cost.cpu;
    call->cost.wall += cost.wall;
    if (phase == PHASE_WAIT) {
        call->waited.cpu += cost.cpu;
        call->waited.wall += cost.wall;
    }
}

// Books the time since the last lap. The first is inlined, for the launch's fast path.
ALWAYS_INLINE void call_book_own(struct call *call, enum phase phase) {
    call_book(call, phase, call_lap(call));
}
void call_book_lap(struct call *call, enum phase phase);

ALWAYS_INLINE void call_flag(const struct call *call, int flags) {
    if (call_is_recorded(call))
        call_accounts(call)->span->flags |= flags;
}

// Records the call by itself: see calls.h. It takes no `struct call`, so that a launch's own can
// stay in registers.
RARE void call_record(struct thread *thread, enum function function, enum phase phase,
                      int64_t begin, struct cost cost);

// Adds the call to its tallies. All of its time must have been booked, and no lock be held.
ALWAYS_INLINE void call_tally(const struct call *call) {
    struct accounts *accounts = call_accounts(call);
    if (!call_is_recorded(call))
        return;
    struct tallies *tallies = accounts->tallies;
    tally_add(tallies_at(tallies, FIRST_CALL + call->function), call->cost, accounts->mark);
    if (call->waited.wall)
        tally_add(tallies_at(tallies, FIRST_WAIT + call->function), call->waited, accounts->mark);
    if (__builtin_expect(diary_add(accounts->diary, call->function, call->phase, call->begin,
                                   accounts->mark, call->cost.cpu, accounts->booked_cpu),
                         false))
        accounts_empty_diary(accounts);
    bool is_wait = call->phase == PHASE_WAIT || call->waited.wall;
    if (!call->is_judged && !is_wait && calls_is_wanted(accounts, call->function, call->cost))
        call_record(call->thread, call->function, call->phase, call->begin, call->cost);
    if (outputs_wanted && call->phase != PHASE_ENQUEUE)
        outputs_digest_ready();
}

// The last thing that a hook does. Until then, a signal handler's exit() keeps out of our state.
ALWAYS_INLINE void call_leave(const struct call *call) {
    if (call_is_recorded(call))
        call_accounts(call)->span->under_way = call->outer + 1;
    call->thread->function = call->outer;
    if (call->outer < 0)
        call->thread->family = NULL;
}

// Books what is left to the call's phase, and leaves.
void call_end(struct call *call);

// Tallies a call that has waited or asked for an output, ends the span, and leaves. `step` is for
// turns_count, or 0.
void call_end_wait(struct call *call, int span_flags, uint64_t step);

// Tallies a launch or a flush, and leaves. With a queue, the capture learns of its device.
ALWAYS_INLINE void call_end_submission(struct call *call, const struct queue *queue,
                                       uint64_t step) {
    struct accounts *accounts = call_accounts(call);
    bool is_recorded = call_is_recorded(call);
    if (queue && is_recorded && process_note_device(queue, true))
        call_book_lap(call, PHASE_PROBE);
    call_tally(call);
    if (step || (is_recorded && accounts->mark - accounts->span->submitted >= LONGEST_SPAN))
        accounts_close_span(accounts, 0, step);
    call_leave(call);
}

// What a hook tells the recorder about a queue's work. It holds the queue's lock for these.

// NULL unless recording.
ALWAYS_INLINE struct batches *call_batches(const struct call *call, struct queue *queue) {
    if (!call_is_recorded(call))
        return NULL;
    return queue->batches ?: (queue->batches = batches_make());
}

struct launch_place {
    int32_t batch, position;
};

// A launch that took `cost`, before the queue counts it. It is live if it went to the driver by
// itself.
ALWAYS_INLINE struct launch_place call_note_share(struct call *call, struct queue *queue,
                                                  struct launch_facts facts, bool is_live,
                                                  struct cost cost) {
    struct accounts *accounts = call_accounts(call);
    struct batches *batches = call_batches(call, queue);
    if (!batches)
        return (struct launch_place){0};
    struct tally *tally = tallies_of_kernel(accounts->tallies, facts.name);
    batches_add_launch(queue, facts, accounts->tallies->tid, call->begin, accounts->mark);
    if (__builtin_expect(batches->is_sampled, false)) {
        int flags = (is_live ? 0 : LAUNCH_CURED) | (tally->calls ? 0 : LAUNCH_FIRST) |
                    (accounts->last_sleep > call->begin ? LAUNCH_SLEPT : 0);
        batches_add_cost(queue, facts.name, flags, cost.cpu, cost.wall);
    }
    tally_add(tally, cost, accounts->mark);
    diary_name_kernel(accounts->diary, facts.name->key);
    accounts->span->kernels++;
    call->is_judged = true;
    return (struct launch_place){batches->open.number, batches->open.kernels - 1};
}

// The same, for a launch that took all of the call's time so far.
ALWAYS_INLINE struct launch_place call_note_launch(struct call *call, struct queue *queue,
                                                   struct launch_facts facts, bool is_live) {
    return call_note_share(call, queue, facts, is_live, call->cost);
}

// Any other command that the driver has accepted.
void call_note_command(const struct call *call, struct queue *queue);
void call_note_flush(const struct call *call, struct queue *queue);

// Before a wait or an output, as the batch flags say.
void call_note_batch_end(const struct call *call, struct queue *queue, int flags);

// The program learns that its work has finished up to this point: in a call, once its time is
// booked, or in a callback, before its own function runs. No lock is held for these two.
void call_note_finish(struct call *call, struct point point);
void call_note_callback(struct point point);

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
