// What the dynamic linker sees of us: every OpenCL function, for programs that link to OpenCL, and
// dlsym, for those that load it themselves.
#include "../hooks/call.h"
#include "../hooks/unknown.h"
#include "../setup.h"
#include "entries.h"
#include "linker.h"

#if __has_attribute(musttail)
#define TAIL_CALL __attribute__((musttail))
#else
#define TAIL_CALL // older GCC makes one at -O2
#endif

// MNN, Paddle-Lite and some vendors export OpenCL functions that only call pointers from dlsym.
// Those pointers are our entry points already, so a call to such a module is passed on untouched.
static _Atomic(const void *) forwarders[16];

static void note_forwarder(const void *caller) {
    const void *module = linker_module(caller);
    for (size_t i = 0; i < COUNT(forwarders); i++) {
        const void *known = NULL;
        if (atomic_compare_exchange_strong(&forwarders[i], &known, module) || known == module)
            return;
    }
}

static bool is_forwarder(const void *address) {
    const void *module = linker_module(address);
    for (size_t i = 0; i < COUNT(forwarders); i++)
        if (module && forwarders[i] == module)
            return true;
    return false;
}

// Two parts of a program may link to different libraries, so the caller's address decides. Each
// entry here is a page of calling code, with its route in the low bits.
enum { PAGE_MASK = 0xFFF, ROUTE_SLOT = 0xFF, ROUTE_UNTOUCHED = 0x100, ROUTE_NOWHERE = 0x200 };
static atomic_uintptr_t routes[1024];

__attribute__((noinline)) static uintptr_t find_route(enum function function, const void *caller) {
    setup_once();
    // After a tail call the address is not the caller's, and may lead to no library at all.
    const struct library *library = linker_resolve(function, caller) ?: library_with(function);
    if (!library)
        return ROUTE_NOWHERE;
    uintptr_t route =
        ((uintptr_t)caller & ~(uintptr_t)PAGE_MASK) | (uintptr_t)(library - libraries);
    route |= is_forwarder(library->cl.address[function]) ? ROUTE_UNTOUCHED : 0;
    return routes[hash_slot((uintptr_t)caller | PAGE_MASK, COUNT(routes))] = route;
}

__attribute__((noinline)) static uintptr_t route_of(enum function function, const void *caller) {
    uintptr_t page = (uintptr_t)caller | PAGE_MASK, route = routes[hash_slot(page, COUNT(routes))];
    bool fits = (route | PAGE_MASK) == page && libraries[route & ROUTE_SLOT].cl.address[function];
    return fits ? route : find_route(function, caller);
}

// A program that links to OpenCL weakly finds our functions even where there is no OpenCL. It is
// told that there is no platform, or that the call failed.
static cl_int fail(enum function function, cl_int *status, cl_uint *count) {
    if (status)
        *status = CL_INVALID_OPERATION;
    if (count && function == FUNCTION_clGetPlatformIDs)
        *count = 0;
    return function == FUNCTION_clGetPlatformIDs ? CL_PLATFORM_NOT_FOUND_KHR : CL_INVALID_OPERATION;
}

#define LAST_IF(type) _Generic(LAST_ARGUMENT, type: LAST_ARGUMENT, default: NULL)

#define X(phase, result, name, ...)                                                        \
    EXPORT result name(PARAMETERS(__VA_ARGS__)) {                                          \
        uintptr_t route = route_of(FUNCTION_##name, __builtin_return_address(0));          \
        const struct library *library = &libraries[route & ROUTE_SLOT];                    \
        if (route & ROUTE_NOWHERE) {                                                       \
            intptr_t error = fail(FUNCTION_##name, LAST_IF(cl_int *), LAST_IF(cl_uint *)); \
            return (result)(__builtin_types_compatible_p(result, cl_int) ? error : 0);     \
        }                                                                                  \
        if (route & ROUTE_UNTOUCHED)                                                       \
            return library->cl.name(ARGUMENTS(__VA_ARGS__));                               \
        return hook_##name(library, ARGUMENTS(__VA_ARGS__));                               \
    }
OPENCL_FUNCTIONS(X)
#undef X

__attribute__((noinline)) static void *look_up_opencl(void *scope, const char *name,
                                                      const void *caller) {
    setup_once();
    enum function function = entries_function_named(name);
    void *address = linker_dlsym()(scope, name);
    const struct library *library = NULL;
    if (address && linker_is_ours(address)) { // a global search finds us, with or without OpenCL
        library = linker_resolve(function, caller);
        address = library ? library->cl.address[function] : NULL;
    }
    if (!address || call_is_from_driver())
        return address;
    if (function == FUNCTION_COUNT)
        return unknown_substitute(name, address);

    linker_pin(address, caller);
    library = library ?: library_bind(function, address, linker_dlsym(), scope);
    if (function == FUNCTION_clEnqueueNDRangeKernel)
        note_forwarder(caller);
    dlerror(); // our own failed look-ups are none of the program's business
    return entries_substitute(library, function, address);
}

// Those in functions.h, and those that unknown.h may want: clEnqueue... and clSetKernel...
UNCHECKED static bool is_opencl(const char *name) {
    bool has_prefix =
        name && name[0] == 'c' && name[1] == 'l' && (name[2] == 'E' || name[2] == 'S');
    return has_prefix || entries_function_named(name) != FUNCTION_COUNT;
}

EXPORT UNCHECKED void *dlsym(void *scope, const char *name) {
    if (scope != RTLD_NEXT && is_opencl(name))
        return look_up_opencl(scope, name, __builtin_return_address(0));
    // The linker looks at the return address to see who asks, so it must stay the program's.
    TAIL_CALL return linker_dlsym()(scope, name);
}
