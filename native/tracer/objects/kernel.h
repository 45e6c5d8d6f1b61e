// A kernel: its name, and the arguments that the program has given it.
//
// There is no lock, because OpenCL does not let two threads use a kernel while one changes it.
#pragma once

#include "bytes.h"
#include "resource.h"

enum { MOST_KERNEL_NAMES = 2048 };

// Kernels of the same name share one of these, which lasts as long as the process.
struct kernel_name {
    uint64_t key;
    uint32_t index; // below MOST_KERNEL_NAMES
    const char *text;
};

// What an argument means. A value's bytes follow, padded with zeros to a multiple of 8, or else a
// resource's identity.
struct argument {
    uint32_t kind, size;
};

// Where an argument lies, and exactly which object the driver was given for it.
struct setting {
    size_t at;
    const void *handle; // if the argument is as long as one
    uint64_t serial;    // of its resource, or else the handle's generation
};

struct kernel {
    struct object object;
    const struct kernel_name *name;
    struct resource *program;
    struct bytes arguments; // in order, so that equal bytes mean equal arguments
    struct bytes settings;  // one for each argument
    bool opaque;            // it has state that we cannot copy
};

extern struct table kernel_table;

// The driver is asked for the program and the name, where they are NULL.
struct kernel *kernel_add(const union opencl *cl, cl_kernel handle, cl_program program,
                          const char *name);

// NULL if the handle is, or if memory has run out.
static inline struct kernel *kernel_find(const union opencl *cl, cl_kernel handle) {
    return table_find(&kernel_table, handle) ?: kernel_add(cl, handle, NULL, NULL);
}

struct release kernel_remove(struct kernel *kernel);

static inline const struct setting *kernel_setting(const struct kernel *kernel, cl_uint index) {
    const struct setting *settings = (const struct setting *)kernel->settings.at;
    return index < kernel->settings.size / sizeof *settings ? settings + index : NULL;
}

// Whether the driver has been given this very argument.
bool kernel_has_argument(const struct kernel *kernel, cl_uint index, size_t size,
                         const void *value);

// The driver has accepted this argument.
void kernel_set_argument(struct kernel *kernel, cl_uint index, size_t size, const void *value);

// The argument has become KIND_UNSET or KIND_SHARED.
void kernel_lose_argument(struct kernel *kernel, cl_uint index, enum kind kind);

static inline size_t argument_length(const struct argument *argument) {
    size_t value = argument->kind == KIND_VALUE    ? (argument->size + 7) & ~7u
                   : argument->kind >= KIND_BUFFER ? sizeof(uint64_t)
                                                   : 0;
    return sizeof *argument + value;
}

// Visits the arguments in a kernel's `arguments`, or in a copy of them.
#define FOR_EACH_ARGUMENT(argument, index, bytes)                                           \
    for (size_t index = 0, at_ = 0; at_ < (bytes)->size; index++)                           \
        for (const struct argument *argument = (const void *)((bytes)->at + at_); argument; \
             at_ += argument_length(argument), argument = NULL)

void kernel_abandon(void);
