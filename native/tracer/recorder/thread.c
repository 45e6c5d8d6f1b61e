#include "thread.h"

#include "samples.h"

// Past this many, the accounts of ended threads are used again, so that memory stays bounded.
enum { SEPARATE_THREADS = 256 };

pthread_key_t thread_key;
atomic_bool thread_has_key;

static struct threads {
    struct lock lock;
    struct thread *spares;
    unsigned made;
    uint32_t tick_length;
    int64_t start;
} threads;

static int64_t move_mark(struct thread *thread) {
    int64_t previous = thread->mark;
    thread->mark = clock_wall();
    thread->ticks = ticks_now();
    return MAX(thread->mark - previous, 0);
}

struct cost thread_exact_lap(struct thread *thread) {
    int64_t wall = move_mark(thread), cpu = wall;
    if (wall >= LONG_LAP) {
        int64_t reading = clock_cpu(), took = move_mark(thread);
        cpu = MIN(MAX(reading - thread->booked_cpu, 0), wall);
        // The reading is the tracer's cost. As a system call, it is also a likely place to be
        // preempted.
        struct cost own = {took < LONG_LAP ? took : clock_cpu() - reading, took};
        thread_book(thread, PHASE_PROBE, own);
        thread->booked_cpu += own.cpu;
    }
    thread->booked_cpu += cpu;
    return (struct cost){cpu, wall};
}

bool thread_was_preempted(struct thread *thread) {
    struct rusage usage;
    long before = thread->preemptions;
    if (!getrusage(RUSAGE_THREAD, &usage))
        thread->preemptions = usage.ru_nivcsw;
    return thread->preemptions != before;
}

static void record_growth(struct thread *thread) {
    struct growth growth = {thread->tallies->tid, (int32_t)turns_variant(thread->turn),
                            thread->growth_start ?: thread->mark, thread->mark};
    tallies_record_growth(thread->tallies, growth);
    thread->growth_start = 0;
    // Often at first, so that start-up can be cut off cleanly, and later seldom, to save room.
    thread->next_growth = thread->mark + MIN((thread->mark - threads.start) >> 6, SECOND);
}

static void end_span(struct thread *thread) {
    thread->span->core = sched_getcpu();
    thread->span->end = thread->mark;
}

// It belongs to the turn that is in force now. When the capture is full, only the tallies go on.
static void open_span(struct thread *thread) {
    unsigned turn = turns_current();
    if (turn != thread->turn || thread->mark >= thread->next_growth)
        record_growth(thread);
    thread->turn = turn;
    struct span blank = {.tid = thread->tallies->tid,
                         .variant = (int32_t)turns_variant(turn),
                         .round = (int32_t)turns_round(turn),
                         .start = thread->mark};
    thread->span = capture_add(RECORD_SPAN, &blank, sizeof blank, NULL, 0);
    thread->span = thread->span ?: &thread->unrecorded_span;
}

void thread_close_span(struct thread *thread, int flags, uint64_t step) {
    thread->polling = false;
    if (!thread->recording) {
        if (step)
            turns_count(step, clock_wall());
        return;
    }
    thread->span->flags |= flags;
    end_span(thread);
    bool turn_ended = step && turns_count(step, thread->mark);
    open_span(thread);
    // A sample at each change of turn, so that no strategy gets another's driver-thread time.
    samples_take(thread->mark, turn_ended);
    thread_book(thread, PHASE_PROBE, thread_exact_lap(thread));
}

void thread_follow_turn(struct thread *thread) {
    end_span(thread);
    open_span(thread);
    thread_book(thread, PHASE_PROBE, thread_exact_lap(thread));
}

void thread_settle(struct thread *thread) {
    if (thread->recording && !thread->family) {
        thread_book(thread, PHASE_APP, thread_lap(thread));
        record_growth(thread);
    }
}

void count_add(enum count count, uint32_t amount) {
    struct thread *thread = thread_existing();
    if (count == COUNT_RECORDINGS)
        turns_prolong();
    if (!thread || !thread->recording)
        return;
    tallies_at(thread->tallies, FIRST_COUNT + count)->calls += amount;
    if (count == COUNT_RECORDINGS)
        thread->span->flags |= SPAN_LEARNED;
}

static void retire(void *state) {
    struct thread *thread = state;
    thread_settle(thread);
    if (thread->recording)
        end_span(thread);
    lock_take(&threads.lock);
    thread->next_spare = threads.spares;
    threads.spares = thread;
    lock_release(&threads.lock);
}

static struct thread *obtain(bool recording) {
    lock_take(&threads.lock);
    thread_has_key = thread_has_key || pthread_key_create(&thread_key, retire) == 0;
    if (recording && !threads.start) {
        threads.tick_length = ticks_calibrate();
        threads.start = clock_wall();
    }
    struct thread *spare = threads.made >= SEPARATE_THREADS || !recording ? threads.spares : NULL;
    if (spare)
        threads.spares = spare->next_spare;
    else
        threads.made++;
    lock_release(&threads.lock);
    if (spare && spare->tallies)
        tallies_disown(spare->tallies);
    return spare ?: thread_has_key ? calloc(1, sizeof *spare) : NULL;
}

struct thread *thread_enrol(bool recording) {
    struct thread *thread = obtain(recording);
    if (!thread)
        return NULL;
    struct tallies *tallies = thread->tallies ?: recording ? calloc(1, sizeof *tallies) : NULL;
    *thread = (struct thread){.function = -1, .recording = tallies, .tallies = tallies};
    if (thread->recording) {
        tallies->tid = system_tid();
        thread->tick_length = threads.tick_length;
        thread->long_lap_ticks = (uint32_t)(65536.0 * LONG_LAP / MAX(threads.tick_length, 1));
        thread->booked_cpu = clock_cpu();
        move_mark(thread);
        open_span(thread);
    }
    pthread_setspecific(thread_key, thread);
    return thread;
}

void thread_abandon(void) {
    threads = (struct threads){0};
    tallies_abandon();
    struct thread *thread = thread_existing();
    if (thread) {
        // Compilers are forked from inside clBuildProgram, and such a call may yet return here.
        thread->recording = false;
        pthread_setspecific(thread_key, NULL);
    }
}
