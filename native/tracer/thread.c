#include "thread.h"

#include "process.h"
#include "turns.h"

// Past this many, the accounts of ended threads are used again, so that memory stays bounded.
enum { SEPARATE_THREADS = 256 };

static pthread_key_t key; // Android's linker has no __thread before API 29
static atomic_bool has_key;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct thread *spares;
static unsigned made;
static uint32_t tick_length;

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

// When the capture is full the open span stays, and so the totals go on.
static bool open_span(struct thread *thread) {
    struct span blank = {.tid = thread->tid, .start = thread->mark};
    struct span *span = capture_add(RECORD_SPAN, &blank, sizeof blank, NULL, 0);
    thread->span = span ? span : thread->span;
    return span;
}

void thread_close_span(struct thread *thread, int flags) {
    struct span *span = thread->span;
    struct turn turn = turns_current();
    uint32_t size = thread->batch_size;
    uint64_t signature = thread->batch_signature;
    thread->site = size ? size * 8 : thread->site + 1;
    thread->batch_size = 0;
    thread->batch_signature = 0;
    thread->polling = false;

    if (size && turns_count(signature, thread->recording ? thread->mark : clock_wall()))
        capture_add(RECORD_SEQUENCE, &signature, sizeof signature, thread->batch,
                    MIN(size, MAX_LAUNCHES) * sizeof *thread->batch);
    span->flags |= flags;
    if (!thread->recording || !open_span(thread))
        return;
    span->signature = signature;
    span->variant = turn.variant;
    span->round = turn.round;
    span->core = sched_getcpu();
    span->end = thread->mark;
    // A sample at each change of wait, so that no strategy gets another's driver-thread time.
    process_sample(thread->mark, turns_current().variant != turn.variant);
    thread_book(thread, PHASE_PROBE, thread_exact_lap(thread));
}

struct tally *thread_new_tally(struct thread *thread, bool is_kernel, uint64_t tally_key,
                               const char *name) {
    struct tally blank = {
        .tid = thread->tid, .kind = is_kernel, .key = tally_key, .min = INT64_MAX};
    struct tally *tally = capture_add(RECORD_TALLY, &blank, sizeof blank, name, strlen(name));
    return tally ? tally : &thread->unrecorded_tally;
}

struct thread *thread_existing(void) {
    return has_key ? pthread_getspecific(key) : NULL;
}

void thread_settle(void) {
    struct thread *thread = thread_existing();
    if (thread && !thread->in_call)
        thread_book(thread, PHASE_APP, thread_lap(thread));
}

static void retire(void *state) {
    struct thread *thread = state;
    thread_book(thread, PHASE_APP, thread_lap(thread));
    if (thread->batch_size)
        thread_close_span(thread, 0);
    pthread_mutex_lock(&lock);
    thread->next_spare = spares;
    spares = thread;
    pthread_mutex_unlock(&lock);
}

// Totals that several threads have added to belong to thread 0.
static void disown(struct tally **tallies, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (tallies[i])
            tallies[i]->tid = 0;
}

static struct thread *obtain(void) {
    pthread_mutex_lock(&lock);
    has_key = has_key || pthread_key_create(&key, retire) == 0;
    if (!tick_length)
        tick_length = ticks_calibrate();
    struct thread *spare = made >= SEPARATE_THREADS ? spares : NULL;
    if (spare)
        spares = spare->next_spare;
    else
        made++;
    pthread_mutex_unlock(&lock);
    if (!spare)
        return has_key ? calloc(1, sizeof *spare) : NULL;
    disown(spare->calls, COUNT(spare->calls));
    disown(spare->by_name, COUNT(spare->by_name));
    spare->in_call = spare->launches = spare->polling = false;
    spare->origin = NULL;
    return spare;
}

__attribute__((noinline)) static struct thread *enrol(void) {
    bool recording = process_is_recording();
    struct thread *thread = obtain();
    if (!thread)
        return NULL;
    thread->recording = recording;
    thread->tid = system_tid();
    thread->booked_cpu = clock_cpu();
    thread->tick_length = tick_length;
    move_mark(thread);
    thread->span = thread->span ? thread->span : &thread->unrecorded_span;
    open_span(thread);
    pthread_setspecific(key, thread);
    return thread;
}

struct thread *thread_current(void) {
    struct thread *thread = thread_existing();
    return thread ? thread : enrol();
}

bool thread_is_in_driver(void) {
    struct thread *thread = thread_existing();
    return thread && (thread->in_call || thread->origin);
}

void thread_abandon(void) {
    struct thread *thread = thread_existing();
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    spares = NULL;
    made = 0;
    if (thread) {
        // Compilers are forked from inside clBuildProgram, and such a call may yet return here.
        thread->recording = false;
        thread->span = &thread->unrecorded_span;
        pthread_setspecific(key, NULL);
    }
}
