#include "kernel.h"

#include "memory.h"

enum { MOST_ARGUMENTS = 1024, LONGEST_VALUE = 4096, LARGEST_LOCAL = 1 << 30 };

struct table kernel_table;

static struct kernel_name names[MOST_KERNEL_NAMES] = {{0, 0, "(other kernels)"}};

// The caller holds the table's lock. Place 0 is shared by the kernels that find no room.
static const struct kernel_name *share_name(const char *text) {
    uint64_t key = 1;
    for (const char *letter = text; *letter; letter++)
        key = hash_mix(key, (uint8_t)*letter);
    for (size_t step = 0; step < 64; step++) {
        uint32_t index = (uint32_t)hash_slot(key + step, MOST_KERNEL_NAMES);
        char *copy = names[index].text ? NULL : malloc(strlen(text) + 1);
        if (copy)
            names[index] = (struct kernel_name){key, index, memcpy(copy, text, strlen(text) + 1)};
        if (names[index].key == key)
            return &names[index];
    }
    return names;
}

static void prepare(void *record, const void *name) {
    struct kernel *kernel = record;
    kernel->name = share_name(name);
    kernel->arguments.size = kernel->unknown_arguments = 0;
    kernel->opaque = kernel->launched = false;
}

struct kernel *kernel_add(const union opencl *cl, cl_kernel handle) {
    char name[1024] = "(unnamed)";
    if (handle && cl->clGetKernelInfo)
        cl->clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, sizeof name - 1, name, NULL);
    return table_add(&kernel_table, handle, sizeof(struct kernel), prepare, name);
}

// NULL if neither this argument nor a later one has been set.
static struct argument *argument_at(const struct kernel *kernel, cl_uint index) {
    size_t at = 0;
    for (; index > 0 && at < kernel->arguments.size; index--)
        at += argument_length((struct argument *)(kernel->arguments.at + at));
    return at < kernel->arguments.size ? (struct argument *)(kernel->arguments.at + at) : NULL;
}

static struct argument describe(enum argument_kind kind, size_t size, const void *value) {
    if (kind == ARGUMENT_UNKNOWN || size > (kind == ARGUMENT_VALUE ? LONGEST_VALUE : LARGEST_LOCAL))
        return (struct argument){.kind = ARGUMENT_UNKNOWN};
    struct argument argument = {kind, (uint32_t)size, 0};
    if (kind == ARGUMENT_VALUE && size == sizeof(cl_mem)) {
        const void *handle;
        memcpy(&handle, value, sizeof handle);
        argument.generation = *memory_generation(handle);
    }
    return argument;
}

bool kernel_has_argument(const struct kernel *kernel, cl_uint index, size_t size,
                         const void *value) {
    const struct argument *old = argument_at(kernel, index);
    if (!old || old->kind == ARGUMENT_UNKNOWN || old->size != size || kernel->opaque)
        return false;
    struct argument new = describe(value ? ARGUMENT_VALUE : ARGUMENT_NULL, size, value);
    return old->kind == new.kind && old->generation == new.generation &&
           (!value || !memcmp(old + 1, value, size));
}

// Makes the argument at `index` this long, moving those after it. NULL if memory has run out.
static struct argument *make_room(struct kernel *kernel, cl_uint index, size_t length) {
    struct bytes *all = &kernel->arguments;
    struct argument *old;
    while (!(old = argument_at(kernel, index))) {
        if (index >= MOST_ARGUMENTS || !(old = bytes_extend(all, sizeof *old)))
            return NULL;
        *old = (struct argument){.kind = ARGUMENT_UNKNOWN};
        kernel->unknown_arguments++;
    }
    size_t at = (size_t)((uint8_t *)old - all->at), old_length = argument_length(old);
    size_t rest = all->size - at - old_length;
    if (length != old_length) {
        if (length > old_length && !bytes_extend(all, length - old_length))
            return NULL;
        memmove(all->at + at + length, all->at + at + old_length, rest);
        all->size = at + length + rest;
    }
    return (struct argument *)(all->at + at);
}

void kernel_set_argument(struct kernel *kernel, cl_uint index, enum argument_kind kind, size_t size,
                         const void *value) {
    struct argument new = describe(kind, size, value);
    struct argument *place = make_room(kernel, index, argument_length(&new));
    if (!place) {
        kernel->opaque = true;
        return;
    }
    kernel->unknown_arguments += (new.kind == ARGUMENT_UNKNOWN) - (place->kind == ARGUMENT_UNKNOWN);
    memset(place, 0, argument_length(&new));
    *place = new;
    if (new.kind == ARGUMENT_VALUE)
        memcpy(place + 1, value, size);
}

void kernel_copy_arguments(struct kernel *to, const struct kernel *from) {
    size_t size = from->arguments.size;
    void *copy = size ? bytes_extend(&to->arguments, size) : NULL;
    if (copy)
        memcpy(copy, from->arguments.at, size);
    to->unknown_arguments = from->unknown_arguments;
    to->opaque = from->opaque || (size && !copy);
}

void kernel_abandon(void) {
    table_abandon(&kernel_table);
}
