#include "memory.h"

#include "table.h"

atomic_uint memory_generations[GENERATIONS];

// Only objects that have been retained. Any other has one reference, however it was made.
static struct table retained;

static struct {
    atomic_uintptr_t start, size;
} shared[4096];
static atomic_size_t shared_used;

void memory_retain(const void *handle) {
    struct object *object = table_add(&retained, handle, sizeof *object, NULL, NULL);
    if (object)
        object->references++;
}

bool memory_release(const void *handle) {
    struct object *object = table_find(&retained, handle);
    if (object && --object->references > 0)
        return false;
    if (object)
        table_remove(object);
    return true;
}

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
    table_abandon(&retained);
}
