// Finds our record of an OpenCL object by the driver's handle.
//
// Looking up takes no lock. To make that safe, records are never freed: a released one waits in
// its bucket for the next handle that lands there.
#pragma once

#include "../../lock.h"
#include "../hash.h"

enum { TABLE_BUCKETS = 2048 };

// The start of every record.
struct object {
    _Atomic(const void *) handle; // NULL once released
    atomic_int references;        // those that the program holds
    struct object *next_in_bucket, *older;
};

struct table {
    struct lock lock;
    _Atomic(struct object *) newest, buckets[TABLE_BUCKETS];
};

static inline void *table_find(struct table *table, const void *handle) {
    struct object *each = atomic_load_explicit(
        &table->buckets[hash_slot((uintptr_t)handle, TABLE_BUCKETS)], memory_order_acquire);
    while (each && atomic_load_explicit(&each->handle, memory_order_acquire) != handle)
        each = each->next_in_bucket;
    return handle ? each : NULL;
}

// The handle's record. If it has none, it gets one with one reference, which `prepare` fills in
// from `facts` before other threads can see it. A reused record keeps its old contents until then.
// NULL if memory has run out.
void *table_add(struct table *table, const void *handle, size_t size,
                void (*prepare)(void *record, const void *facts), const void *facts);

static inline void table_remove(struct object *object) {
    object->handle = NULL;
}

// For a handle that the driver has just given out. It has a record only if a release went past us.
static inline void table_forget(struct table *table, const void *handle) {
    struct object *stale = table_find(table, handle);
    if (stale)
        table_remove(stale);
}

// For a forked child, in which the parent's handles mean nothing.
void table_abandon(struct table *table);
