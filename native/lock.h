// A lock for short stretches of code that is hardly ever contended. All zeros is unlocked.
//
// Unlike a mutex it costs one atomic operation, and knows its owner. So code that may have
// interrupted the owner, such as a signal handler, can ask before it waits.
//
// No lock may be held across a call to the driver, which may block or call the program back. Builds
// with -DCHECK_LOCKS assert that.
#pragma once

#include "clock.h"

struct lock {
    atomic_uintptr_t owner;
};

#ifdef CHECK_LOCKS
__attribute__((weak)) __thread int locks_held;
#define NOTE_LOCKS(change) (locks_held += (change))
#define ASSERT_NO_LOCK() \
    (locks_held ? system_warn("a lock is held across a call to the driver"), abort() : (void)0)
#else
#define NOTE_LOCKS(change) ((void)0)
#define ASSERT_NO_LOCK() ((void)0)
#endif

// A table of the driver's functions, about to be called.
#define DRIVER(functions) (ASSERT_NO_LOCK(), (functions))

// ThreadSanitizer can check the order of locks only if it is told of them.
#if defined(CHECK_LOCKS) && defined(__SANITIZE_THREAD__)
#include <sanitizer/tsan_interface.h>
#define TELL_SANITIZER(what, ...) __tsan_mutex_##what(__VA_ARGS__)
#else
#define TELL_SANITIZER(what, ...) ((void)0)
#endif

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

static inline bool lock_seize(struct lock *lock) {
    return atomic_compare_exchange_strong_explicit(&lock->owner, &(uintptr_t){0}, lock_me(),
                                                   memory_order_acquire, memory_order_relaxed);
}

// False if it is still taken after about that long. It naps on a futex, because nanosleep would let
// the thread be cancelled here.
RARE static inline bool lock_await(struct lock *lock, int64_t patience) {
    enum { SPINS = 100, NAP = 50 * MICROSECOND };
    atomic_int never = 0;
    int error = errno;
    bool is_taken;
    for (int spins = 0; !(is_taken = lock_seize(lock)); spins += spins < SPINS) {
        if (spins < SPINS)
            continue;
        if ((patience -= NAP) < 0)
            break;
        system_sleep_while(&never, 0, &(struct timespec){0, NAP});
    }
    errno = error;
    return is_taken;
}

static inline bool lock_within(struct lock *lock, int64_t patience) {
    TELL_SANITIZER(pre_lock, lock, __tsan_mutex_try_lock);
    bool is_taken = lock_seize(lock) || (patience && lock_await(lock, patience));
    TELL_SANITIZER(post_lock, lock,
                   __tsan_mutex_try_lock | (is_taken ? 0 : __tsan_mutex_try_lock_failed), 0);
    NOTE_LOCKS(is_taken);
    return is_taken;
}

static inline bool lock_try(struct lock *lock) {
    return lock_within(lock, 0);
}

static inline void lock_take(struct lock *lock) {
    TELL_SANITIZER(pre_lock, lock, 0);
    if (!lock_seize(lock))
        lock_await(lock, INT64_MAX);
    TELL_SANITIZER(post_lock, lock, 0, 0);
    NOTE_LOCKS(1);
}

// A forked child may also call this on a lock that one of its parent's threads had, or none.
static inline void lock_release(struct lock *lock) {
#ifdef CHECK_LOCKS
    if (lock_is_mine(lock)) {
        NOTE_LOCKS(-1);
        TELL_SANITIZER(pre_unlock, lock, 0);
        TELL_SANITIZER(post_unlock, lock, 0);
    }
#endif
    atomic_store_explicit(&lock->owner, 0, memory_order_release);
}
