#include "memory.h"

static struct {
    atomic_uintptr_t start, size;
} shared[4096];
static atomic_size_t shared_used;

void memory_add_shared(const void *start, size_t size) {
    for (size_t i = 0; i < COUNT(shared); i++) {
        if (atomic_compare_exchange_strong(&shared[i].start, &(uintptr_t){0}, (uintptr_t)start)) {
            shared[i].size = size;
            for (size_t used = shared_used; used <= i;)
                atomic_compare_exchange_weak(&shared_used, &used, i + 1);
            return;
        }
    }
}

void memory_remove_shared(const void *start) {
    for (size_t i = 0; start && i < shared_used; i++) {
        if (shared[i].start == (uintptr_t)start) {
            shared[i].size = 0;
            shared[i].start = 0;
        }
    }
}

bool memory_is_shared(const void *address) {
    for (size_t i = 0; i < shared_used; i++)
        if ((uintptr_t)address - shared[i].start < shared[i].size)
            return true;
    return false;
}

void memory_abandon(void) {
    memset(shared, 0, shared_used * sizeof *shared);
    shared_used = 0;
}
