#include "turns.h"

#include "../../capture.h"
#include "../../lock.h"
#include "../hash.h"

enum { FRAMES_A_TURN = 6, LONGEST_FRAME = 512 /* steps */, LONGEST_ORDER = 1024 };
enum { MOST_WATCHED = 128, REST = -1 /* the round of a rest, in the capture */ };
#define SHORTEST_TURN (30 * MILLISECOND) // CPU clocks of other threads lag by milliseconds
#define LONGEST_TURN (3 * SECOND)
#define REST_SLICE (20 * MILLISECOND) // each is recorded as a turn, and ends with a look
#define LONGEST_REST (2 * SECOND)

atomic_uint turns_state;

static uint8_t order[LONGEST_ORDER];
static unsigned order_length, strategy_count, plain_variant;

static struct turns {
    struct lock lock;
    unsigned place, turns_in_round, round;
    int64_t first_start, start;
    bool is_opening;    // this is the first turn
    int64_t rest_start; // 0 outside a rest
    uint32_t step, first_step, new_step;
    int64_t new_step_time;
    uint32_t frame, earlier_frame; // in steps: this turn's guess, and that of the turn before
    struct {
        uint64_t key;
        uint32_t step, distance;
    } last_seen[4096];
} turns;

// The driver's threads. Loads are shares of a core.
static struct watched {
    unsigned count;
    bool knows_usual;
    int64_t since;
    struct {
        int tid;
        int64_t cpu;
        float load, usual;
    } at[MOST_WATCHED];
} watched;

void turns_watch_thread(int tid) {
    if (strategy_count < 2)
        return;
    lock_take(&turns.lock);
    if (watched.count < MOST_WATCHED)
        watched.at[watched.count++].tid = tid;
    lock_release(&turns.lock);
}

// Since the last call. In 32 bits, because 32-bit Arm converts no more without a support library.
static void measure_loads(int64_t now) {
    float length = (float)(uint32_t)MAX((now - watched.since) >> 10, 1);
    watched.since = now;
    for (__auto_type thread = watched.at; thread < watched.at + watched.count; thread++) {
        int64_t reading = clock_of_thread(thread->tid), cpu = MAX(reading, thread->cpu);
        thread->load = (float)(uint32_t)((cpu - thread->cpu) >> 10) / length;
        thread->cpu = cpu;
    }
}

static void take_loads_as_usual(void) {
    watched.knows_usual = true;
    for (unsigned i = 0; i < watched.count; i++)
        watched.at[i].usual = watched.at[i].load;
}

// A mistake here only costs time. Which turns count is decided later, from the capture.
static bool any_is_woken(void) {
    for (unsigned i = 0; watched.knows_usual && i < watched.count; i++)
        if (watched.at[i].load > MIN(4 * watched.at[i].usual + 0.1f, watched.at[i].usual + 0.5f))
            return true;
    return false;
}

void turns_configure(unsigned count, const char *listed) {
    strategy_count = count;
    for (char *end; listed && *listed && order_length < LONGEST_ORDER; listed = end + !!*end) {
        long long variant = strtoll(listed, &end, 10);
        if (end != listed && variant >= 0 && variant < count)
            order[order_length++] = (uint8_t)variant;
    }
    for (unsigned i = 0; !order_length && i < count; i++)
        order[i] = order[2 * count - 1 - i] = (uint8_t)i;
    order_length = order_length ?: 2 * count;
    turns_restart();
}

void turns_rest_under(unsigned variant) {
    plain_variant = variant < 1 << VARIANT_BITS ? variant : order[0];
    turns_restart();
}

static void begin_turn(int64_t now) {
    unsigned variant = turns.rest_start ? plain_variant : order[turns.place];
    turns.start = now;
    turns.first_step = turns.step;
    turns_state = turns.round << VARIANT_BITS | variant;
    struct turn_record record = {(int32_t)variant, turns.rest_start ? REST : (int32_t)turns.round,
                                 now};
    capture_add(RECORD_TURN, &record, sizeof record, NULL, 0);
}

void turns_restart(void) {
    lock_release(&turns.lock);
    if (watched.count && clock_of_thread(watched.at[0].tid) < 0) // they are the parent's
        watched = (struct watched){0};
    int64_t now = watched.since = turns.first_start = clock_wall();
    turns.place = turns.turns_in_round = turns.round = turns.earlier_frame = 0;
    turns.frame = 1;
    turns.is_opening = true;
    turns.rest_start = strategy_count > 1 && order[0] != plain_variant ? now : 0;
    begin_turn(now);
}

// Frames are found later, from the capture. Here the longest distance at which a step recurs is a
// good enough guess at a frame's length. A distance counts only if it comes twice in a row, as
// that of an occasional model seldom does. False for a step that is new.
static bool note_step(uint64_t key) {
    __auto_type seen = &turns.last_seen[hash_slot(key, COUNT(turns.last_seen))];
    bool recurs = seen->key == key;
    uint32_t distance = ++turns.step - seen->step;
    if (!recurs) // still starting up, so what recurred before says nothing about frames
        turns.frame = turns.earlier_frame = 1;
    else if (distance <= LONGEST_FRAME && distance == seen->distance)
        turns.frame = MAX(turns.frame, distance);
    seen->key = key;
    seen->step = turns.step;
    seen->distance = recurs ? distance : 0;
    return recurs;
}

// The program has begun other work, so what was usual for the driver's threads may be so no more.
static void note_new_step(int64_t now) {
    turns.new_step = turns.step;
    turns.new_step_time = now;
    watched.knows_usual = false;
    if (turns.is_opening)
        measure_loads(now);
}

static bool is_over(bool step_recurs, int64_t now) {
    uint32_t steps = turns.step - turns.first_step, frame = MAX(turns.frame, turns.earlier_frame);
    int64_t length = now - turns.start;
    if (turns.rest_start && !turns.is_opening)
        return length >= REST_SLICE;
    if (length >= LONGEST_TURN && steps >= MIN(2 * frame, 64))
        return true;
    if (turns.is_opening) { // it should reach beyond the start-up
        steps = turns.step - turns.new_step;
        length = now - turns.new_step_time;
    }
    // Turns grow in a long trace, so that their records do not fill the capture.
    int64_t shortest = MAX(SHORTEST_TURN, MIN((now - turns.first_start) >> 8, SECOND));
    return step_recurs && steps >= FRAMES_A_TURN * frame && length >= shortest;
}

static void move_on_in_order(void) {
    turns.earlier_frame = turns.frame;
    turns.frame = 1;
    turns.place = turns.place + 1 < order_length ? turns.place + 1 : 0;
    if (++turns.turns_in_round == strategy_count) {
        turns.turns_in_round = 0;
        turns.round++;
    }
}

static void end_turn(int64_t now) {
    measure_loads(now);
    bool was_rest = turns.rest_start, was_plain = !was_rest && order[turns.place] == plain_variant;
    if (turns.is_opening || was_plain || (was_rest && now - turns.rest_start >= LONGEST_REST))
        take_loads_as_usual();
    if (!was_rest)
        move_on_in_order();
    turns.rest_start = any_is_woken() ? turns.rest_start ?: now : 0;
    turns.is_opening = false;
}

bool turns_count(uint64_t key, int64_t now) {
    if (strategy_count < 2)
        return false;
    lock_take(&turns.lock);
    bool recurs = note_step(key);
    if (!recurs)
        note_new_step(now);
    bool over = is_over(recurs, now);
    if (over) {
        end_turn(now);
        begin_turn(now);
    }
    lock_release(&turns.lock);
    return over;
}

void turns_prolong(void) {
    lock_take(&turns.lock);
    if (turns.round == 0)
        turns.first_step = turns.step;
    lock_release(&turns.lock);
}
