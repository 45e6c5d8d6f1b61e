// The processor's own counter, for timing short intervals. It costs a quarter of clock_wall, and
// does not stall the pipeline.
#pragma once

#include "../../clock.h"

#if defined(__x86_64__) || defined(__aarch64__)

static inline uint64_t ticks_now(void) {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

// Both clocks at one moment. The tightest of a few tries, in case one is interrupted.
static inline int64_t ticks_and_wall(uint64_t *ticks) {
    int64_t wall = 0;
    uint64_t tightest = UINT64_MAX;
    for (int try = 0; try < 5; try ++) {
        uint64_t before = ticks_now();
        int64_t reading = clock_wall();
        uint64_t width = ticks_now() - before;
        if (width < tightest) {
            tightest = width;
            *ticks = before + width / 2;
            wall = reading;
        }
    }
    return wall;
}

// Nanoseconds a tick, times 65,536. Takes 0.2 ms.
static inline uint32_t ticks_calibrate(void) {
    uint64_t first = 0, last = 0;
    int64_t start = ticks_and_wall(&first), elapsed;
    do
        elapsed = ticks_and_wall(&last) - start;
    while (elapsed < 200 * MICROSECOND);
    return (uint32_t)(((uint64_t)elapsed << 16) / MAX(last - first, 1));
}

#else // 32-bit Arm may not read its counter

static inline uint64_t ticks_now(void) {
    return (uint64_t)clock_wall();
}

static inline uint32_t ticks_calibrate(void) {
    return 1 << 16;
}

#endif
