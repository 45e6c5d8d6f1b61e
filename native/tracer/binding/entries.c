#include "entries.h"

#include "../hooks/call.h"
#include "../hooks/unknown.h"
#include "linker.h"

#define ENTRY(slot, result, name, ...)                                \
    UNCHECKED static result name##_##slot(PARAMETERS(__VA_ARGS__)) {  \
        return hook_##name(&libraries[slot], ARGUMENTS(__VA_ARGS__)); \
    }
#define ADDRESS(slot, result, name, ...) (void *)name##_##slot,

// clang-format off
#define FOR_EACH_SLOT(f, ...) \
    f(0, __VA_ARGS__) f(1, __VA_ARGS__) f(2, __VA_ARGS__) f(3, __VA_ARGS__) \
    f(4, __VA_ARGS__) f(5, __VA_ARGS__) f(6, __VA_ARGS__) f(7, __VA_ARGS__)
// clang-format on
_Static_assert(MOST_LIBRARIES == 8, "FOR_EACH_SLOT lists the slots");

#define X(phase, ...) FOR_EACH_SLOT(ENTRY, __VA_ARGS__)
OPENCL_FUNCTIONS(X)
#undef X

static void *const entries[FUNCTION_COUNT][MOST_LIBRARIES] = {
#define X(phase, ...) {FOR_EACH_SLOT(ADDRESS, __VA_ARGS__)},
    OPENCL_FUNCTIONS(X)
#undef X
};

// Not strcmp, which a sanitizer may be in the middle of looking up.
UNCHECKED static bool equal(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

UNCHECKED enum function entries_function_named(const char *name) {
    enum function function = name ? 0 : FUNCTION_COUNT;
    while (function < FUNCTION_COUNT && !equal(opencl_names[function], name))
        function++;
    return function;
}

void *entries_substitute(const struct library *library, enum function function, void *address) {
    if (library)
        return entries[function][library - libraries];
    // This function will now be called behind the cures' backs.
    call_lose_track();
    if (process_start())
        capture_note("too-many-libraries", "");
    return address;
}

// OpenCL has functions of its own that hand out functions.

#define OUT_OF_LINE __attribute__((noinline)) // or each entry point would get a copy

static void *extension(const struct library *library, const char *name, void *address) {
    enum function function = entries_function_named(name);
    if (!address || call_is_from_driver())
        return address;
    if (function == FUNCTION_COUNT)
        return unknown_substitute(name, address);
    if (linker_is_ours(address)) // a loader that took its own function's address by name
        return library->cl.address[function] ? entries[function][library - libraries] : address;
    return entries_substitute(library_extend(function, address, library), function, address);
}

OUT_OF_LINE void *hook_clGetExtensionFunctionAddress(const struct library *library,
                                                     const char *name) {
    return extension(library, name, TIMED(clGetExtensionFunctionAddress, name));
}

OUT_OF_LINE void *hook_clGetExtensionFunctionAddressForPlatform(const struct library *library,
                                                                cl_platform_id platform,
                                                                const char *name) {
    return extension(library, name,
                     TIMED(clGetExtensionFunctionAddressForPlatform, platform, name));
}

static void *load_pointer(void *source, const char *name) {
    const struct library *library = source;
    return TIMED(loadOpenCLPointer, name);
}

// On Pixel phones and in Android Automotive, this hands out the whole of another library.
OUT_OF_LINE void *hook_loadOpenCLPointer(const struct library *library, const char *name) {
    enum function function = entries_function_named(name);
    void *address = load_pointer((void *)library, name);
    if (!address || function == FUNCTION_COUNT || call_is_from_driver() || linker_is_ours(address))
        return extension(library, name, address);
    return entries_substitute(library_bind(function, address, load_pointer, (void *)library),
                              function, address);
}
