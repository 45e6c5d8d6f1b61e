#include "replay.h"

#include "../counts.h"
#include "run.h"
#include "trial.h"

enum {
    REPEATS_TO_LEARN = 3, // a recording is dear to make, and two equal runs may be chance
    MISSES_TO_FORGET = 8, // in a row, so that a program which has changed is not held up for ever
    SHORTEST_RUN = 2,
    LONGEST_RUN = 2048, // a longer one is recorded in pieces
    LARGEST_RUN = 1 << 20,
    SAVED_RUNS = 32,   // for each queue: one for each bit of `candidates`
    WATCHED_RUNS = 64, // different ones, whose repeats are being counted
    // The bounds for the whole process. A driver's own memory grows with the launches.
    MOST_SAVED_LAUNCHES = 16384,
    MOST_SAVED_BYTES = 8 << 20,
};
#define PAUSE (2 * MILLISECOND)

struct replay {
    enum count obstacle; // why this queue cannot replay, or COUNT_REPLAY_APPLIED
    struct replayer replayer;

    struct run run;      // under way
    uint32_t held;       // none of its launches, or all
    uint32_t live;       // those that have gone out one by one
    uint32_t candidates; // the saved runs that begin as it does
    int64_t flushed_at;  // if a flush was its last call

    uint64_t runs; // so far: the clock for `last_seen`
    struct slot {
        struct saved_run saved;
        uint64_t last_seen;
        unsigned misses;
    } slots[SAVED_RUNS];
    uint32_t occupied;
    struct watched {
        uint64_t hash, last_seen;
        unsigned repeats;
        bool refused;
    } watched[WATCHED_RUNS];
};

static atomic_size_t saved_launches, saved_bytes;

#define FOR_EACH_SLOT(slot, replay, mask)                                                  \
    for (struct slot *slot = (replay)->slots; slot < (replay)->slots + SAVED_RUNS; slot++) \
        if ((mask) & bit_of(replay, slot))

static inline uint32_t bit_of(const struct replay *replay, const struct slot *slot) {
    return 1u << (slot - replay->slots);
}

void replay_prepare(struct queue *queue) {
    struct replay *replay = calloc(1, sizeof *replay);
    if (!replay)
        return;
    bool is_plain = queue_is_in_order(queue) && !(queue->facts.flags & CL_QUEUE_PROFILING_ENABLE);
    replay->obstacle = is_plain ? trial_verdict(queue) : COUNT_REPLAY_PROFILED;
    if (replay->obstacle == COUNT_REPLAY_APPLIED &&
        replayer_open(&replay->replayer, queue_functions(queue), queue_handle(queue), NULL))
        replay->obstacle = COUNT_REPLAY_REFUSED;
    if (!atomic_compare_exchange_strong(&queue->replay, &(struct replay *){NULL}, replay)) {
        replayer_close(&replay->replayer);
        free(replay);
    }
}

// Saving and forgetting runs.

static void vacate(struct replay *replay, struct slot *slot) {
    saved_launches -= slot->saved.run.launches;
    saved_bytes -= slot->saved.run.bytes.size;
    run_discard(&slot->saved, &replay->replayer);
    replay->occupied &= ~bit_of(replay, slot);
}

// Evicts this queue's stalest runs until the one under way fits. NULL if it still does not.
static struct slot *make_room(struct replay *replay) {
    while (!~replay->occupied || saved_launches + replay->run.launches > MOST_SAVED_LAUNCHES ||
           saved_bytes + replay->run.bytes.size > MOST_SAVED_BYTES) {
        struct slot *stalest = NULL;
        FOR_EACH_SLOT(slot, replay, replay->occupied) {
            if (!stalest || slot->last_seen < stalest->last_seen)
                stalest = slot;
        }
        // Runs that are all in use would only evict each other, and be recorded again and again.
        if (!stalest || replay->runs - stalest->last_seen < 4 * WATCHED_RUNS)
            return NULL;
        vacate(replay, stalest);
    }
    return &replay->slots[__builtin_ctz(~replay->occupied)];
}

static struct watched *watch(struct replay *replay, const struct run *run) {
    uint64_t hash = run_hash(run);
    struct watched *found = replay->watched;
    for (struct watched *each = found; each < replay->watched + WATCHED_RUNS; each++) {
        if (each->hash == hash || each->last_seen < found->last_seen)
            found = each;
        if (each->hash == hash)
            break;
    }
    if (found->hash != hash)
        *found = (struct watched){.hash = hash};
    found->last_seen = replay->runs;
    return found;
}

// Counts the run that has just ended, and saves it if it keeps coming. Returns why it went live.
static enum count learn(struct replay *replay) {
    if (replay->run.launches < SHORTEST_RUN)
        return COUNT_REPLAY_TOO_SHORT;
    struct watched *watched = watch(replay, &replay->run);
    if (watched->refused)
        return COUNT_REPLAY_REFUSED;
    struct slot *slot = ++watched->repeats >= REPEATS_TO_LEARN ? make_room(replay) : NULL;
    if (!slot)
        return COUNT_REPLAY_UNMATCHED;
    watched->repeats = 0;
    watched->refused = !run_save(&slot->saved, &replay->run, &replay->replayer);
    if (watched->refused)
        return COUNT_REPLAY_REFUSED;
    slot->last_seen = replay->runs;
    slot->misses = 0;
    replay->occupied |= bit_of(replay, slot);
    saved_launches += replay->run.launches;
    saved_bytes += replay->run.bytes.size;
    count_add(COUNT_RECORDINGS, 1);
    return COUNT_REPLAY_UNMATCHED;
}

// Sending what is held.

static void send_live(struct queue *queue, struct replay *replay, struct slot *slot) {
    cl_int status = run_send_live(&slot->saved, replay->held, &replay->replayer);
    queue->error = queue->error ?: status;
    replay->live += replay->held;
}

// As one replay if the held launches are the whole of a saved run, and otherwise one by one.
static void send_held(struct queue *queue, struct replay *replay) {
    struct slot *whole = NULL;
    FOR_EACH_SLOT(slot, replay, replay->candidates) {
        whole = slot->saved.run.launches == replay->held ? slot : whole;
    }
    if (whole && replayer_enqueue(&replay->replayer, whole->saved.recording) == CL_SUCCESS) {
        whole->last_seen = replay->runs;
        whole->misses = 0;
        count_add(COUNT_REPLAY_APPLIED, replay->held);
    } else {
        send_live(queue, replay, &replay->slots[__builtin_ctz(replay->candidates)]);
        FOR_EACH_SLOT(slot, replay, replay->candidates) {
            if (++slot->misses < MISSES_TO_FORGET)
                continue;
            if (slot == whole) // it matches, but the driver will not replay it
                watch(replay, &slot->saved.run)->refused = true;
            vacate(replay, slot);
        }
    }
    replay->held = replay->candidates = 0;
}

static bool is_saved(struct replay *replay) {
    const struct bytes *bytes = &replay->run.bytes;
    FOR_EACH_SLOT(slot, replay, replay->occupied) {
        const struct bytes *saved = &slot->saved.run.bytes;
        if (saved->size == bytes->size && !memcmp(saved->at, bytes->at, bytes->size))
            return true;
    }
    return false;
}

static void end_run(struct queue *queue, bool may_learn) {
    struct replay *replay = queue->replay;
    if (!replay || !replay->run.launches)
        return;
    if (replay->held)
        send_held(queue, replay);
    replay->runs++;
    if (replay->live)
        count_add(may_learn && !is_saved(replay) ? learn(replay) : COUNT_REPLAY_UNMATCHED,
                  replay->live);
    replay->run.bytes.size = replay->run.launches = replay->live = replay->candidates = 0;
    replay->flushed_at = 0;
}

void replay_end_run(struct queue *queue) {
    end_run(queue, true);
}

void replay_drop_run(struct queue *queue) {
    end_run(queue, false);
}

// Matching.

static enum count obstacle_to(const struct replay *replay, const struct kernel *kernel,
                              const struct range *range, bool has_events) {
    if (replay->obstacle != COUNT_REPLAY_APPLIED)
        return replay->obstacle;
    if (has_events)
        return COUNT_REPLAY_HAS_EVENTS;
    if (kernel->opaque || kernel->unknown_arguments)
        return COUNT_REPLAY_UNKNOWN_ARGUMENT;
    bool is_valid = range->dimensions >= 1 && range->dimensions <= 3 && range->global;
    return is_valid ? COUNT_REPLAY_APPLIED : COUNT_REPLAY_UNMATCHED;
}

static bool run_is_over(struct replay *replay) {
    bool paused = replay->flushed_at && !replay->held && clock_wall() - replay->flushed_at >= PAUSE;
    replay->flushed_at = 0;
    return paused || replay->run.bytes.size >= LARGEST_RUN ||
           replay->run.launches >= MIN(replay->replayer.most_launches ?: LONGEST_RUN, LONGEST_RUN);
}

enum replay_outcome replay_offer(struct queue *queue, const struct kernel *kernel,
                                 const struct range *range, bool has_events) {
    struct replay *replay = queue->replay;
    if (!replay)
        return REPLAY_LIVE;
    enum count obstacle = obstacle_to(replay, kernel, range, has_events);
    if (obstacle != COUNT_REPLAY_APPLIED || run_is_over(replay))
        replay_end_run(queue);
    struct bytes *run = &replay->run.bytes;
    size_t start = run->size;
    if (obstacle != COUNT_REPLAY_APPLIED || !run_append(&replay->run, kernel, range)) {
        replay_drop_run(queue);
        count_add(obstacle != COUNT_REPLAY_APPLIED ? obstacle : COUNT_REPLAY_UNMATCHED, 1);
        return REPLAY_LIVE;
    }

    uint32_t matching = 0;
    bool may_go_on = false;
    for (uint32_t left = start ? replay->candidates : replay->occupied; left; left &= left - 1) {
        struct slot *slot = &replay->slots[__builtin_ctz(left)];
        const struct bytes *saved = &slot->saved.run.bytes;
        if (saved->size >= run->size &&
            !memcmp(saved->at + start, run->at + start, run->size - start)) {
            matching |= bit_of(replay, slot);
            may_go_on |= saved->size > run->size;
        }
    }
    if (!matching) {
        if (replay->held)
            send_held(queue, replay);
        replay->live++;
        return REPLAY_LIVE;
    }
    replay->candidates = matching;
    replay->held++;
    if (may_go_on)
        return REPLAY_HELD;
    send_held(queue, replay); // now, so that the device need not wait for the program's next call
    return REPLAY_SENT;
}

bool replay_is_holding(const struct queue *queue) {
    const struct replay *replay = queue->replay;
    return replay && replay->held;
}

void replay_note_flush(struct queue *queue) {
    struct replay *replay = queue->replay;
    if (replay && replay->run.launches && !replay->held)
        replay->flushed_at = clock_wall();
}

void replay_forget(struct queue *queue, const void *handle) {
    struct replay *replay = queue->replay;
    if (!replay)
        return;
    if (run_mentions(&replay->run, handle))
        replay_drop_run(queue);
    FOR_EACH_SLOT(slot, replay, replay->occupied) {
        if (!run_mentions(&slot->saved.run, handle))
            continue;
        if (replay->candidates & bit_of(replay, slot))
            replay_drop_run(queue);
        if (replay->occupied & bit_of(replay, slot)) // unless that was its last miss
            vacate(replay, slot);
    }
}

void replay_close(struct queue *queue) {
    struct replay *replay = queue->replay;
    if (!replay)
        return;
    replay_drop_run(queue);
    FOR_EACH_SLOT(slot, replay, replay->occupied) {
        vacate(replay, slot);
    }
    replayer_close(&replay->replayer);
    queue->replay = NULL;
    free(replay->run.bytes.at);
    free(replay);
}
