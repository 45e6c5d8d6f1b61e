#include "accounts.h"

#include "samples.h"

enum { GRAINS_OF_GROWTH = 16 }; // a record of growth is that much larger than a span

static pthread_key_t key; // Android's linker has no __thread before API 29
static atomic_bool has_key;

static struct calibration {
    struct lock lock;
    uint32_t tick_length;
    int64_t start; // of the first thread's accounts
} calibration;

static int64_t move_mark(struct accounts *accounts) {
    int64_t previous = accounts->mark;
    accounts->mark = clock_wall();
    accounts->ticks = ticks_now();
    return MAX(accounts->mark - previous, 0);
}

// The thread has been off its core. Either it slept, or the scheduler took the core away.
static void note_absence(struct accounts *accounts) {
    struct rusage usage;
    if (!getrusage(RUSAGE_THREAD, &usage) && usage.ru_nvcsw != accounts->sleeps) {
        accounts->sleeps = usage.ru_nvcsw;
        accounts->last_sleep = accounts->mark;
    }
}

struct cost accounts_exact_lap(struct accounts *accounts) {
    int64_t wall = move_mark(accounts), cpu = wall;
    if (wall >= LONG_LAP) {
        int64_t reading = clock_cpu();
        cpu = MIN(MAX(reading - accounts->booked_cpu, 0), wall);
        if (wall - cpu >= LONG_LAP / 2)
            note_absence(accounts);
        // The reading is the tracer's cost. As a system call, it is also a likely place to be
        // preempted.
        int64_t took = move_mark(accounts);
        struct cost own = {took < LONG_LAP ? took : clock_cpu() - reading, took};
        accounts_book(accounts, PHASE_PROBE, own);
        accounts->booked_cpu += own.cpu;
    }
    accounts->booked_cpu += cpu;
    return (struct cost){cpu, wall};
}

static void record_growth(struct accounts *accounts) {
    int64_t now = accounts->mark;
    struct growth growth = {accounts->tallies->tid, (int32_t)turns_variant(accounts->turn),
                            accounts->growth_start ?: now, now};
    tallies_record_growth(accounts->tallies, growth);
    accounts->growth_start = 0;
    // Often at first, so that start-up can be cut off cleanly, and later seldom, to save room.
    int64_t period = MIN((now - calibration.start) >> 6, SECOND);
    accounts->next_growth = now + MAX(period, GRAINS_OF_GROWTH * capture_grain());
}

static void end_span(struct accounts *accounts) {
    struct span *span = accounts->span;
    span->core = sched_getcpu();
    span->end = accounts->mark;
    accounts->closed_app_cpu += span->cpu[PHASE_APP];
    accounts->closed_launches += span->kernels;
}

static void merge(struct span *into, const struct span *span) {
    into->more_waits += into->flags & span->flags & SPAN_WAITED;
    into->flags |= span->flags;
    into->kernels += span->kernels;
    into->submitted = into->submitted ?: span->submitted;
    into->uploaded += span->uploaded;
    into->downloaded += span->downloaded;
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        into->cpu[phase] += span->cpu[phase];
        into->wall[phase] += span->wall[phase];
    }
    into->core = span->core;
    into->end = span->end;
}

// A stall keeps a span of its own, or its time would be spread over the frames around it. Work
// that comes every few spans is no stall, and soon counts as usual.
static bool stands_out(struct accounts *accounts, const struct span *span) {
    int64_t length = span->end - span->start, usual = accounts->usual_work;
    int64_t work = length - (span->wall[PHASE_APP] - span->cpu[PHASE_APP]);
    bool is_heavy = work > 2 * usual + 5 * MILLISECOND;
    accounts->usual_work =
        is_heavy ? usual + MAX(usual >> 3, MILLISECOND >> 3) : MAX(usual - (usual >> 6), work);
    return is_heavy || length >= capture_grain() >> 1;
}

// Merges the span that has ended into the one before, while that is shorter than the capture's
// grain. True if it did, so that its record is free again.
static bool gather(struct accounts *accounts, bool is_same_turn) {
    bool is_apart = stands_out(accounts, accounts->span);
    struct span *into = is_apart ? NULL : accounts->gathering;
    if (into)
        merge(into, accounts->span);
    struct span *last = into ?: accounts->span;
    bool goes_on = is_same_turn && !is_apart && last != &accounts->unrecorded_span &&
                   last->end - last->start < capture_grain();
    accounts->gathering = goes_on ? last : NULL;
    if (!goes_on)
        memset(accounts->calls, 0, sizeof accounts->calls);
    return into;
}

// It belongs to the turn that is in force now. When the capture is full, only the tallies go on.
static void open_span(struct accounts *accounts) {
    unsigned turn = turns_current();
    struct span *ended = accounts->span;
    bool is_free = ended && gather(accounts, turn == accounts->turn);
    if (turn != accounts->turn || accounts->mark >= accounts->next_growth)
        record_growth(accounts);
    accounts->turn = turn;
    struct span blank = {.tid = accounts->tallies->tid,
                         .variant = (int32_t)turns_variant(turn),
                         .round = (int32_t)turns_round(turn),
                         .under_way = ended ? ended->under_way : 0,
                         .start = accounts->mark};
    struct span *made = is_free ? NULL : capture_add(RECORD_SPAN, &blank, sizeof blank, NULL, 0);
    if (!made)
        *(made = is_free ? ended : &accounts->unrecorded_span) = blank;
    accounts->span = made;
}

void accounts_close_span(struct accounts *accounts, int flags, uint64_t step) {
    if (!accounts->recording) {
        if (step)
            turns_count(step, clock_wall());
        return;
    }
    accounts->span->flags |= flags;
    end_span(accounts);
    diary_copy_out(accounts->diary, accounts->tallies->tid, accounts->span);
    bool turn_ended = step && turns_count(step, accounts->mark);
    open_span(accounts);
    // A sample at each change of turn, so that no strategy gets another's driver-thread time.
    samples_take(accounts->mark, turn_ended);
    accounts_book(accounts, PHASE_PROBE, accounts_exact_lap(accounts));
}

void accounts_follow_turn(struct accounts *accounts) {
    end_span(accounts);
    open_span(accounts);
    accounts_book(accounts, PHASE_PROBE, accounts_exact_lap(accounts));
}

void accounts_empty_diary(struct accounts *accounts) {
    diary_copy_out(accounts->diary, accounts->tallies->tid, NULL);
    accounts_book(accounts, PHASE_PROBE, accounts_lap(accounts));
}

void accounts_settle(struct accounts *accounts) {
    accounts_book(accounts, PHASE_APP, accounts_lap(accounts));
    diary_copy_out(accounts->diary, accounts->tallies->tid, NULL);
    record_growth(accounts);
}

void accounts_open(struct accounts *accounts) {
    lock_take(&calibration.lock);
    has_key = has_key || pthread_key_create(&key, NULL) == 0;
    if (!calibration.start) {
        calibration.tick_length = ticks_calibrate();
        calibration.start = clock_wall();
    }
    lock_release(&calibration.lock);
    if (!has_key || !(accounts->diary = diary_make()) || !(accounts->tallies = tallies_obtain()))
        return;
    accounts->recording = true;
    accounts->tick_length = calibration.tick_length;
    accounts->long_lap_ticks = (uint32_t)(65536.0 * LONG_LAP / MAX(calibration.tick_length, 1));
    accounts->booked_cpu = clock_cpu();
    move_mark(accounts);
    open_span(accounts);
    pthread_setspecific(key, accounts);
}

void accounts_close(struct accounts *accounts) {
    if (!accounts->recording)
        return;
    accounts_settle(accounts);
    end_span(accounts);
    accounts->recording = false;
    tallies_give_back(accounts->tallies);
    free(accounts->diary);
    pthread_setspecific(key, NULL);
}

struct accounts *accounts_mine(void) {
    return has_key ? pthread_getspecific(key) : NULL;
}

void accounts_abandon(void) {
    calibration = (struct calibration){0};
    tallies_abandon();
    struct accounts *accounts = accounts_mine();
    if (accounts) {
        // Compilers are forked from inside clBuildProgram, and such a call may yet return here.
        accounts->recording = false;
        pthread_setspecific(key, NULL);
    }
}
