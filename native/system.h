// The C library: the system's headers, or on Android our own declarations.
#pragma once

#if __STDC_HOSTED__
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int __cxa_atexit(void (*)(void *), void *, void *);
int __register_atfork(void (*)(void), void (*)(void), void (*)(void), void *);
#else
#include "../android/bionic.h"
#endif

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define RARE __attribute__((cold)) // so that its callers are laid out for not calling it
#define EXPORT __attribute__((visibility("default")))
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

static inline int system_tid(void) {
    return (int)syscall(SYS_gettid);
}

// The next library's definition of a function that we stand in for.
static inline void *system_next(const char *name) {
    void *volatile found = dlsym(RTLD_NEXT, name); // no tail call: NEXT means after the caller
    return found;
}

// Sleeps until system_wake, unless the value has changed already. It may also return for no reason.
static inline void system_sleep_while(atomic_int *value, int seen, const struct timespec *most) {
    enum { FUTEX_WAIT_PRIVATE = 128 };
    syscall(SYS_futex, value, FUTEX_WAIT_PRIVATE, seen, most, NULL, 0);
}

static inline void system_wake(atomic_int *value) {
    enum { FUTEX_WAKE_PRIVATE = 129 };
    syscall(SYS_futex, value, FUTEX_WAKE_PRIVATE, INT32_MAX, NULL, NULL, 0);
}

// Reads a small file, as found in /proc and /sys, into a string.
static inline bool system_read(const char *path, char *text, size_t size) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t length = read(fd, text, size - 1);
    close(fd);
    text[MAX(length, 0)] = '\0';
    return length > 0;
}

static inline bool system_write(int fd, const void *data, size_t size) {
    for (const char *rest = data; size > 0;) {
        ssize_t written = write(fd, rest, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return false;
        rest += written;
        size -= (size_t)written;
    }
    return true;
}

// One line on standard error.
static inline void system_warn(const char *text) {
    char line[320];
    snprintf(line, sizeof line, "clprobe: %.300s\n", text);
    system_write(2, line, strlen(line));
}
