// The strategies that the user has named: each a wait, then options, as in callback+flush=10.
#pragma once

#include "../../system.h"

enum { MOST_STRATEGIES = 16 }; // clprobe/strategies/cures.py has the same limit

enum wait { WAIT_ORIGINAL, WAIT_CALLBACK, WAIT_POLL, WAIT_PREDICT };

struct strategy {
    enum wait wait;
    bool replay, args, throttle;
    uint32_t flush; // after this many launches; 0 leaves flushing to the program
    char name[64];
};

extern struct strategies {
    struct strategy at[MOST_STRATEGIES];
    unsigned count;
    bool any_replay, any_flush, any_args, any_wait;
    bool any_for_launches; // some cure acts on launches, or counts them
    bool are_checked;      // see replay/check.h
    bool all_throttle;     // a queue is made once, so it cannot take turns
} strategies;

// Takes names joined by commas. With none, the program is left as it is. It may be called again
// until the first queue is made.
void strategies_parse(const char *list);
