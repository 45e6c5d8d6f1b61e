#include "turns.h"

#include "../../capture.h"
#include "../../lock.h"
#include "../hash.h"

enum { FRAMES_A_TURN = 6, LONGEST_FRAME = 512 /* steps */, LONGEST_ORDER = 1024 };
#define SHORTEST_TURN (30 * MILLISECOND) // CPU clocks of other threads lag by milliseconds
#define LONGEST_TURN (3 * SECOND)

atomic_uint turns_state;

static uint8_t order[LONGEST_ORDER];
static unsigned order_length, strategy_count;

static struct turns {
    struct lock lock;
    unsigned place, turns_in_round, round;
    int64_t first_start, start;
    uint32_t step, first_step;
    uint32_t frame, earlier_frame; // in steps: this turn's guess, and that of the turn before
    struct {
        uint64_t key;
        uint32_t step, distance;
    } last_seen[4096];
} turns;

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

static void begin_turn(int64_t now) {
    turns.start = now;
    turns.first_step = turns.step;
    turns.earlier_frame = turns.frame;
    turns.frame = 1;
    turns_state = turns.round << VARIANT_BITS | order[turns.place];
    struct turn_record record = {order[turns.place], (int32_t)turns.round, now};
    capture_add(RECORD_TURN, &record, sizeof record, NULL, 0);
}

void turns_restart(void) {
    lock_release(&turns.lock);
    turns.place = turns.turns_in_round = turns.round = turns.frame = 0;
    begin_turn(turns.first_start = clock_wall());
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

static bool is_over(bool step_recurs, int64_t now) {
    uint32_t steps = turns.step - turns.first_step, frame = MAX(turns.frame, turns.earlier_frame);
    int64_t length = now - turns.start;
    if (length >= LONGEST_TURN && steps >= MIN(2 * frame, 64))
        return true;
    // Turns grow in a long trace, so that their records do not fill the capture.
    int64_t shortest = MAX(SHORTEST_TURN, MIN((now - turns.first_start) >> 8, SECOND));
    return step_recurs && steps >= FRAMES_A_TURN * frame && length >= shortest;
}

bool turns_count(uint64_t key, int64_t now) {
    if (strategy_count < 2)
        return false;
    lock_take(&turns.lock);
    bool over = is_over(note_step(key), now);
    if (over) {
        turns.place = turns.place + 1 < order_length ? turns.place + 1 : 0;
        if (++turns.turns_in_round == strategy_count) {
            turns.turns_in_round = 0;
            turns.round++;
        }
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
