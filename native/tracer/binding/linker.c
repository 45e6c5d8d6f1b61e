#include "linker.h"

UNCHECKED library_lookup *linker_dlsym(void) {
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5", "LIBC"};
    static library_lookup *cached;
    library_lookup *found = __atomic_load_n(&cached, __ATOMIC_RELAXED);
    if (found)
        return found;
    for (size_t i = 0; !found && i < COUNT(versions); i++)
        found = (library_lookup *)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
    if (!found) // Android 7 loads libdl.so before us, so it is not "next"
        found = (library_lookup *)dlvsym(dlopen("libdl.so", RTLD_NOW), "dlsym", "LIBC");
    dlerror();
    __atomic_store_n(&cached, found, __ATOMIC_RELAXED);
    return found;
}

const void *linker_module(const void *address) {
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fbase : NULL;
}

bool linker_is_ours(const void *address) {
    return linker_module(address) == linker_module((const void *)linker_is_ours);
}

// An Android app's libraries live in a linker namespace that a preloaded library cannot see into.
// From Android 8 on, dlopen is a wrapper around a function that is told who is asking.
static void *open_loaded(const char *name, const void *caller) {
#if !__STDC_HOSTED__
    void *(*open_for)(const char *, int, const void *) =
        linker_dlsym()(dlopen("libdl.so", RTLD_NOW), "__loader_dlopen");
    if (open_for)
        return open_for(name, RTLD_LAZY | RTLD_NOLOAD, caller);
#endif
    (void)caller;
    return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

static void *open_module(const void *address, const void *caller) {
    Dl_info info;
    return dladdr(address, &info) && info.dli_fname ? open_loaded(info.dli_fname, caller) : NULL;
}

void linker_pin(const void *address, const void *caller) {
    if (!open_module(address, caller))
        open_module(address, address);
}

static void *look_up(void *scope, const char *name) {
    void *volatile found = linker_dlsym()(scope, name); // no tail call: NEXT means after us
    return found;
}

static const struct library *bind_in(void *scope, enum function function, const void *caller) {
    void *found = scope ? look_up(scope, opencl_names[function]) : NULL;
    if (!found || linker_is_ours(found))
        return NULL;
    linker_pin(found, caller);
    return library_bind(function, found, look_up, scope);
}

const struct library *linker_resolve(enum function function, const void *caller) {
    // The caller's own scope comes first: pyopencl's loader is out of RTLD_NEXT's reach.
    const struct library *library = bind_in(open_module(caller, caller), function, caller)
                                        ?: bind_in(RTLD_NEXT, function, caller);
#if !__STDC_HOSTED__
    // On Android 7 an app's own library stays hidden, but the vendor's does not.
    library = library ?: bind_in(open_loaded("libOpenCL.so", caller), function, caller);
#endif
    dlerror(); // our own failed look-ups are none of the program's business
    return library;
}
