// Adding to the calling thread's counts, which ../counts.h lists.
#pragma once

#include "../counts.h"
#include "presence.h"

struct kernel_name;

// The library that users ship has a definition of its own.
void count_add(enum count count, uint32_t amount);

// Says which kernel was the reason for that much of a count, and which of its arguments, or -1.
RECORDER(void, count_blame, enum count count, const struct kernel_name *kernel, int argument,
         uint32_t amount);

static inline void count_add_for(enum count count, const struct kernel_name *kernel, int argument,
                                 uint32_t amount) {
    count_add(count, amount);
    count_blame(count, kernel, argument, amount);
}
