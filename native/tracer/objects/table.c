#include "table.h"

static struct object *vacant_record(struct table *table, const void *handle, size_t size) {
    _Atomic(struct object *) *bucket = &table->buckets[hash_slot((uintptr_t)handle, TABLE_BUCKETS)];
    for (struct object *each = *bucket; each; each = each->next_in_bucket)
        if (!each->handle)
            return each;
    struct object *fresh = calloc(1, size);
    if (fresh) {
        fresh->next_in_bucket = *bucket;
        fresh->older = table->newest;
        *bucket = table->newest = fresh;
    }
    return fresh;
}

void *table_add(struct table *table, const void *handle, size_t size,
                void (*prepare)(void *record, const void *facts), const void *facts) {
    if (!handle)
        return NULL;
    lock_take(&table->lock);
    struct object *object = table_find(table, handle);
    if (!object && (object = vacant_record(table, handle, size))) {
        object->references = 1;
        if (prepare)
            prepare(object, facts);
        object->handle = handle;
    }
    lock_release(&table->lock);
    return object;
}

void table_abandon(struct table *table) {
    memset(table, 0, sizeof *table);
}
