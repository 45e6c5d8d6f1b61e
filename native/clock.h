// Wall and CPU clocks, in nanoseconds.
#pragma once

#include "unnoticed.h"

#define MICROSECOND ((int64_t)1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)

// -1 if the clock's thread or process is gone.
static inline int64_t clock_read(clockid_t clock) {
    struct timespec time;
    return clock_gettime(clock, &time) ? -1 : time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t clock_wall(void) {
    return clock_read(CLOCK_MONOTONIC);
}

// A system call: some tens of times dearer than clock_wall.
static inline int64_t clock_cpu(void) {
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

// Linux encodes an id in the clock's number. Threads must be our own; processes need not.
static inline int64_t clock_of_thread(int tid) {
    return clock_read((clockid_t)(~(unsigned)tid << 3 | 6));
}

static inline int64_t clock_of_process(int pid) {
    return clock_read((clockid_t)(~(unsigned)pid << 3 | 2));
}

// In pieces, because 32-bit Arm has no 64-bit division without a support library.
static inline void clock_sleep(int64_t duration) {
    UNNOTICED;
    for (; duration > 0; duration -= SECOND - 1) {
        struct timespec time = {0, (long)MIN(duration, SECOND - 1)};
        while (nanosleep(&time, &time) && errno == EINTR)
            continue;
    }
}
