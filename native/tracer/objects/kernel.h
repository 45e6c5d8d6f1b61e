// A kernel: its name, and the arguments that the program has given it.
//
// There is no lock, because OpenCL does not let two threads use a kernel while one changes it.
#pragma once

#include "../../opencl.h"
#include "bytes.h"
#include "table.h"

enum { MOST_KERNEL_NAMES = 2048 };

// Kernels of the same name share one of these, which lasts as long as the process.
struct kernel_name {
    uint64_t key;
    uint32_t index; // below MOST_KERNEL_NAMES
    const char *text;
};

enum argument_kind {
    ARGUMENT_UNKNOWN, // not set, or set in a way that cannot be copied
    ARGUMENT_VALUE,
    ARGUMENT_NULL, // local memory, or no buffer
};

// A value's bytes follow, padded with zeros to a multiple of 8.
struct argument {
    uint32_t kind, size;
    uint64_t generation; // of the object that the value names, if it is as long as a handle
};

struct kernel {
    struct object object;
    const struct kernel_name *name;
    struct bytes arguments; // in order, so that equal bytes mean equal arguments
    uint32_t unknown_arguments;
    bool opaque;          // it has state that we cannot copy
    atomic_bool launched; // some drivers finish compiling in the first launch
};

extern struct table kernel_table;

struct kernel *kernel_add(const union opencl *cl, cl_kernel handle);

// NULL if the handle is, or if memory has run out.
static inline struct kernel *kernel_find(const union opencl *cl, cl_kernel handle) {
    return table_find(&kernel_table, handle) ?: kernel_add(cl, handle);
}

bool kernel_has_argument(const struct kernel *kernel, cl_uint index, size_t size,
                         const void *value);
void kernel_set_argument(struct kernel *kernel, cl_uint index, enum argument_kind kind, size_t size,
                         const void *value);
void kernel_copy_arguments(struct kernel *to, const struct kernel *from);

static inline size_t argument_length(const struct argument *argument) {
    return sizeof *argument + (argument->kind == ARGUMENT_VALUE ? (argument->size + 7) & ~7u : 0);
}

void kernel_abandon(void);
