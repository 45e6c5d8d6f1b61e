#include "kernel.h"

enum { MOST_ARGUMENTS = 1024, LONGEST_VALUE = 4096, LARGEST_LOCAL = 1 << 30 };

struct table kernel_table;

static struct kernel_name names[MOST_KERNEL_NAMES];

// The caller holds the table's lock. Place 0 is shared by the kernels that find no room.
static const struct kernel_name *share_name(const char *text) {
    uint64_t key = 1;
    if (!names->text)
        names->text = "(other kernels)";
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

struct origin {
    struct resource *program;
    const char *name;
};

static void prepare(void *record, const void *facts) {
    struct kernel *kernel = record;
    const struct origin *origin = facts;
    kernel->name = share_name(origin->name ?: "(unnamed)");
    kernel->program = origin->program;
    kernel->arguments.size = kernel->settings.size = 0;
    kernel->opaque = false;
    if (kernel->program)
        resource_add_kernel(kernel->program);
}

struct kernel *kernel_add(const union opencl *cl, cl_kernel handle, cl_program program,
                          const char *name) {
    char answer[1024] = "";
    __auto_type ask = handle ? DRIVER(cl)->clGetKernelInfo : NULL;
    if (ask && !program)
        ask(handle, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    if (ask && !name && !ask(handle, CL_KERNEL_FUNCTION_NAME, sizeof answer - 1, answer, NULL))
        name = answer;
    struct origin origin = {handle && name ? resource_of_program(cl, program) : NULL, name};
    return table_add(&kernel_table, handle, sizeof(struct kernel), prepare, &origin);
}

struct release kernel_remove(struct kernel *kernel) {
    struct resource *program = kernel->program;
    table_remove(&kernel->object);
    return program ? resource_remove_kernel(program) : (struct release){0};
}

static enum kind kind_without_value(size_t size) {
    return size == sizeof(cl_mem) ? KIND_NO_BUFFER : KIND_LOCAL; // the first may be either
}

static const void *handle_in(size_t size, const void *value) {
    const void *handle = NULL;
    if (value && size == sizeof handle)
        __builtin_memcpy(&handle, value, sizeof handle);
    return handle;
}

// Most values have 4 bytes, which is not worth a call.
static bool is_equal(const void *a, const void *b, size_t size) {
    return !(size == 4 ? __builtin_memcmp(a, b, 4) : memcmp(a, b, size));
}

bool kernel_has_argument(const struct kernel *kernel, cl_uint index, size_t size,
                         const void *value) {
    const struct setting *setting = kernel_setting(kernel, index);
    if (!setting || kernel->opaque)
        return false;
    const struct argument *old = (const void *)(kernel->arguments.at + setting->at);
    if (old->size != size)
        return false;
    if (!value)
        return old->kind == kind_without_value(size);
    if (size != sizeof(cl_mem))
        return old->kind == KIND_VALUE && is_equal(old + 1, value, size);
    const void *handle = handle_in(size, value);
    if (handle != setting->handle)
        return false;
    const struct resource *resource = resource_find(handle);
    return resource ? old->kind == resource->kind && setting->serial == resource->serial
                    : old->kind == KIND_VALUE && setting->serial == resource_generation(handle);
}

// Adds unset arguments up to this one. False if memory has run out.
static bool reach(struct kernel *kernel, cl_uint index) {
    while (!kernel_setting(kernel, index)) {
        struct setting unset = {.at = kernel->arguments.size}, *setting;
        struct argument *argument;
        if (index >= MOST_ARGUMENTS ||
            !(argument = bytes_extend(&kernel->arguments, sizeof *argument)))
            return false;
        *argument = (struct argument){KIND_UNSET, 0};
        if (!(setting = bytes_extend(&kernel->settings, sizeof *setting)))
            return false;
        *setting = unset;
    }
    return true;
}

// Gives an argument another length, and moves those after it. False if memory has run out.
static bool resize(struct kernel *kernel, cl_uint index, size_t old_length, size_t length) {
    struct bytes *all = &kernel->arguments;
    size_t at = kernel_setting(kernel, index)->at, rest = all->size - at - old_length;
    if (length > old_length && !bytes_extend(all, length - old_length))
        return false;
    if (rest)
        memmove(all->at + at + length, all->at + at + old_length, rest);
    all->size = at + length + rest;
    for (struct setting *later; (later = (struct setting *)kernel_setting(kernel, ++index));)
        later->at += length - old_length;
    return true;
}

// Returns where the argument's value goes. NULL, with the kernel opaque, if there is no room.
static uint64_t *replace(struct kernel *kernel, cl_uint index, struct argument new) {
    if (kernel->opaque || (kernel->opaque = !reach(kernel, index)))
        return NULL;
    size_t at = kernel_setting(kernel, index)->at, length = argument_length(&new);
    size_t old_length = argument_length((const void *)(kernel->arguments.at + at));
    if (length != old_length && (kernel->opaque = !resize(kernel, index, old_length, length)))
        return NULL;
    struct argument *argument = (void *)(kernel->arguments.at + at);
    *argument = new;
    return (uint64_t *)(argument + 1);
}

void kernel_set_argument(struct kernel *kernel, cl_uint index, size_t size, const void *value) {
    if (!size || size > (value ? LONGEST_VALUE : LARGEST_LOCAL))
        return kernel_lose_argument(kernel, index, KIND_UNSET);
    const void *handle = handle_in(size, value);
    const struct resource *resource = handle ? resource_find(handle) : NULL;
    enum kind kind = resource ? resource->kind : value ? KIND_VALUE : kind_without_value(size);
    uint64_t *meaning = replace(kernel, index, (struct argument){kind, (uint32_t)size});
    if (!meaning)
        return;
    struct setting *setting = (struct setting *)kernel_setting(kernel, index);
    setting->handle = handle;
    setting->serial = resource ? resource->serial : resource_generation(handle);
    if (resource) {
        *meaning = resource->identity;
    } else if (value) {
        meaning[(size - 1) / sizeof *meaning] = 0; // the padding
        size == 4 ? __builtin_memcpy(meaning, value, 4) : memcpy(meaning, value, size);
    }
}

void kernel_lose_argument(struct kernel *kernel, cl_uint index, enum kind kind) {
    replace(kernel, index, (struct argument){kind, 0});
}

void kernel_abandon(void) {
    table_abandon(&kernel_table);
}
