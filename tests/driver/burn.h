// Spending a known amount of CPU, in user mode or in Linux.
#pragma once

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static inline int64_t nanoseconds_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static inline int64_t cpu_now(void) {
    return nanoseconds_on(CLOCK_THREAD_CPUTIME_ID);
}

static inline int64_t wall_now(void) {
    return nanoseconds_on(CLOCK_MONOTONIC);
}

// Reading the CPU clock is a system call, so a loop on it would plant system time, more on one
// machine than on another. This loops on the wall clock, which CPU time cannot outrun, and then
// makes up for any time that the thread had no core.
static inline void repeat(long microseconds, void (*work)(void)) {
    if (!microseconds)
        return;
    int64_t left = microseconds * 1000LL;
    for (int64_t end = cpu_now() + left; left > 0; left = end - cpu_now())
        for (int64_t until = wall_now() + left; wall_now() < until;)
            work();
}

static inline void count_a_little(void) {
    for (volatile int i = 0; i < 100; i++)
        continue;
}

static inline void burn(long microseconds) {
    repeat(microseconds, count_a_little);
}

static inline void read_zeros(void) {
    static char room[1 << 18];
    static int zeros;
    if (!zeros)
        zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    if (read(zeros, room, sizeof room) < 0)
        abort();
}

static inline void burn_in_linux(long microseconds) {
    repeat(microseconds, read_zeros);
}
