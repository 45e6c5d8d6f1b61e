// Getting between a program and its OpenCL library, however the program finds it.
#pragma once

#include "../opencl.h"

#define X(phase, result, name, ...) EXPORT result name(__VA_ARGS__);
OPENCL_FUNCTIONS(X)
#undef X

// What each hook stands in for. `cl` is for the tracer's own calls.
extern ptr binding_targets[FUNCTION_COUNT];

// For a function that the program was linked to, and so never asked for.
ptr binding_resolve(enum function function, ptr caller);

// The function behind the hook that this is written in.
#define REAL(name)                                                                              \
    ((__typeof__(cl.name))(__atomic_load_n(&binding_targets[FUNCTION_##name], __ATOMIC_ACQUIRE) \
                               ?: binding_resolve(FUNCTION_##name, __builtin_return_address(0))))

// The next library's definition of a function that we interpose.
void *binding_next(const char *name);
