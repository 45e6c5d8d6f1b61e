// Which wait is in force. Several take turns: each round holds each once, in shuffled order.
#pragma once

#include "../system.h"

enum wait { WAIT_ORIGINAL, WAIT_CALLBACK, WAIT_POLL, WAIT_PREDICT };

struct turn {
    int variant, round; // variant: a position in the list
    enum wait wait;
};

// Takes names joined by commas, or NULL for the program's own wait.
void turns_configure(const char *list);
void turns_restart(void);
void turns_describe(void);
struct turn turns_current(void);

// Counts a batch of kernels towards the turn's length. True if none like it came lately.
bool turns_count(uint64_t signature, int64_t now);
