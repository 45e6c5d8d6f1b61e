// A lock for short stretches of code that is hardly ever contended. All zeros is unlocked.
//
// Unlike a mutex it costs one atomic operation, and knows its owner. So code that may have
// interrupted the owner, such as a signal handler or a driver's callback, can ask before it waits.
#pragma once

#include "clock.h"

struct lock {
    atomic_uintptr_t owner;
};

// A number that no other living thread has.
static inline uintptr_t lock_me(void) {
#if defined(__x86_64__) || defined(__aarch64__)
    return (uintptr_t)__builtin_thread_pointer(); // the same as below, without a call
#else
    return (uintptr_t)pthread_self();
#endif
}

static inline bool lock_is_mine(struct lock *lock) {
    return atomic_load_explicit(&lock->owner, memory_order_relaxed) == lock_me();
}

static inline bool lock_try(struct lock *lock) {
    return atomic_compare_exchange_strong_explicit(&lock->owner, &(uintptr_t){0}, lock_me(),
                                                   memory_order_acquire, memory_order_relaxed);
}

// False if it is still taken after about that long.
RARE static inline bool lock_within(struct lock *lock, int64_t patience) {
    enum { SPINS = 100, NAP = 50 * MICROSECOND };
    for (int spins = 0; !lock_try(lock); spins += spins < SPINS) {
        if (spins < SPINS)
            continue;
        if ((patience -= NAP) < 0)
            return false;
        clock_sleep(NAP);
    }
    return true;
}

static inline void lock_take(struct lock *lock) {
    if (!lock_try(lock))
        lock_within(lock, INT64_MAX);
}

static inline void lock_release(struct lock *lock) {
    atomic_store_explicit(&lock->owner, 0, memory_order_release);
}
