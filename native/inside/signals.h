// The C library's signals and timers, and what is safe to do in a signal handler.
#pragma once

#include "../system.h"

#if __STDC_HOSTED__
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#else
#include "../../android/signals.h"
#endif

// Copies from an address that may be bad. The kernel does the reading, so it cannot fault.
// Returns how many bytes were readable.
static inline size_t peek_some(uintptr_t address, void *to, size_t size) {
    struct iovec local = {to, size}, remote = {(void *)address, size};
    ssize_t copied = process_vm_readv(system_tid(), &local, 1, &remote, 1, 0);
    return (size_t)MAX(copied, 0);
}

static inline bool peek(uintptr_t address, void *to, size_t size) {
    return peek_some(address, to, size) == size;
}

// The function that one of our hooks stands in front of. Call it once in a constructor, since the
// first look-up is not safe in a signal handler.
#define HOOKED(name)                                                     \
    ({                                                                   \
        void *found = __atomic_load_n(&hooked_##name, __ATOMIC_RELAXED); \
        if (!found) {                                                    \
            found = system_next(#name);                                  \
            __atomic_store_n(&hooked_##name, found, __ATOMIC_RELAXED);   \
        }                                                                \
        (__typeof__(&name))found;                                        \
    })
