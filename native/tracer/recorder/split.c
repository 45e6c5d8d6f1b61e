#include "split.h"

enum {
    SAMPLE_EVERY = 16,     // blocking calls, where draining first changes next to nothing
    SLOW_CALLS_TO_ACT = 3, // others, where it holds the program up, and so is done only thrice
};
#define SURELY_SLOW (2 * MILLISECOND)

static int64_t median(int64_t a, int64_t b, int64_t c) {
    return MAX(MIN(a, b), MIN(MAX(a, b), c));
}

static bool is_known(const struct estimate *estimate) {
    return estimate->count >= COUNT(estimate->samples);
}

static struct cost typical(const struct estimate *estimate) {
    const struct cost *samples = estimate->samples;
    return (struct cost){median(samples[0].cpu, samples[1].cpu, samples[2].cpu),
                         median(samples[0].wall, samples[1].wall, samples[2].wall)};
}

static void add_sample(struct estimate *estimate, struct cost cost) {
    estimate->samples[estimate->count++ % COUNT(estimate->samples)] = cost;
}

// Well beyond what cold caches or an interrupt add to a call.
static int64_t clearly_above(int64_t usual) {
    return 4 * usual + 50 * MICROSECOND;
}

struct splits *split_prepare(struct queue *queue) {
    lock_take(&queue->lock);
    if (!queue->splits) {
        struct splits *splits = calloc(1, sizeof *splits);
        if (splits)
            splits->slow_launch = SPLIT_SLOW_CALL;
        queue->splits = splits;
    }
    lock_release(&queue->lock);
    return queue->splits;
}

void split_note_first_launch(struct splits *splits, struct cost cost) {
    add_sample(&splits->first_launches, cost);
    if (is_known(&splits->first_launches))
        atomic_store_explicit(&splits->slow_launch,
                              clearly_above(typical(&splits->first_launches).cpu),
                              memory_order_relaxed);
}

static bool wants_sample(const struct split *split, const struct site *site) {
    if (split->kind == SPLIT_BLOCKING)
        return !is_known(&site->own) || site->calls % SAMPLE_EVERY == 0;
    return !is_known(&site->own) && site->calls >= SLOW_CALLS_TO_ACT;
}

// The caller holds the queue's lock. A blocking call takes over a site if there is no free one.
static struct site *site_of(const struct split *split, bool may_add) {
    struct splits *splits = split->queue->splits;
    struct site *site = NULL;
    for (size_t step = 0; step < 4; step++) {
        site = &splits->sites[hash_slot(split->key + step, COUNT(splits->sites))];
        if (site->key == split->key)
            return site;
        if (!site->key)
            break;
    }
    if (!may_add || (site->key && split->kind != SPLIT_BLOCKING))
        return NULL;
    *site = (struct site){.key = split->key};
    return site;
}

// Whether finishing the queue is sure to end. In a callback it may not: and a thread that has never
// waited may be one that runs callbacks.
static bool may_drain(const struct split *split, const struct thread *thread) {
    const union opencl *cl = queue_functions(split->queue);
    if (queue_may_await_host || !queue_is_in_order(split->queue) || !cl->clFinish)
        return false;
    return split->kind == SPLIT_BLOCKING ||
           (!thread->origin && (thread->has_waited || system_tid() == getpid()) &&
            (split->kind == SPLIT_LAUNCH ||
             (cl->clRetainCommandQueue && cl->clReleaseCommandQueue)));
}

bool split_drain(struct split *split, const struct thread *thread) {
    struct queue *queue = split->queue;
    const union opencl *cl = queue_functions(queue);
    lock_take(&queue->lock);
    cl_command_queue handle = queue_handle(queue);
    struct site *site = site_of(split, split->kind == SPLIT_BLOCKING);
    bool due = handle && site && wants_sample(split, site) && may_drain(split, thread);
    // A call such as a release does not name its queue, which another thread could free meanwhile.
    bool borrowed = due && split->kind == SPLIT_OTHER && !cl->clRetainCommandQueue(handle);
    if (site && split->kind == SPLIT_BLOCKING)
        site->calls++;
    lock_release(&queue->lock);
    if (due)
        cl->clFinish(handle);
    if (borrowed)
        cl->clReleaseCommandQueue(handle);
    split->busy = !due;
    return due;
}

// How a slow call fits in with those before it. An interrupt or a hypervisor can stall any launch.
// But a queue that fills holds up several in a row, or one after the same number as before.
enum pattern { PATTERN_NONE, PATTERN_REGULAR, PATTERN_STREAK };

// The caller holds the queue's lock.
static enum pattern note_slow_launch(const struct queue *queue) {
    struct slow_launches *slow = &queue->splits->slow_launches;
    bool in_streak = slow->latest + 1 == queue->sent, is_regular = slow->was_in_streak;
    uint64_t room = queue->sent - MAX(slow->latest, queue->finished);
    slow->latest = queue->sent;
    slow->was_in_streak = in_streak;
    if (in_streak)
        return PATTERN_STREAK;
    for (size_t i = 0; i < COUNT(slow->rooms); i++)
        is_regular |= slow->rooms[i] == room;
    slow->rooms[slow->count++ % COUNT(slow->rooms)] = room;
    return is_regular ? PATTERN_REGULAR : PATTERN_NONE;
}

// The caller holds the queue's lock.
static void learn(const struct split *split, struct site *site, struct cost whole, bool suspect) {
    bool was_wanted = wants_sample(split, site);
    if (!split->busy)
        add_sample(&site->own, whole);
    if (split->kind != SPLIT_BLOCKING) {
        site->calls += suspect;
        split->queue->splits->wanted += wants_sample(split, site) - was_wanted;
    }
}

struct cost split_wait(const struct split *split, struct thread *thread, struct cost whole,
                       bool *known) {
    bool blocking = split->kind == SPLIT_BLOCKING;
    int64_t slow =
        split->kind == SPLIT_LAUNCH ? split->queue->splits->slow_launch : SPLIT_SLOW_CALL;
    // Waiting for a core is not waiting for the device.
    bool is_slow = split->busy && !blocking && whole.wall >= slow &&
                   (!thread_was_preempted(thread) || whole.cpu >= slow);

    lock_take(&split->queue->lock);
    bool suspect = is_slow;
    if (is_slow && split->kind == SPLIT_LAUNCH) {
        enum pattern pattern = note_slow_launch(split->queue);
        is_slow = pattern != PATTERN_NONE;
        // A single slow launch may also be the one in which the driver submits.
        suspect = pattern == PATTERN_STREAK || (is_slow && whole.wall >= SURELY_SLOW);
    }
    struct site *site = site_of(split, blocking || suspect);
    if (site)
        learn(split, site, whole, suspect);
    struct estimate estimate = site ? site->own : (struct estimate){0};
    lock_release(&split->queue->lock);

    struct cost own = typical(&estimate);
    *known = estimate.count > 0;
    bool took_longer = whole.cpu >= clearly_above(own.cpu) || whole.wall >= clearly_above(own.wall);
    bool waited = blocking || (is_slow && is_known(&estimate) && took_longer);
    if (!split->busy || !waited)
        return (struct cost){0, 0};
    return (struct cost){MAX(whole.cpu - own.cpu, 0), MAX(whole.wall - own.wall, 0)};
}
