#include "entries.h"

#include "../hooks/call.h"
#include "../hooks/unknown.h"
#include "doors.h"
#include "names.h"
#include "reach.h"

void *entries_substitute(const struct library *library, enum function function, void *address) {
    if (library && !library_only_forwards(library, function))
        return doors_into(library, function);
    if (library)
        return address;
    reach_lose("the program", "uses too many OpenCL libraries", "");
    if (HAS_RECORDER && process_start())
        capture_note("too-many-libraries", "");
    return address;
}

// OpenCL has functions of its own that hand out functions.

// The answer to a look-up that another library has passed on. That library's hook deals with it.
static bool is_passed_on(void) {
    const struct thread *thread = thread_existing();
    int outer = thread && thread->family ? thread->function : -1;
    return outer == FUNCTION_clGetExtensionFunctionAddress ||
           outer == FUNCTION_clGetExtensionFunctionAddressForPlatform ||
           outer == FUNCTION_loadOpenCLPointer;
}

static bool is_ours(const void *address) {
    return reach_module(address)->next_definition;
}

static void *extension(const struct library *library, const char *name, void *address) {
    enum function function = names_function(name);
    if (!address || is_passed_on())
        return address;
    if (function == FUNCTION_COUNT)
        return names_may_matter(name) ? unknown_substitute(name, address) : address;
    if (is_ours(address)) // a loader that took its own function's address by name
        return library->cl.address[function] ? doors_into(library, function) : address;
    return entries_substitute(library_extend(function, address, library), function, address);
}

void *hook_clGetExtensionFunctionAddress(const struct library *library, const char *name) {
    return extension(library, name, TIMED(clGetExtensionFunctionAddress, name));
}

void *hook_clGetExtensionFunctionAddressForPlatform(const struct library *library,
                                                    cl_platform_id platform, const char *name) {
    return extension(library, name,
                     TIMED(clGetExtensionFunctionAddressForPlatform, platform, name));
}

static void *load_pointer(void *source, const char *name) {
    const struct library *library = source;
    return TIMED(loadOpenCLPointer, name);
}

// On Pixel phones and in Android Automotive, this hands out the whole of another library.
void *hook_loadOpenCLPointer(const struct library *library, const char *name) {
    enum function function = names_function(name);
    void *address = load_pointer((void *)library, name);
    if (!address || function == FUNCTION_COUNT || is_passed_on() || is_ours(address))
        return extension(library, name, address);
    return entries_substitute(library_bind(function, address, load_pointer, (void *)library),
                              function, address);
}
