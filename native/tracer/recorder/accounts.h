// One thread's accounts: every nanosecond of its time is booked to a phase of its open span.
#pragma once

#include "story/diary.h"
#include "tallies.h"
#include "ticks.h"
#include "turns.h"

#define LONG_LAP (20 * MICROSECOND)

// All zeros while the thread is not being recorded.
struct accounts {
    bool recording;
    int64_t mark;      // the wall time up to which everything is booked
    struct span *span; // the open one, inside the capture
    struct tallies *tallies;
    struct diary *diary;

    uint64_t ticks;          // the processor's counter at the mark
    uint32_t tick_length;    // as ticks_calibrate gives it
    uint32_t long_lap_ticks; // LONG_LAP in ticks
    int64_t booked_cpu;
    int64_t last_sleep; // the end of the last lap in which the thread gave up its core by itself
    long sleeps;
    int64_t usual_work; // about the most that recent spans have held: see stands_out
    unsigned turn;
    int64_t growth_start, next_growth;
    int64_t closed_app_cpu, closed_launches; // the sums of the spans before the open one
    int64_t mapped_app_cpu;                  // see maps.c
    struct span *gathering; // in a crowded capture: a closed span that takes in those after it
    struct span unrecorded_span;

    // See calls.h.
    uint8_t watched[FUNCTION_COUNT];
    uint8_t transfers[64];
    struct call_record *calls[8];
};

// For a thread's first call. It stays unrecorded if memory has run out.
RECORDER(void, accounts_open, struct accounts *accounts);

// For a thread's end.
RECORDER(void, accounts_close, struct accounts *accounts);

// The calling thread's, or NULL.
RECORDER(struct accounts *, accounts_mine, void);

// Ends the open span with these flags, and opens the next. `step` is for turns_count, or 0.
RECORDER(void, accounts_close_span, struct accounts *accounts, int flags, uint64_t step);

// Call it on finding that the turn has changed, so that no record holds parts of two turns.
RECORDER(void, accounts_follow_turn, struct accounts *accounts);

// Books the time up to now, for the end of the thread or the process.
RECORDER(void, accounts_settle, struct accounts *accounts);

// For a diary that is full before its span ends.
RECORDER(void, accounts_empty_diary, struct accounts *accounts);

RECORDER(void, accounts_abandon, void);

RARE struct cost accounts_exact_lap(struct accounts *accounts);

// The time since the last lap. The CPU clock is too dear to read at every call, so a short
// interval counts as all CPU, and the next long one makes up for any error.
ALWAYS_INLINE struct cost accounts_lap(struct accounts *accounts) {
    uint64_t now = ticks_now(), ticks = now - accounts->ticks;
    if (HAS_RECORDER && ticks >= accounts->long_lap_ticks) // or the counter has jumped
        return accounts_exact_lap(accounts);
    int64_t wall = (int64_t)((ticks * accounts->tick_length + (1 << 15)) >> 16);
    accounts->ticks = now;
    accounts->mark += wall;
    accounts->booked_cpu += wall;
    return (struct cost){wall, wall};
}

static inline void accounts_book(struct accounts *accounts, enum phase phase, struct cost cost) {
    accounts->span->cpu[phase] += cost.cpu;
    accounts->span->wall[phase] += cost.wall;
}
