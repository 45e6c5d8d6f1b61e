#include "resource.h"

struct table resource_table;

static struct lock lock;
static _Atomic(uint64_t) serials;
static atomic_uint generations[4096]; // handles that share one only seem to change more often

static atomic_uint *generation_of(const void *handle) {
    return &generations[hash_slot((uintptr_t)handle, COUNT(generations))];
}

uint64_t resource_generation(const void *handle) {
    return atomic_load_explicit(generation_of(handle), memory_order_relaxed);
}

static void prepare(void *record, const void *facts) {
    size_t head = sizeof(struct object);
    memcpy((char *)record + head, (const char *)facts + head, sizeof(struct resource) - head);
}

struct resource *resource_add(const union opencl *cl, const void *handle, enum kind kind,
                              const void *parent_handle, uint64_t description) {
    struct resource fresh = {.cl = cl, .kind = kind, .serial = ++serials};
    fresh.identity = fresh.serial;
    lock_take(&lock);
    struct resource *stale = resource_find(handle), *parent = resource_find(parent_handle);
    if (stale) // its release went past us; others may point to its record, so that is not reused
        stale->object.handle = stale->pins || stale->dependents ? stale : NULL;
    if (parent) {
        fresh.parent = parent;
        parent->dependents++;
        if (!parent->watches_views)
            fresh.identity = hash_mix(hash_mix(hash_mix(kind, parent->identity), description), 0);
    } else if (parent_handle) {
        fresh.kind = KIND_OTHER;
    }
    struct resource *made = table_add(&resource_table, handle, sizeof fresh, prepare, &fresh);
    lock_release(&lock);
    return made;
}

struct resource *resource_of_program(const union opencl *cl, cl_program program) {
    struct resource *known = resource_find(program);
    if (known || !program)
        return known;
    struct resource fresh = {.cl = cl, .kind = KIND_PROGRAM, .serial = ++serials};
    fresh.identity = fresh.serial;
    return table_add(&resource_table, program, sizeof fresh, prepare, &fresh);
}

void resource_retain(const void *handle) {
    struct resource *resource = resource_find(handle);
    if (resource)
        resource->object.references++;
}

static bool is_out_of_reach(const struct resource *resource) {
    return resource->object.references <= 0 && !resource->dependents;
}

// A parent stays within the program's reach for as long as one of its views does. True if a pinned
// resource ends here. A view does not, because the program can make its like again.
static bool leave_reach(struct resource *resource) {
    bool ends_pins = false;
    while (resource && is_out_of_reach(resource)) {
        struct resource *parent = resource->parent;
        resource->is_ended = !parent || resource->identity == resource->serial;
        ends_pins |= resource->is_ended && resource->pins;
        if (!resource->pins)
            table_remove(&resource->object);
        if (parent)
            parent->dependents--;
        resource = parent;
    }
    return ends_pins;
}

struct release resource_release(const void *handle) {
    struct release release = {0};
    lock_take(&lock);
    struct resource *resource = resource_find(handle);
    if (!resource) {
        ++*generation_of(handle);
    } else if (--resource->object.references == 0) {
        // A program needs no adopting: the kernels of whoever pinned it keep it alive.
        if (resource->pins && !resource->is_adopted && resource->kind != KIND_PROGRAM)
            release.is_adopted = resource->is_adopted = true;
        release.ends_pins = leave_reach(resource);
    }
    lock_release(&lock);
    return release;
}

void resource_add_kernel(struct resource *program) {
    lock_take(&lock);
    program->dependents++;
    lock_release(&lock);
}

struct release resource_remove_kernel(struct resource *program) {
    lock_take(&lock);
    program->dependents--;
    struct release release = {.ends_pins = leave_reach(program)};
    lock_release(&lock);
    return release;
}

struct release resource_rebuild(cl_program handle) {
    lock_take(&lock);
    struct resource *program = resource_find(handle);
    if (program)
        program->identity = ++serials;
    struct release release = {.ends_pins = program && program->pins};
    lock_release(&lock);
    return release;
}

void resource_watch(const void *handle) {
    lock_take(&lock);
    struct resource *resource = resource_find(handle);
    if (resource && resource->parent) {
        resource->identity = resource->serial;
        resource->parent->watches_views = true;
    }
    lock_release(&lock);
}

struct resource *resource_pin(const void *handle, uint64_t serial) {
    lock_take(&lock);
    struct resource *resource = resource_find(handle);
    bool is_usable = resource && resource->serial == serial &&
                     (resource->kind == KIND_PROGRAM ? !is_out_of_reach(resource)
                                                     : resource->object.references > 0);
    for (struct resource *each = resource; is_usable && each; each = each->parent)
        each->pins++;
    lock_release(&lock);
    return is_usable ? resource : NULL;
}

void resource_unpin(struct resource *resource) {
    while (resource) {
        lock_take(&lock);
        struct resource *parent = resource->parent;
        const union opencl *cl = resource->cl;
        cl_mem adopted = NULL;
        if (--resource->pins == 0) {
            // Unless a new object has taken its address: see resource_add.
            if (resource->is_adopted && resource->object.handle != resource)
                adopted = (cl_mem)resource->object.handle;
            resource->is_adopted = false;
            if (is_out_of_reach(resource))
                table_remove(&resource->object);
        }
        lock_release(&lock);
        if (adopted)
            DRIVER(cl)->clReleaseMemObject(adopted);
        resource = parent;
    }
}

bool resource_has_ended(const struct resource *resource) {
    while (resource && !resource->is_ended)
        resource = resource->parent;
    return resource;
}

void resource_abandon(void) {
    table_abandon(&resource_table);
    lock_release(&lock);
}
