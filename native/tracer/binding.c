#include "binding.h"

#include "call.h"

// Sanitizers call dlsym before they are ready for instrumented code.
#define UNCHECKED __attribute__((no_sanitize("address", "thread", "undefined")))

#if __has_attribute(musttail)
#define TAIL_CALL __attribute__((musttail))
#else
#define TAIL_CALL // older GCC makes one at -O2
#endif

typedef void *lookup(void *, const char *);

ptr binding_targets[FUNCTION_COUNT];

// Linked with -Bsymbolic, so these are our hooks even if the program has functions of these names.
static const ptr hooks[] = {
#define X(phase, result, name, ...) (ptr) name,
    OPENCL_FUNCTIONS(X)
#undef X
};

UNCHECKED static lookup *system_dlsym(void) {
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5", "LIBC"};
    static lookup *cached;
    lookup *found = __atomic_load_n(&cached, __ATOMIC_RELAXED);
    for (size_t i = 0; !found && i < COUNT(versions); i++) {
        found = (lookup *)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
        __atomic_store_n(&cached, found, __ATOMIC_RELAXED);
    }
    return found;
}

void *binding_next(const char *name) {
    void *volatile found = system_dlsym()(RTLD_NEXT, name); // no tail call: NEXT means after us
    return found;
}

// Not strcmp, which a sanitizer may be in the middle of looking up.
UNCHECKED static bool equal(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

UNCHECKED static enum function function_named(const char *name) {
    enum function function = 0;
    while (function < FUNCTION_COUNT && !equal(opencl_names[function], name))
        function++;
    return function;
}

// The handle is never closed, which keeps what we have bound loaded.
static void *library_of(ptr address) {
    Dl_info info;
    return dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

static ptr find_in(void *library, enum function function) {
    ptr found = library ? system_dlsym()(library, opencl_names[function]) : NULL;
    return found == hooks[function] ? NULL : found;
}

// No lock, since the dynamic linker may hold its own while it calls us. The first value stays.
static ptr set_once(ptr *place, ptr value) {
    ptr first = NULL;
    if (value)
        __atomic_compare_exchange_n(place, &first, value, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST);
    return first ? first : value;
}

static ptr adopt(enum function function, ptr address) {
    static atomic_bool library_bound;
    if (!library_bound) {
        void *library = library_of(address);
        for (enum function other = 0; other < FUNCTION_COUNT; other++)
            if (other != FUNCTION_loadOpenCLPointer)
                set_once(&cl.address[other], find_in(library, other));
        library_bound = cl.address[FUNCTION_clGetEventInfo] != NULL;
    }
    if (!__atomic_load_n(&cl.address[function], __ATOMIC_ACQUIRE))
        set_once(&cl.address[function], address);
    dlerror(); // our own failed look-ups are none of the program's business
    return set_once(&binding_targets[function], address);
}

static ptr find_linked(enum function function, ptr caller) {
    // The caller's own scope comes first: pyopencl's loader is out of RTLD_NEXT's reach.
    ptr found = find_in(library_of(caller), function);
    found = found ? found : __atomic_load_n(&cl.address[function], __ATOMIC_ACQUIRE);
    return found ? found : binding_next(opencl_names[function]);
}

ptr binding_resolve(enum function function, ptr caller) {
    ptr found = find_linked(function, caller);
    if (found)
        return adopt(function, found);
    // What the dynamic linker would have done without us.
    char text[128];
    snprintf(text, sizeof text, "clprobe: undefined symbol: %s\n", opencl_names[function]);
    system_write(2, text, strlen(text));
    _exit(127);
}

// A hook serves one library. A second one's functions go to the program as they are: if that
// library forwards to the first, as vendors' shims do, each call is still seen exactly once.
static ptr substitute(const char *name, ptr address) {
    enum function function = address && name ? function_named(name) : FUNCTION_COUNT;
    if (function == FUNCTION_COUNT || address == hooks[function] || thread_is_in_driver())
        return address;
    if (adopt(function, address) == address)
        return hooks[function];
    if (function == FUNCTION_clEnqueueNDRangeKernel && process_is_recording())
        capture_note("second-library", "");
    return address;
}

__attribute__((noinline)) static void *look_up_opencl(void *library, const char *name, ptr caller) {
    ptr found = system_dlsym()(library, name);
    enum function function = function_named(name);
    if (found == hooks[function]) // a global search finds us, even where there is no OpenCL
        found = find_linked(function, caller);
    return (void *)substitute(name, found);
}

EXPORT UNCHECKED void *dlsym(void *library, const char *name) {
    if (library != RTLD_NEXT && function_named(name) != FUNCTION_COUNT)
        return look_up_opencl(library, name, __builtin_return_address(0));
    // The linker looks at the return address to see who asks, so it must stay the program's.
    TAIL_CALL return system_dlsym()(library, name);
}

ptr clGetExtensionFunctionAddress(const char *name) {
    return substitute(name, TIMED(clGetExtensionFunctionAddress, name));
}

ptr clGetExtensionFunctionAddressForPlatform(ptr platform, const char *name) {
    return substitute(name, TIMED(clGetExtensionFunctionAddressForPlatform, platform, name));
}

ptr loadOpenCLPointer(const char *name) {
    return substitute(name, TIMED(loadOpenCLPointer, name));
}
