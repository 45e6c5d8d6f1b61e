#include "linker.h"

#include "../../unnoticed.h"
#include "entries.h"
#include "reach.h"

atomic_bool linker_has_global_loads;

UNCHECKED static library_lookup *find_dlsym(void) {
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5", "LIBC"};
    void *const scopes[] = {RTLD_NEXT, RTLD_DEFAULT}; // the C library may have been loaded first
    void *found = NULL;
    for (size_t scope = 0; scope < COUNT(scopes); scope++)
        for (size_t i = 0; !found && i < COUNT(versions); i++)
            found = dlvsym(scopes[scope], "dlsym", versions[i]);
    return (library_lookup *)found;
}

UNCHECKED static void *find_hooked(library_lookup *look_up, const char *name) {
    void *volatile found = look_up(RTLD_NEXT, name) ?: look_up(RTLD_DEFAULT, name); // no tail call
    return found;
}

// The first call comes before the program has a second thread: from a constructor, at the latest.
UNCHECKED const struct linker *linker(void) {
    static struct linker real;
    if (real.dlsym)
        return &real;
    library_lookup *look_up = real.dlsym = find_dlsym();
    real.dlopen = find_hooked(look_up, "dlopen");
#if __STDC_HOSTED__
    real.dlmopen = find_hooked(look_up, "dlmopen");
#else
    real.android_dlopen_ext = find_hooked(look_up, "android_dlopen_ext");
    real.dlopen_for = look_up(real.dlopen("libdl.so", RTLD_NOW), "__loader_dlopen");
#endif
    real.pthread_create = look_up(RTLD_DEFAULT, "pthread_create");
    real.dlerror = find_hooked(look_up, "dlerror");
    real.dlerror();
    return &real;
}

// Gives the next definition to another of clprobe's libraries, or to this one.
EXPORT void *clprobe_next(const char *name) {
    void *volatile found = linker()->dlsym(RTLD_NEXT, name); // no tail call: NEXT means after us
    return found;
}

struct kept_error {
    bool is_pending;
    char text[];
};

static pthread_key_t error_key;
static _Atomic(enum {NO_KEY, MAKING_KEY, HAS_KEY}) key_state;

void linker_keep_error(void) {
    const char *text = linker()->dlerror();
    if (!text)
        return;
    if (atomic_compare_exchange_strong(&key_state, &(__typeof__(+key_state)){NO_KEY}, MAKING_KEY))
        key_state = pthread_key_create(&error_key, free) ? NO_KEY : HAS_KEY;
    struct kept_error *kept = key_state == HAS_KEY ? malloc(sizeof *kept + strlen(text) + 1) : NULL;
    if (!kept)
        return;
    kept->is_pending = true;
    memcpy(kept->text, text, strlen(text) + 1);
    free(pthread_getspecific(error_key));
    pthread_setspecific(error_key, kept);
}

UNCHECKED char *linker_kept_error(void) {
    struct kept_error *kept = key_state == HAS_KEY ? pthread_getspecific(error_key) : NULL;
    if (!kept || !kept->is_pending)
        return NULL;
    kept->is_pending = false;
    return kept->text;
}

void *linker_find(void *scope, const char *name) {
    void *found = scope == RTLD_NEXT ? clprobe_next(name) : linker()->dlsym(scope, name);
    for (const struct module *module; found && (module = reach_module(found))->next_definition;)
        found = module->next_definition(name);
    if (!found)
        linker()->dlerror(); // which is none of the program's business
    return found;
}

// An Android app's libraries live in a linker namespace that a preloaded library cannot see into.
static void *open_loaded(const char *name, const void *caller) {
    const struct linker *real = linker();
    int flags = RTLD_LAZY | RTLD_NOLOAD;
    void *handle =
        real->dlopen_for ? real->dlopen_for(name, flags, caller) : real->dlopen(name, flags);
    if (!handle)
        real->dlerror();
    return handle;
}

static void *open_module(const struct module *module, const void *caller) {
    const char *path = module ? module->image.path : NULL;
    return path && *path ? open_loaded(path, caller) : NULL;
}

static void mark_forwarders(const struct library *library) {
    for (enum function function = 0; function < FUNCTION_COUNT; function++) {
        void *address = library_address(library, function);
        if (address && reach_module(address)->is_wrapper)
            library_note_forwarder(library, function);
    }
}

void linker_note_wrapper(struct module *module) {
    if (atomic_exchange(&module->is_wrapper, true))
        return;
    for (size_t i = 0; i < MOST_LIBRARIES; i++)
        if (library_is_ready(&libraries[i]))
            mark_forwarders(&libraries[i]);
}

const struct library *linker_bind(enum function function, void *address, void *scope,
                                  const void *caller) {
    const struct library *library = library_find(function, address);
    if (library)
        return library;
    UNNOTICED;
    linker_keep_error();
    // The handle is never closed, so that the table cannot outlive what it points into.
    if (!open_module(reach_module(address), caller))
        open_module(reach_module(address), address);
    library = library_bind(function, address, linker_find, scope);
    if (library)
        mark_forwarders(library);
    return library;
}

static void *find_and_bind(void *scope, const char *name, const void *caller) {
    void *address = linker_find(scope, name);
    enum function function = entries_function_named(name);
    if (address && function != FUNCTION_COUNT)
        linker_bind(function, address, scope, caller);
    return address;
}

static void *find_through(void *handle, const char *name, const void *caller) {
    void *address = handle ? find_and_bind(handle, name, caller) : NULL;
    if (handle)
        dlclose(handle);
    return address;
}

// Among the libraries that were loaded with the caller. That is where pyopencl's loader is.
static void *find_locally(const char *name, const void *caller) {
    UNNOTICED;
    linker_keep_error();
    const struct module *module = reach_module(caller);
    if (__STDC_HOSTED__ && module->is_first) // then all of them are in the global scope
        return NULL;
    return find_through(open_module(module, caller), name, caller)
               ?: find_through(open_module(module->root, caller), name, caller);
}

// On Android, what is global in our namespace may be no part of the caller's.
static void *search(void *global_scope, const char *name, const void *caller) {
    if (__STDC_HOSTED__)
        return find_and_bind(global_scope, name, caller) ?: find_locally(name, caller);
    return find_locally(name, caller) ?: find_and_bind(global_scope, name, caller);
}

// Some wrappers ask at every call. An answer holds for good, since its library stays loaded and
// scopes grow only at their ends.
void *linker_find_default(const char *name, const void *caller) {
    enum function function = entries_function_named(name);
    if (function == FUNCTION_COUNT)
        return search(RTLD_DEFAULT, name, caller);
    atomic_uchar *known = &reach_module(caller)->default_libraries[function];
    if (*known) {
        if (__STDC_HOSTED__)
            linker()->dlerror(); // as a look-up that succeeds would
        return library_address(&libraries[*known - 1], function);
    }
    void *address = search(RTLD_DEFAULT, name, caller);
    const struct library *library = address ? library_find(function, address) : NULL;
    *known = library ? (unsigned char)(library - libraries + 1) : 0;
    return address;
}

struct guess {
    const char *name;
    const void *caller;
    void *address;
};

// The definition that the linker would choose, where the modules alone make that plain.
static void find_obvious(void *state, bool is_whole) {
    struct guess *guess = state;
    const struct module *caller = modules_holding(guess->caller);
    void *any = NULL, *global = NULL, *local = NULL;
    unsigned count = 0;
    FOR_EACH_MODULE(module) {
        void *address = module->next_definition ? NULL : image_symbol(&module->image, guess->name);
        if (!address || (__STDC_HOSTED__ && modules_precede(module, modules_self)))
            continue;
        any = address, count++;
        if (!global && __STDC_HOSTED__ && module->is_first)
            global = address;
        if (module == caller || (!local && caller && image_needs(&caller->image, &module->image)))
            local = address;
    }
    if (is_whole)
        guess->address = count == 1 ? any : global ?: linker_has_global_loads ? NULL : local;
}

const struct library *linker_resolve(enum function function, const void *caller) {
    // Without the linker if we can: a constructor that holds its lock may be waiting for us.
    struct guess guess = {opencl_names[function], caller, NULL};
    reach_visit(find_obvious, &guess);
    const struct library *library = guess.address ? library_find(function, guess.address) : NULL;
    if (library)
        return library;
    UNNOTICED;
    linker_keep_error();
    void *address = search(RTLD_NEXT, guess.name, caller);
    if (!__STDC_HOSTED__ && !address) // Android 7 hides an app's own library, but not the vendor's
        address = find_through(open_loaded("libOpenCL.so", caller), guess.name, caller);
    return address ? library_find(function, address) : NULL;
}
