#include "turns.h"

#include "../capture.h"
#include "../clock.h"

enum { MAX_VARIANTS = 16, FRAMES_A_TURN = 6, LONGEST_FRAME = 512 /* batches */ };
#define LONGEST_TURN (3 * SECOND)

static const char *const names[] = {"original", "callback", "poll", "predict"};
static enum wait waits[MAX_VARIANTS];
static unsigned wait_count;
static atomic_uint current; // round * MAX_VARIANTS + variant

static struct turns {
    pthread_mutex_t lock;
    uint8_t order[MAX_VARIANTS];
    unsigned position, round, random;
    uint32_t batch, first_batch, batches_a_frame;
    int64_t start;
    struct {
        uint64_t signature;
        uint32_t batch;
    } last_seen[4096];
} turns = {.lock = PTHREAD_MUTEX_INITIALIZER};

static enum wait wait_named(const char *name, size_t length) {
    for (enum wait wait = 0; wait < COUNT(names); wait++)
        if (strlen(names[wait]) == length && !strncmp(names[wait], name, length))
            return wait;
    static const char warning[] = "clprobe: CLPROBE_WAIT takes original, callback, poll or "
                                  "predict; using original.\n";
    system_write(2, warning, sizeof warning - 1);
    return WAIT_ORIGINAL;
}

void turns_configure(const char *list) {
    for (list = list && *list ? list : names[0]; *list && wait_count < MAX_VARIANTS;) {
        size_t length = strcspn(list, ",");
        waits[wait_count++] = wait_named(list, length);
        list += length + (list[length] == ',');
    }
    turns_restart();
}

void turns_restart(void) {
    turns.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (uint8_t i = 0; i < MAX_VARIANTS; i++)
        turns.order[i] = i;
    current = turns.position = turns.round = 0;
}

void turns_describe(void) {
    for (unsigned i = 0; i < wait_count; i++)
        capture_note("variant", names[waits[i]]);
}

struct turn turns_current(void) {
    unsigned packed = atomic_load_explicit(&current, memory_order_relaxed);
    unsigned variant = packed % MAX_VARIANTS;
    return (struct turn){(int)variant, (int)(packed / MAX_VARIANTS), waits[variant]};
}

static void shuffle(void) {
    for (unsigned i = wait_count - 1; i > 0; i--) {
        turns.random = turns.random * 1664525 + 1013904223;
        unsigned j = (turns.random >> 16) * (i + 1) >> 16;
        uint8_t moved = turns.order[i];
        turns.order[i] = turns.order[j];
        turns.order[j] = moved;
    }
}

static void next_turn(int64_t now) {
    if (++turns.position == wait_count) {
        turns.position = 0;
        turns.round++;
        shuffle();
    }
    current = turns.round * MAX_VARIANTS + turns.order[turns.position];
    turns.first_batch = turns.batch;
    turns.batches_a_frame = 1;
    turns.start = now;
}

// Frames are found later, from the capture. Here the longest distance at which a batch recurs is
// a good enough guess at a frame's length.
bool turns_count(uint64_t signature, int64_t now) {
    pthread_mutex_lock(&turns.lock);
    __auto_type seen = &turns.last_seen[(signature >> 32) % COUNT(turns.last_seen)];
    bool is_new = seen->signature != signature;
    uint32_t distance = ++turns.batch - seen->batch;
    if (is_new) // still starting up, so what recurred before says nothing about frames
        turns.batches_a_frame = 1;
    else if (distance <= LONGEST_FRAME)
        turns.batches_a_frame = MAX(turns.batches_a_frame, distance);
    seen->signature = signature;
    seen->batch = turns.batch;

    turns.start = turns.start ? turns.start : now;
    uint32_t batches = turns.batch - turns.first_batch, frame = MAX(turns.batches_a_frame, 1);
    bool overdue = now - turns.start >= LONGEST_TURN && batches >= MIN(2 * frame, 64);
    if (wait_count > 1 && ((!is_new && batches >= FRAMES_A_TURN * frame) || overdue))
        next_turn(now);
    pthread_mutex_unlock(&turns.lock);
    return is_new;
}
