#include "exports.h"

#include "../hooks/call.h"
#include "linker.h"
#include "reach.h"

RARE static const struct library *find_library(enum function function, const void *caller) {
    struct module *module = reach_module(caller);
    // After a tail call the address is not the caller's, and may lead to no library at all.
    return module->library = linker_resolve(function, caller) ?: library_with(function);
}

// Two parts of a program may link to different libraries, so the caller's address decides.
__attribute__((noinline)) static const struct library *library_for(enum function function,
                                                                   const void *caller) {
    struct module *module = modules_recall(caller);
    const struct library *library = module ? module->library : NULL;
    return library && library->cl.address[function] ? library : find_library(function, caller);
}

// There is no OpenCL, but the program has found our function before we could hide it. It is told
// that there is no platform, or that the call failed.
static cl_int fail(enum function function, cl_int *status, cl_uint *count) {
    if (status)
        *status = CL_INVALID_OPERATION;
    if (count && function == FUNCTION_clGetPlatformIDs)
        *count = 0;
    return function == FUNCTION_clGetPlatformIDs ? CL_PLATFORM_NOT_FOUND_KHR : CL_INVALID_OPERATION;
}

#define LAST_IF(type) _Generic(LAST_ARGUMENT, type: LAST_ARGUMENT, default: NULL)

#define X(phase, result, name, ...)                                                                \
    EXPORT result name(PARAMETERS(__VA_ARGS__)) {                                                  \
        const struct library *library = library_for(FUNCTION_##name, __builtin_return_address(0)); \
        if (!library) {                                                                            \
            intptr_t error = fail(FUNCTION_##name, LAST_IF(cl_int *), LAST_IF(cl_uint *));         \
            return (result)(__builtin_types_compatible_p(result, cl_int) ? error : 0);             \
        }                                                                                          \
        if (library_only_forwards(library, FUNCTION_##name))                                       \
            return library->cl.name(ARGUMENTS(__VA_ARGS__));                                       \
        return hook_##name(library, ARGUMENTS(__VA_ARGS__));                                       \
    }
OPENCL_FUNCTIONS(X)
#undef X

void *exports_address(enum function function) {
    static void *const addresses[] = {
#define X(phase, result, name, ...) (void *)name,
        OPENCL_FUNCTIONS(X)
#undef X
    };
    return addresses[function];
}
