#include "stacks.h"

#include "../clock.h"
#include "mappings.h"
#include "records.h"
#include "timers.h"
#include "unwind.h"

// The ring holds 250 ms of eight busy cores at 1,000 ticks a second.
enum { RING_SIZE = 2048, KNOWN_STACKS = 16384 };

// Each time that the stacks have taken another 2 MiB of the capture, half as many are sampled.
enum { THINNING_SHIFT = 21, MOST_THINNING = 20 };

#define RESCAN_PERIOD SECOND                    // to notice a library that has replaced another
#define HASTY_RESCAN_PERIOD (200 * MILLISECOND) // when a sample is in no known library

enum { FREE, WRITING, READY };

struct slot {
    atomic_int state;
    struct stack_sample sample;
    size_t depth;
    uintptr_t frames[MAX_FRAMES];
};

static struct tables {
    struct slot ring[RING_SIZE];
    uint64_t known[KNOWN_STACKS]; // hashes of stacks that are in the capture already
} *tables;

static struct stacks {
    atomic_bool started;
    int (*function_under_way)(void);
    atomic_uint signals, head, thinning;
    unsigned tail;
    size_t recorded_bytes;
    _Atomic int64_t latest_scan;
} stacks;

// Scrambled, or threads that take their ticks in turn would be thinned unevenly.
static bool is_kept(unsigned thinning) {
    return !thinning || (stacks.signals++ * 0x9E3779B1u) >> (32 - thinning) == 0;
}

static void take_sample(int number, siginfo_t *info, void *context) {
    (void)number;
    unsigned thinning = stacks.thinning;
    if (!stacks.started || info->si_code != SI_TIMER || !is_kept(thinning))
        return;
    struct slot *slot = &tables->ring[stacks.head++ % RING_SIZE];
    if (!atomic_compare_exchange_strong(&slot->state, &(int){FREE}, WRITING))
        return;
    int error = errno;
    slot->sample = (struct stack_sample){
        .time = clock_wall(),
        .cpu = (1 + (int64_t)info->si_overrun) * TIMER_PERIOD,
        .tid = system_tid(),
        .function = (int16_t)stacks.function_under_way(),
        .thinning = (uint16_t)thinning,
    };
    slot->depth = unwind(context, slot->frames);
    slot->state = READY;
    errno = error;
}

static void note_tick(void) {
    struct timespec tick = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    capture_note_number("stacks/tick", tick.tv_nsec);
}

void stacks_start(int (*function_under_way)(void)) {
    if (!timers_wanted())
        return;
    note_tick();
    tables = tables ? tables : malloc(sizeof *tables);
    if (!tables || !unwind_prepare()) {
        capture_note("stacks/problem", "memory");
        return;
    }
    memset(tables, 0, sizeof *tables); // now, or the page faults would be booked to the program
    mappings_start_recording();
    stacks.function_under_way = function_under_way;
    stacks.started = true;
    timers_start(take_sample);
}

void stacks_thread_begins(void) {
    timers_thread_begins();
}

static void rescan_after(int64_t period) {
    int64_t now = clock_wall();
    if (now - stacks.latest_scan >= period) {
        stacks.latest_scan = now;
        mappings_scan();
    }
}

// Records a stack unless that has been done, and returns its hash.
static uint64_t record_stack(const struct slot *slot) {
    static uint64_t frames[MAX_FRAMES];
    uint64_t hash = 0;
    for (size_t i = 0; i < slot->depth; i++) {
        frames[i] = slot->frames[i];
        hash = (hash ^ frames[i]) * 0x9E3779B97F4A7C15;
        hash ^= hash >> 32;
    }
    uint64_t *known = &tables->known[hash % KNOWN_STACKS];
    size_t size = slot->depth * sizeof *frames;
    if (*known != hash && capture_add(RECORD_STACK, &hash, sizeof hash, frames, size)) {
        *known = hash;
        stacks.recorded_bytes += size;
    }
    return hash;
}

void stacks_record(void) {
    static struct stack_sample samples[RING_SIZE];
    if (!stacks.started)
        return;
    timers_check_signal();
    size_t count = 0;
    unsigned head = stacks.head;
    for (unsigned left = MIN(head - stacks.tail, RING_SIZE); left; left--) {
        // One that is still being written is taken when the ring comes round again.
        struct slot *slot = &tables->ring[(head - left) % RING_SIZE];
        if (slot->state != READY)
            continue;
        if (!mappings_find(slot->frames[0]))
            rescan_after(HASTY_RESCAN_PERIOD);
        samples[count] = slot->sample;
        samples[count++].stack = record_stack(slot);
        slot->state = FREE;
    }
    stacks.tail = head;
    if (count)
        capture_add(RECORD_STACK_SAMPLES, samples, count * sizeof *samples, NULL, 0);
    stacks.recorded_bytes += count * sizeof *samples;
    stacks.thinning = (unsigned)MIN(stacks.recorded_bytes >> THINNING_SHIFT, MOST_THINNING);
}

void stacks_poll(void) {
    if (!stacks.started)
        return;
    timers_adopt_threads();
    rescan_after(RESCAN_PERIOD);
}

void stacks_after_fork(void) {
    stacks = (struct stacks){0};
    timers_after_fork();
    unwind_after_fork();
}
