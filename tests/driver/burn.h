// Spending a known amount of CPU.
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t cpu_now(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static inline void burn(long microseconds) {
    for (int64_t end = microseconds ? cpu_now() + microseconds * 1000 : 0; end && cpu_now() < end;)
        continue;
}
